#include "record/native/call_sites.h"

#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "record/native/elf_file.h"
#include "record/native/instructions.h"

/* The file is the target's, and may hold anything. */
enum {
    MAX_TABLE_SIZE = 1 << 20,
    MAX_FUNCTION_SIZE = 32 << 10,
    MAX_CALLERS = 64,
    MAX_SLOTS = 16,
    MAX_SITES = 32,
    STUB_SIZE = 16,
};

struct library {
    int fd;
    Elf *elf;
    const struct instruction_set *instructions;
    Elf_Data *symbols;
    size_t symbols_section, names_section;
    struct {
        uint64_t address;
        size_t callee;
    } slots[MAX_SLOTS]; /* of the global offset table */
    size_t slot_count;
};

/* Moves `*section` to the next of that type, and gives its data. */
static Elf_Data *next_table(Elf *elf, GElf_Word type, Elf_Scn **section, GElf_Shdr *header)
{
    while ((*section = elf_nextscn(elf, *section)))
        if (gelf_getshdr(*section, header) && header->sh_type == type &&
            header->sh_size <= MAX_TABLE_SIZE)
            return elf_getdata(*section, NULL);
    return NULL;
}

/* NULL past the last symbol. */
static const char *read_symbol(const struct library *library, int index, GElf_Sym *symbol)
{
    if (!gelf_getsym(library->symbols, index, symbol))
        return NULL;
    const char *name = elf_strptr(library->elf, library->names_section, symbol->st_name);
    return name ? name : "";
}

static void find_slots(struct library *library, const char *const *callees)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (Elf_Data *table; (table = next_table(library->elf, SHT_RELA, &section, &header));) {
        for (int i = 0;
             header.sh_link == library->symbols_section && gelf_getrela(table, i, &relocation);
             i++) {
            const char *name = read_symbol(library, (int)GELF_R_SYM(relocation.r_info), &symbol);
            for (size_t k = 0; name && callees[k] && library->slot_count < MAX_SLOTS; k++) {
                if (strcmp(name, callees[k]) != 0)
                    continue;
                library->slots[library->slot_count].address = relocation.r_offset;
                library->slots[library->slot_count++].callee = k;
            }
        }
    }
}

/* Reads up to `size` bytes of a code segment, and says where in the file they are. */
static struct code read_code(const struct library *library, uint64_t address, uint8_t *room,
                             size_t size, uint64_t *offset)
{
    GElf_Phdr load;
    for (int i = 0; gelf_getphdr(library->elf, i, &load); i++) {
        uint64_t into = address - load.p_vaddr;
        if (load.p_type != PT_LOAD || !(load.p_flags & PF_X) || into >= load.p_filesz)
            continue;
        *offset = load.p_offset + into;
        ssize_t got = pread(library->fd, room, MIN_OF(size, load.p_filesz - into), (off_t)*offset);
        return (struct code){room, (size_t)MAX_OF(got, 0), address};
    }
    return (struct code){room, 0, address};
}

static bool find_callee(const struct library *library, struct instruction call, size_t *callee)
{
    uint8_t room[STUB_SIZE];
    uint64_t offset, slot = call.slot;
    if (call.target)
        slot = library->instructions->slot_of_stub(
            read_code(library, call.target, room, sizeof room, &offset));
    for (size_t i = 0; slot && i < library->slot_count; i++) {
        *callee = library->slots[i].callee;
        if (library->slots[i].address == slot)
            return true;
    }
    return false;
}

static void scan_function(const struct library *library, const char *name, const GElf_Sym *symbol,
                          struct call_sites *sites)
{
    uint8_t room[MAX_FUNCTION_SIZE];
    uint64_t offset = 0;
    size_t count_before = sites->count, at = 0;
    struct code code =
        read_code(library, symbol->st_value, room, MIN_OF(symbol->st_size, sizeof room), &offset);
    while (at < code.size && sites->count < MAX_SITES) {
        struct instruction next = library->instructions->decode(
            (struct code){code.bytes + at, code.size - at, code.address + at});
        if (!next.size)
            break;
        struct call_site site = {.offset = offset + at, .return_offset = offset + at + next.size};
        at += next.size;
        if (at < code.size && find_callee(library, next, &site.callee)) {
            snprintf(site.caller, sizeof site.caller, "%s", name);
            *ARRAY_PUSH(*sites) = site;
        }
    }
    if (at != symbol->st_size)
        sites->count = count_before;
}

void call_sites_find(int fd, const char *prefix, const char *const *callees,
                     struct call_sites *sites)
{
    struct library library = {.fd = fd, .elf = elf_open(fd)};
    Elf_Scn *section = NULL;
    GElf_Ehdr file;
    GElf_Shdr header;
    if (library.elf && gelf_getclass(library.elf) == ELFCLASS64 &&
        gelf_getehdr(library.elf, &file) &&
        (library.instructions = instruction_set_of(file.e_machine)) &&
        (library.symbols = next_table(library.elf, SHT_DYNSYM, &section, &header))) {
        library.symbols_section = elf_ndxscn(section);
        library.names_section = header.sh_link;
        find_slots(&library, callees);
    }
    GElf_Sym symbol;
    const char *name;
    for (int i = 0, callers = 0;
         library.slot_count && callers < MAX_CALLERS && (name = read_symbol(&library, i, &symbol));
         i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !text_starts_with(name, prefix))
            continue;
        scan_function(&library, name, &symbol, sites);
        callers++;
    }
    elf_end(library.elf);
}
