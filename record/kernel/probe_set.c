#include "record/kernel/probe_set.h"

#include <bpf/libbpf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/asset.h"
#include "common/text.h"
#include "record/base/capabilities.h"
#include "record/base/files.h"
#include "record/kernel/features.h"
#include "record/kernel/kernel_types.h"

struct attachment {
    struct bpf_link *link;
    const struct bpf_program *program;
    int perf_fd; /* owned by the link; -1 for a tracepoint */
};

struct mapped {
    void *memory;
    size_t size;
};

struct probe_set {
    struct probes *probes;
    const char *name;
    const struct asset *file;
    struct bpf_object *object;
    int types_fd; /* see kernel_types.h; or -1 */
    ARRAY(struct attachment) attachments;
    ARRAY(struct mapped) mapped;
};

static int share_maps(struct probe_set *set, const struct probe_set *owner)
{
    struct bpf_map *map;
    bpf_object__for_each_map (map, set->object) {
        const char *name = bpf_map__name(map);
        if (text_starts_with(name, "shared_") &&
            bpf_map__reuse_fd(map, bpf_object__find_map_fd_by_name(owner->object, name)))
            return fail_errno("cannot share the BPF map %s", name);
    }
    return 0;
}

/* The Makefile embeds NAME.bpf.o from any folder under bpf/. */
static const struct asset *find_object(const char *name)
{
    char ending[64];
    snprintf(ending, sizeof ending, "/%s.bpf.o", name);
    const struct asset *each = all_assets;
    while (each->name && !text_ends_with(each->name, ending))
        each++;
    return each;
}

size_t probe_set_code_size(const char *name)
{
    return find_object(name)->size;
}

/* Without `types`, libbpf reads them itself. */
static int open_object(struct probe_set *set, const struct btf *types)
{
    if (types && (set->types_fd = memfd_create("kernel types", MFD_CLOEXEC)) < 0)
        return fail_errno("cannot make a file in memory");
    struct short_text path = path_of_fd(set->types_fd);
    LIBBPF_OPTS(bpf_object_open_opts, how, .object_name = set->name,
                .btf_custom_path = types ? path.text : secure_getenv("STALLREC_BTF"));
    set->object = bpf_object__open_mem(set->file->bytes, set->file->size, &how);
    if (!set->object)
        return fail_errno("cannot read the BPF programs of %s", set->name);
    return types ? kernel_types_write(types, bpf_object__btf(set->object), set->types_fd) : 0;
}

int probe_set_open(struct probes *probes, const char *name, struct probe_set **result)
{
    struct probe_set *set = *result = xcalloc(1, sizeof *set);
    *set = (struct probe_set){probes, name, find_object(name), .types_fd = -1};
    const struct probe_set *owner = probes_map_owner(probes);
    TRY(open_object(set, owner == set ? NULL : probes_types(probes)));
    if (owner == set)
        return 0;
    struct bpf_program *program;
    bpf_object__for_each_program (program, set->object) {
        const char *section = bpf_program__section_name(program);
        if (text_starts_with(section, "tp_btf/") &&
            !probes_have_tracepoint(probes, section + strlen("tp_btf/")))
            bpf_program__set_autoload(program, false);
    }
    return share_maps(set, owner);
}

struct bpf_program *probe_set_program(const struct probe_set *set, const char *name)
{
    return bpf_object__find_program_by_name(set->object, name);
}

void probe_set_leave_out(struct probe_set *set, const char *program)
{
    bpf_program__set_autoload(probe_set_program(set, program), false);
}

void probe_set_hold_back(struct probe_set *set, const char *program)
{
    bpf_program__set_autoattach(probe_set_program(set, program), false);
}

void probe_set_resize_map(struct probe_set *set, const char *map, __u32 entries)
{
    bpf_map__set_max_entries(bpf_object__find_map_by_name(set->object, map), entries);
}

int probe_set_map_fd(const struct probe_set *set, const char *map)
{
    return bpf_object__find_map_fd_by_name(set->object, map);
}

void *probe_set_map_memory(struct probe_set *set, const char *name)
{
    const struct bpf_map *map = bpf_object__find_map_by_name(set->object, name);
    size_t size = (size_t)(bpf_map__value_size(map) + 7) / 8 * 8 * bpf_map__max_entries(map);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
    if (memory == MAP_FAILED)
        return NULL;
    *ARRAY_PUSH(set->mapped) = (struct mapped){memory, size};
    return memory;
}

int probe_set_attach(struct probe_set *set, struct bpf_program *program)
{
    struct bpf_link *link = bpf_program__attach(program);
    if (!link)
        return fail_errno("the kernel refused to attach to %s", bpf_program__section_name(program));
    *ARRAY_PUSH(set->attachments) = (struct attachment){link, program, -1};
    return 0;
}

static int attach_tracing_programs(struct probe_set *set)
{
    struct bpf_program *program;
    int err = 0;
    bpf_object__for_each_program (program, set->object)
        if (!err && bpf_program__autoload(program) && bpf_program__autoattach(program) &&
            bpf_program__type(program) == BPF_PROG_TYPE_TRACING &&
            bpf_program__expected_attach_type(program) != BPF_TRACE_ITER)
            err = probe_set_attach(set, program);
    return err;
}

static int load_programs(struct probe_set *set)
{
    int err = bpf_object__load(set->object);
    SCOPED(buffer) missing = {0};
    if (err)
        features_append_missing(set->file->bytes, set->file->size, &missing);
    if (missing.size)
        return fail(-ENOTSUP,
                    "the BPF programs of %s need what this kernel lacks: %s; Linux 6.1 or later is "
                    "known to work",
                    set->name, buffer_text(&missing));
    if (err)
        return fail(err,
                    "the kernel refused the BPF programs of %s (%s); Linux 6.1 or later is known "
                    "to work, and STALLREC_DEBUG=1 shows the details",
                    set->name, strerror(-err));
    return 0;
}

int probe_set_load(struct probe_set *set)
{
    TRY(load_programs(set));
    return attach_tracing_programs(set);
}

int open_perf_event(const struct perf_event_attr *event, int cpu, int group_fd)
{
    struct perf_event_attr sized = *event;
    sized.size = sizeof sized;
    return (int)syscall(SYS_perf_event_open, &sized, -1, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
}

int probe_set_attach_fd(struct probe_set *set, const char *program, int fd, __u64 cookie)
{
    LIBBPF_OPTS(bpf_perf_event_opts, how, .bpf_cookie = cookie);
    struct bpf_link *link =
        bpf_program__attach_perf_event_opts(probe_set_program(set, program), fd, &how);
    if (!link) {
        close_if_open(fd);
        return fail_errno("the kernel refused a BPF program on a perf event");
    }
    *ARRAY_PUSH(set->attachments) = (struct attachment){link, probe_set_program(set, program), fd};
    return 0;
}

int probe_set_attach_perf(struct probe_set *set, const char *program,
                          const struct perf_event_attr *event, __u64 cookie)
{
    struct perf_event_attr disabled = *event;
    disabled.disabled = 1; /* until the program is there, so that it sees all that is counted */
    for (int cpu = 0; cpu < probes_cpu_count(set->probes); cpu++) {
        int fd = open_perf_event(&disabled, cpu, -1);
        if (fd < 0 && errno == ENODEV)
            continue;
        if (fd < 0)
            return capabilities_blame_refusal(
                fail_errno("the kernel refused a perf event on CPU %d", cpu),
                CAPABILITY(SYS_ADMIN));
        TRY(probe_set_attach_fd(set, program, fd, cookie));
    }
    return 0;
}

__u64 probe_set_perf_count(const struct probe_set *set, const char *program)
{
    const struct bpf_program *wanted = probe_set_program(set, program);
    __u64 sum = 0, count;
    for (size_t i = 0; i < set->attachments.count; i++) {
        const struct attachment *each = &set->attachments.items[i];
        if (each->program == wanted && read(each->perf_fd, &count, sizeof count) == sizeof count)
            sum += count;
    }
    return sum;
}

void probe_set_close(struct probe_set *set)
{
    if (!set)
        return;
    for (size_t i = 0; i < set->attachments.count; i++)
        bpf_link__destroy(set->attachments.items[i].link);
    free(set->attachments.items);
    for (size_t i = 0; i < set->mapped.count; i++)
        munmap(set->mapped.items[i].memory, set->mapped.items[i].size);
    free(set->mapped.items);
    bpf_object__close(set->object);
    close_if_open(set->types_fd);
    free(set);
}
