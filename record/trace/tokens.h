/* The words, numbers and strings of a SPEC. Each function skips the blanks after what it takes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

struct tokens {
    const char *at; /* after a failure, the place of the mistake */
};

void tokens_skip_blanks(struct tokens *tokens);

/* Takes a sign, or a whole word, if it comes next. */
bool tokens_take(struct tokens *tokens, const char *token);

/* Fails with -EINVAL, saying what was expected and what is there. */
int tokens_expected(const struct tokens *tokens, const char *what);

enum number_kind {
    NUMBER_PLAIN,
    NUMBER_RESULT, /* or the name of an errno, which stands for its negative */
    NUMBER_TIME,
};

int tokens_number(struct tokens *tokens, enum number_kind kind, int64_t *number);

/* Takes a string in single or double quotes. Returns its size; no NUL is added. */
int tokens_string(struct tokens *tokens, char *bytes, size_t room);
