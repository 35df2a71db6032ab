#include "record/kernel/probes.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/background.h"
#include "common/units.h"
#include "record/base/capabilities.h"
#include "record/kernel/probe_set.h"

/* CPUs that share a ring also share its lock, and the cache line of its position. */
enum {
    MAX_CPUS_PER_RING = 8,
    USUAL_RING_PAIRS = 4,
    MAX_LANE_SIZE = 4096,
};

struct probes {
    struct btf *btf;
    int btf_error;
    struct probe_set *maps, *threads;
    struct settings *settings;
    struct cpu_counters *counters;
    const struct ring_event *lanes;
    int cpu_count;
    bool has_followed;
    ARRAY(int) ring_fds;
    size_t ring_sizes[2]; /* of events, and of stacks */
};

const char *probes_btf_path(void)
{
    const char *path = secure_getenv("STALLREC_BTF");
    return path && *path ? path : "/sys/kernel/btf/vmlinux";
}

/* libbpf's own messages run to thousands of lines, so they are shown only on request. */
__attribute__((format(printf, 2, 0))) static int print_libbpf(enum libbpf_print_level level,
                                                              const char *format, va_list args)
{
    return level == LIBBPF_WARN && getenv("STALLREC_DEBUG") ? vfprintf(stderr, format, args) : 0;
}

bool probes_have_tracepoint(const struct probes *probes, const char *name)
{
    char type[128];
    snprintf(type, sizeof type, "btf_trace_%s", name);
    return btf__find_by_name_kind(probes->btf, type, BTF_KIND_TYPEDEF) > 0;
}

bool probes_have_function(const struct probes *probes, const char *name)
{
    return btf__find_by_name_kind(probes->btf, name, BTF_KIND_FUNC) > 0;
}

int probes_argument_count(const struct probes *probes, const char *name)
{
    int id = btf__find_by_name(probes->btf, name);
    const struct btf_type *type = id > 0 ? btf__type_by_id(probes->btf, (__u32)id) : NULL;
    while (type && (btf_is_func(type) || btf_is_typedef(type) || btf_is_ptr(type)))
        type = btf__type_by_id(probes->btf, type->type);
    return type && btf_is_func_proto(type) ? btf_vlen(type) : -1;
}

const char *probes_enum_name(const struct probes *probes, const char *type, __u64 value)
{
    int id = btf__find_by_name_kind(probes->btf, type, BTF_KIND_ENUM);
    const struct btf_type *found = id > 0 ? btf__type_by_id(probes->btf, (__u32)id) : NULL;
    for (int i = 0; found && i < btf_vlen(found); i++)
        if ((__u64)btf_enum(found)[i].val == value)
            return btf__name_by_offset(probes->btf, btf_enum(found)[i].name_off);
    return NULL;
}

const struct btf *probes_types(const struct probes *probes)
{
    return probes->btf;
}

void probes_forget_types(struct probes *probes)
{
    btf__free(probes->btf);
    probes->btf = NULL;
}

/* A power of two. Small hosts get room for long delays of the recorder; large ones save memory. */
static size_t choose_ring_size(size_t wanted, int ring_count, bool for_stacks)
{
    if (!wanted)
        return (size_t)((for_stacks && ring_count <= 8 ? 4 : 2) * MIB);
    size_t size = (size_t)getpagesize();
    while (size < wanted)
        size *= 2;
    return size;
}

/* A power of two. The lanes of a ring's CPUs take a quarter of its size at most. */
static size_t choose_lane_size(size_t ring_size, int cpus_per_ring)
{
    size_t size = ring_size / 4 / sizeof(struct ring_event);
    for (int shared_by = 1; shared_by < cpus_per_ring; shared_by *= 2)
        size /= 2;
    return MIN_OF(size, (size_t)MAX_LANE_SIZE);
}

static int create_rings(struct probes *probes, int count)
{
    for (int kind = 0; kind < 2; kind++)
        probes->settings->wake_sizes[kind] = probes->ring_sizes[kind] / 4;
    FREED __u32 *keys = xcalloc((size_t)count, sizeof *keys);
    int err = 0;
    for (int i = 0; i < count && !err; i++) {
        size_t size = probes_ring_size(probes, i);
        int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "stallrec_ring", 0, 0, (__u32)size, NULL);
        if (fd < 0)
            err = fail_errno("cannot make a kernel ring of %s", format_size((int64_t)size).text);
        else
            *ARRAY_PUSH(probes->ring_fds) = fd;
        keys[i] = (__u32)i;
    }
    /* Each single update waits for an RCU grace period; a batch waits once. */
    int rings = probe_set_map_fd(probes->maps, "shared_rings");
    __u32 batch = (__u32)count;
    bool done = err || bpf_map_update_batch(rings, keys, probes->ring_fds.items, &batch, NULL) == 0;
    for (int i = 0; i < count && !done && !err; i++)
        if (bpf_map_update_elem(rings, &keys[i], &probes->ring_fds.items[i], 0))
            err = fail_errno("cannot install a kernel ring");
    return err;
}

static int run_program(const struct probe_set *set, const char *name, __u64 argument)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument, .ctx_size_in = sizeof argument);
    return bpf_prog_test_run_opts(bpf_program__fd(probe_set_program(set, name)), &run);
}

char *probes_name_address(const struct probes *probes, __u64 address)
{
    char *name = probes->settings->function_name;
    name[0] = '\0';
    return !run_program(probes->maps, "name_address", address) && name[0] ? name : NULL;
}

static int find_pid_namespace(struct probes *probes)
{
    char own[32] = "";
    struct stat status;
    if (readlink("/proc/self", own, sizeof own - 1) < 0 || strtol(own, NULL, 10) != getpid() ||
        stat("/proc/self/ns/pid", &status))
        return fail(-ENOENT, "/proc does not belong to this PID namespace; mount one that does");
    probes->settings->pid_namespace = (__u32)status.st_ino;
    if (run_program(probes->threads, "find_pid_namespace", 0))
        return fail_errno("cannot find this PID namespace in the kernel");
    return 0;
}

static int load_shared_parts(struct probes *probes, size_t ring_size)
{
    probes->cpu_count = libbpf_num_possible_cpus();
    if (probes->cpu_count < 0)
        return fail(probes->cpu_count, "cannot count the CPUs; is /sys mounted?");

    int cpus_per_ring = MIN_OF((probes->cpu_count - 1) / USUAL_RING_PAIRS + 1, MAX_CPUS_PER_RING);
    int ring_count = ((probes->cpu_count - 1) / cpus_per_ring + 1) * 2;
    for (int kind = 0; kind < 2; kind++)
        probes->ring_sizes[kind] = choose_ring_size(ring_size, ring_count, kind);
    size_t lane_size = choose_lane_size(probes->ring_sizes[0], cpus_per_ring);
    TRY(probe_set_open(probes, "maps", &probes->maps));
    probe_set_resize_map(probes->maps, "shared_counters", (__u32)probes->cpu_count);
    probe_set_resize_map(probes->maps, "shared_lanes", (__u32)lane_size * (__u32)probes->cpu_count);
    probe_set_resize_map(probes->maps, "shared_rings", (__u32)ring_count);
    TRY(probe_set_load(probes->maps));

    probes->settings = probe_set_map_memory(probes->maps, "shared_settings");
    probes->counters = probe_set_map_memory(probes->maps, "shared_counters");
    probes->lanes = probe_set_map_memory(probes->maps, "shared_lanes");
    if (!probes->settings || !probes->counters || !probes->lanes)
        return fail_errno("cannot map the settings of the BPF programs");
    probes->settings->cpus_per_ring = (__u32)cpus_per_ring;
    probes->settings->lane_size = lane_size;
    return create_rings(probes, ring_count);
}

int probes_follow_threads(struct probes *probes)
{
    TRY(probe_set_open(probes, "threads", &probes->threads));
    TRY(probe_set_load(probes->threads));
    return find_pid_namespace(probes);
}

static void *read_types(void *context)
{
    struct probes *probes = context;
    probes->btf = btf__parse(probes_btf_path(), NULL);
    probes->btf_error = errno;
    return NULL;
}

int probes_open(size_t ring_size, struct probes **result)
{
    struct probes *probes = *result = xcalloc(1, sizeof *probes);
    TRY(capabilities_require());
    libbpf_set_print(print_libbpf);
    struct background reader;
    background_start(&reader, read_types, probes);
    int err = load_shared_parts(probes, ring_size);
    background_wait(&reader);
    if (!probes->btf)
        return fail(-ENOTSUP,
                    "cannot read the kernel's BTF from %s (%s); boot a kernel built with "
                    "CONFIG_DEBUG_INFO_BTF=y",
                    probes_btf_path(), strerror(probes->btf_error));
    return err;
}

void probes_close(struct probes *probes)
{
    if (!probes)
        return;
    for (size_t i = 0; i < probes->ring_fds.count; i++)
        close(probes->ring_fds.items[i]);
    free(probes->ring_fds.items);
    probe_set_close(probes->threads);
    probe_set_close(probes->maps);
    btf__free(probes->btf);
    free(probes);
}

const struct probe_set *probes_map_owner(const struct probes *probes)
{
    return probes->maps;
}

struct settings *probes_settings(const struct probes *probes)
{
    return probes->settings;
}

int probes_cpu_count(const struct probes *probes)
{
    return probes->cpu_count;
}

__u64 probes_sum_at(const struct probes *probes, size_t offset)
{
    __u64 sum = 0;
    for (int cpu = 0; cpu < probes->cpu_count; cpu++)
        sum += __atomic_load_n((const __u64 *)&probes->counters[cpu] + offset / sizeof sum,
                               __ATOMIC_RELAXED);
    return sum;
}

int probes_ring_count(const struct probes *probes)
{
    return (int)probes->ring_fds.count;
}

size_t probes_ring_size(const struct probes *probes, int ring)
{
    return probes->ring_sizes[ring % 2];
}

int probes_ring_fd(const struct probes *probes, int ring)
{
    return probes->ring_fds.items[ring];
}

struct lane probes_lane(const struct probes *probes, int cpu)
{
    size_t size = probes->settings->lane_size;
    return (struct lane){&probes->counters[cpu].lane, probes->lanes + (size_t)cpu * size, size};
}

void probes_follow(struct probes *probes, pid_t pid, bool follow)
{
    __u64 *word = &probes->settings->followed[pid % MAX_PIDS / 64], bit = 1ULL << pid % 64;
    __atomic_store_n(&probes->settings->sole_pid,
                     follow && !probes->has_followed && !probes->settings->on ? (__u32)pid : 0,
                     __ATOMIC_SEQ_CST);
    probes->has_followed = true;
    if (follow)
        __atomic_fetch_or(word, bit, __ATOMIC_SEQ_CST);
    else
        __atomic_fetch_and(word, ~bit, __ATOMIC_SEQ_CST);
}

bool probes_is_followed(const struct probes *probes, pid_t pid)
{
    return __atomic_load_n(&probes->settings->followed[pid % MAX_PIDS / 64], __ATOMIC_SEQ_CST) >>
               pid % 64 &
           1;
}
