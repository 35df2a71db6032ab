#include "record/native/elf_file.h"

#include <gelf.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"

enum {
    MAX_TABLES_SIZE = 256 << 20
};

/* Counts that overflow the header are kept elsewhere, and libelf allocates for them at once. */
static bool has_plain_header(int fd)
{
    Elf64_Ehdr header;
    return pread(fd, &header, sizeof header, 0) == sizeof header &&
           memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
           (header.e_shnum || !header.e_shoff) && header.e_phnum != PN_XNUM;
}

static bool spend(uint64_t *left, uint64_t size)
{
    bool fits = size <= *left;
    *left -= fits ? size : 0;
    return fits;
}

/* libelf would inflate a compressed one, and search an unended one anew for every name. */
static bool is_plain_string_table(int fd, const GElf_Shdr *table)
{
    char last = 0;
    return !(table->sh_flags & SHF_COMPRESSED) &&
           (!table->sh_size ||
            (pread(fd, &last, 1, (off_t)(table->sh_offset + table->sh_size - 1)) == 1 && !last));
}

/* Reads the table of names, so that must be known to fit. */
static const char *section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *name =
        elf_getshdrstrndx(elf, &names) || !names ? NULL : elf_strptr(elf, names, header->sh_name);
    return name ? name : "";
}

/* libelf reads a table whole, and a sparse file holds one of any size for nothing. */
static bool tables_fit(Elf *elf, int fd)
{
    uint64_t left = MAX_TABLES_SIZE;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header))
            return false;
        GElf_Word type = header.sh_type;
        if (type == SHT_STRTAB && !is_plain_string_table(fd, &header))
            return false;
        if ((type == SHT_STRTAB || type == SHT_SYMTAB || type == SHT_DYNSYM || type == SHT_NOTE ||
             type == SHT_RELA) &&
            !spend(&left, header.sh_size))
            return false;
    }
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            text_starts_with(section_name(elf, &header), ".eh_frame") &&
            !spend(&left, header.sh_size))
            return false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if ((segment.p_type == PT_NOTE || segment.p_type == PT_GNU_EH_FRAME) &&
            !spend(&left, segment.p_filesz))
            return false;
    return true;
}

Elf *elf_open(int fd)
{
    elf_version(EV_CURRENT);
    Elf *elf = has_plain_header(fd) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    if (elf && tables_fit(elf, fd))
        return elf;
    elf_end(elf);
    return NULL;
}

Dwarf_CFI *elf_unwind_tables(Elf *elf, int fd)
{
    struct stat file;
    bool is_bounded = fd < 0 || (fstat(fd, &file) == 0 && file.st_size <= MAX_TABLES_SIZE);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; !is_bounded && (section = elf_nextscn(elf, section));)
        is_bounded =
            gelf_getshdr(section, &header) && strcmp(section_name(elf, &header), ".eh_frame") == 0;
    return is_bounded ? dwarf_getcfi_elf(elf) : NULL;
}

static struct sigaction unguarded;
static uintptr_t page_size;
static volatile sig_atomic_t has_shrunk;

static void supply_zeroes(int signal, siginfo_t *fault, void *context)
{
    (void)context;
    char *page = (char *)fault->si_addr - (uintptr_t)fault->si_addr % page_size;
    has_shrunk = true;
    if (fault->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED)
        sigaction(signal, &unguarded, NULL); /* which the repeated fault then meets */
}

void elf_guard_mappings(void)
{
    page_size = (uintptr_t)getpagesize();
    has_shrunk = false;
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = supply_zeroes, .sa_flags = SA_SIGINFO},
              &unguarded);
}

bool elf_unguard_mappings(void)
{
    sigaction(SIGBUS, &unguarded, NULL);
    return !has_shrunk;
}
