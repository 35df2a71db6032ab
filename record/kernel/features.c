#include "record/kernel/features.h"

#include <bpf/btf.h>
#include <gelf.h>
#include <linux/bpf.h>

#include "common/alloc.h"
#include "record/kernel/probes.h"

#define HELPER_NAME(name, ...) [BPF_FUNC_##name] = "bpf_" #name
static const char *const helpers[] = {__BPF_FUNC_MAPPER(HELPER_NAME)};

static void find_calls(Elf *elf, bool *is_called)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        Elf_Data *data = elf_getdata(section, NULL);
        if (!data || !gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
            continue;
        const struct bpf_insn *code = data->d_buf;
        for (size_t i = 0; i < data->d_size / sizeof *code; i++)
            if (code[i].code == (BPF_JMP | BPF_CALL) && !code[i].src_reg &&
                (size_t)code[i].imm < COUNT_OF(helpers))
                is_called[code[i].imm] = true;
    }
}

void features_append_missing(const void *elf, size_t size, struct buffer *names)
{
    bool is_called[COUNT_OF(helpers)] = {0};
    FREED char *copy = xmemdup(elf, size);
    Elf *file = elf_memory(copy, size);
    find_calls(file, is_called);
    elf_end(file);

    struct btf *btf = btf__parse(probes_btf_path(), NULL);
    int id = btf ? btf__find_by_name_kind(btf, "bpf_func_id", BTF_KIND_ENUM) : -1;
    /* Helpers are numbered as they come, and the enum ends with their count. */
    size_t known = id > 0 ? (size_t)btf_vlen(btf__type_by_id(btf, (__u32)id)) - 1 : SIZE_MAX;
    for (size_t i = known; i < COUNT_OF(helpers); i++)
        if (is_called[i])
            buffer_printf(names, "%s%s", names->size ? ", " : "", helpers[i]);
    btf__free(btf);
}
