/* Why a kernel may have refused programs. */
#pragma once

#include "common/buffer.h"

/* Appends the BPF helpers that the programs of that ELF file call, and this kernel's BTF lacks. */
void features_append_missing(const void *elf, size_t size, struct buffer *names);
