#include "record/target/secrets.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "common/alloc.h"

static const char mask[] = "***";

static bool names_a_secret(const char *name, size_t size)
{
    static const char *const hints[] = {"pass",       "pwd",  "secret",  "token", "key",
                                        "credential", "auth", "license", "cookie"};
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        for (size_t at = 0, length = strlen(hints[i]); at + length <= size; at++)
            if (strncasecmp(name + at, hints[i], length) == 0)
                return true;
    return false;
}

/* Masks the password in scheme://user:password@host. */
static void append_without_userinfo(struct buffer *out, const char *text, size_t size)
{
    const char *scheme = memmem(text, size, "://", 3), *end = text + size;
    const char *at = scheme ? memrchr(scheme, '@', (size_t)(end - scheme)) : NULL;
    const char *colon = at ? memchr(scheme + 1, ':', (size_t)(at - scheme - 1)) : NULL;
    if (colon) {
        buffer_append(out, text, (size_t)(colon + 1 - text));
        buffer_append_text(out, mask);
        text = at;
    }
    buffer_append(out, text, (size_t)(end - text));
}

void append_without_secrets(struct buffer *out, const char *previous, const char *word)
{
    if (previous[0] == '-' && word[0] != '-' && !strpbrk(previous, "=:") &&
        names_a_secret(previous, strlen(previous))) {
        buffer_append_text(out, mask);
        return;
    }
    /* A value can hold settings of its own, as a JDBC URL does. From a secret one on, all goes. */
    for (const char *name = word, *equals; (equals = strchr(name, '=')); name = equals + 1) {
        if (names_a_secret(name, (size_t)(equals - name))) {
            append_without_userinfo(out, word, (size_t)(equals + 1 - word));
            buffer_append_text(out, mask);
            return;
        }
    }
    append_without_userinfo(out, word, strlen(word));
}
