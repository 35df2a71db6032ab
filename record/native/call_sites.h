/*
 * Where a library's exported functions call functions of another. A uprobe inside an instruction
 * would corrupt it, so a function counts only if it decodes from its first byte exactly to its end.
 */
#pragma once

#include <stdint.h>

#include "common/alloc.h"

struct call_site {
    char caller[64];
    size_t callee;                  /* its index in `callees` */
    uint64_t offset, return_offset; /* in the file: the call, and the instruction after it */
};

struct call_sites {
    struct call_site *items;
    size_t count, capacity;
};

/* Adds the calls from functions whose names start with `prefix`. `callees` ends with NULL. */
void call_sites_find(int fd, const char *prefix, const char *const *callees,
                     struct call_sites *sites);
