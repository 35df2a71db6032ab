/*
 * Names of kernel frames. The kernel is asked for each address, since all of /proc/kallsyms takes a
 * tenth of a second and 5 MB. Where that hides its addresses, frames get no names.
 */
#pragma once

#include "record/kernel/probes.h"
#include "record/native/walk.h"

struct kernel_symbols;

struct kernel_symbols *kernel_symbols_new(const struct probes *probes);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* Fails, with the reason, if kernel frames will have no names. */
int kernel_symbols_check(void);

/* Pushes the kernel frames of the walk's stack, without those of the tracing itself. */
void kernel_symbols_push(struct kernel_symbols *symbols, struct walk *walk);
