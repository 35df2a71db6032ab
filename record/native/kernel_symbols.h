/* Names of kernel frames, from /proc/kallsyms. */
#pragma once

#include "record/walk.h"

struct kernel_symbols;

struct kernel_symbols *kernel_symbols_new(void);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* Whether the kernel shows this process its addresses (kernel.kptr_restrict). */
bool kernel_symbols_are_visible(void);

/* Pushes the kernel frames of the walk's stack, without those of the tracing itself. */
void kernel_symbols_push(struct kernel_symbols *symbols, struct walk *walk);
