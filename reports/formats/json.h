/*
 * The one writer of JSON. Each value takes the `key` that it has in an object, or NULL in an array.
 * Commas, quotes and escapes are written here, and nowhere else. The caller checks the file for
 * errors.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    JSON_MAX_DEPTH = 10,
    SAME_LINE = -1,
};

/* The indents of the lines that a container's items and its closing bracket start. */
struct json_layout {
    int item, end;
    bool is_tight; /* nothing inside has a space after its colon or comma */
};

#define JSON_INLINE ((struct json_layout){SAME_LINE, SAME_LINE, false})
#define JSON_DOCUMENT ((struct json_layout){2, 0, false})
#define JSON_LIST ((struct json_layout){4, 2, false}) /* a member of a document */
#define JSON_ROWS ((struct json_layout){0, 0, true})
#define JSON_INNER_ROWS ((struct json_layout){0, SAME_LINE, true})

/* Start with all zeroes but `out`. */
struct json {
    FILE *out;
    int depth, next_indent;
    struct json_level {
        struct json_layout layout;
        char bracket;
        bool has_items;
    } levels[JSON_MAX_DEPTH];
};

void json_open_object(struct json *json, const char *key, struct json_layout layout);
void json_open_array(struct json *json, const char *key, struct json_layout layout);

/* The outermost also ends its line. */
void json_close(struct json *json);

/* The next value starts a line, whatever the layout. `indent` is positive. */
void json_break(struct json *json, int indent);

void json_null(struct json *json, const char *key);
void json_bool(struct json *json, const char *key, bool value);
void json_integer(struct json *json, const char *key, int64_t value);
void json_integer_or_null(struct json *json, const char *key, int64_t value, bool is_known);

/* As a string, since readers round whole numbers past 2^53. */
void json_long_integer(struct json *json, const char *key, int64_t value);

/* With so many decimals, or significant digits. What is not finite is null. */
void json_decimals(struct json *json, const char *key, double value, int decimals);
void json_digits(struct json *json, const char *key, double value, int digits);

/* Any bytes; broken UTF-8 becomes U+FFFD. NULL is null. */
void json_text(struct json *json, const char *key, const char *text);
void json_bytes(struct json *json, const char *key, const char *bytes, size_t size);
