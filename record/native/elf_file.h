/* libelf on a file of the target, which may claim any size and may change while it is read. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/* NULL unless it is 64-bit ELF whose tables fit in 256 MB. The file is read, never mapped. */
Elf *elf_open(int fd);

/* Its unwind tables; NULL if it has none, or finding them would mean reading a huge file whole. */
Dwarf_CFI *elf_unwind_tables(Elf *elf, int fd);

/*
 * For a library that maps such a file. Between the two calls, a page past the end of a file reads
 * as zeroes, where it would raise SIGBUS. The second returns false if that happened.
 */
void elf_guard_mappings(void);
bool elf_unguard_mappings(void);
