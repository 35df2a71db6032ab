/*
 * A set of byte strings, numbered from 1 in the order of their arrival. All zeroes is empty.
 * Stored strings never move, and each is followed by a NUL.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/alloc.h"

struct interned {
    const char *bytes;
    uint32_t size, hash;
};

struct intern {
    ARRAY(struct interned) strings; /* the string with id N is at N - 1 */
    uint32_t *slots;
    size_t slot_count;
    ARRAY(char *) blocks;
    char *room;
    size_t room_size;
    size_t total_size; /* of all strings */
};

/* The id of the string, which is added if new: then it equals the new intern_count(). */
uint32_t intern_add(struct intern *set, const void *bytes, size_t size);
uint32_t intern_add_text(struct intern *set, const char *text);

/* The id of the string, or 0. */
uint32_t intern_find(const struct intern *set, const void *bytes, size_t size);

static inline size_t intern_count(const struct intern *set)
{
    return set->strings.count;
}

static inline const struct interned *intern_get(const struct intern *set, uint32_t id)
{
    return &set->strings.items[id - 1];
}

/* The set's own copy of `text`. */
const char *intern_keep(struct intern *set, const char *text);

/* Leaves the set empty. */
void intern_free(struct intern *set);
