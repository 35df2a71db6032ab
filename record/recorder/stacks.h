/* Turns the registers and memory that the kernel copied into a stack of named frames. */
#pragma once

#include "record/kernel/kernel_symbols.h"
#include "record/target/process.h"

struct stacks;

struct stacks *stacks_new(struct kernel_symbols *kernel, struct images *images,
                          struct output *output);
void stacks_free(struct stacks *stacks);

/* `process` may be NULL. The result holds until the next call. */
const struct walk *stacks_unwind(struct stacks *stacks, struct process *process,
                                 const struct ring_stack *stack);
