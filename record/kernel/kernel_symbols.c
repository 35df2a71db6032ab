#include "record/kernel/kernel_symbols.h"

#include <stdio.h>
#include <string.h>

#include "common/alloc.h"
#include "common/idmap.h"
#include "common/text.h"
#include "record/base/capabilities.h"
#include "record/base/files.h"

enum {
    IS_TRACING = 1
};

struct kernel_symbols {
    const struct probes *probes;
    bool are_hidden;
    struct idmap frames; /* address -> frame << 1 | IS_TRACING */
};

struct kernel_symbols *kernel_symbols_new(const struct probes *probes)
{
    struct kernel_symbols *symbols = xcalloc(1, sizeof *symbols);
    *symbols = (struct kernel_symbols){probes, .are_hidden = kernel_symbols_check() != 0};
    return symbols;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    idmap_free(&symbols->frames);
    free(symbols);
}

int kernel_symbols_check(void)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    bool is_visible = false;
    for (char line[1024], *at; file && fgets(line, sizeof line, file);) {
        is_visible = strtoull(line, &at, 16) != 0;
        if (text_starts_with(at, " T "))
            break;
    }
    if (file)
        fclose(file);
    if (is_visible)
        return 0;
    if (read_file_number(0, "/proc/sys/kernel/kptr_restrict") > 1)
        return fail(
            -EPERM,
            "the kernel hides its addresses; set the sysctl kernel.kptr_restrict to 0 or 1");
    return capabilities_blame(fail(-EPERM, "the kernel hides its addresses"), CAPABILITY(SYSLOG));
}

/* Without the suffix of a function's copy or part, or its module. It lasts until the next call. */
static const char *name_at(const struct kernel_symbols *symbols, uint64_t address)
{
    char *name = symbols->are_hidden ? NULL : probes_name_address(symbols->probes, address);
    if (!name || text_starts_with(name, "0x"))
        return "[kernel]";
    name[strcspn(name, ". ")] = '\0';
    return name;
}

static bool is_tracing(const char *name)
{
    static const char *const prefixes[] = {"bpf_prog_",    "bpf_trace_run",   "__bpf_trace_",
                                           "__traceiter_", "bpf_trampoline_", "bpf_get_stack",
                                           "[kernel]"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

void kernel_symbols_push(struct kernel_symbols *symbols, struct walk *walk)
{
    const struct ring_stack *stack = walk->stack;
    bool interrupted = stack->flags & STACK_AT_EXCEPTION;
    for (size_t i = 0; i < MIN_OF(stack->kernel_count, MAX_KERNEL_FRAMES); i++) {
        uint64_t address = stack->kernel[i] - !(i == 0 && interrupted);
        uint64_t known = idmap_get(&symbols->frames, address);
        if (!known) {
            const char *name = name_at(symbols, address);
            known = (uint64_t)encoder_frame(walk->encoder, name, FRAME_KERNEL, NULL, 0) << 1 |
                    is_tracing(name);
            idmap_set(&symbols->frames, address, known);
        }
        if (interrupted || walk->count || !(known & IS_TRACING))
            walk_push(walk, (uint32_t)(known >> 1));
    }
}
