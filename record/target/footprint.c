#include "record/target/footprint.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/units.h"
#include "record/base/files.h"
#include "record/target/cgroup.h"
#include "record/target/process.h"

/* Between measurements, unless the process has grown or shrunk by a part in this many. */
#define STEADY_PERIOD (10 * SECOND)
enum {
    STEADY_PARTS = 64,
    SAMPLED_PAGES = 1024,
    MAX_PASSES = 8,
};

/* Of an entry of /proc/PID/pagemap. */
#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_SWAPPED (UINT64_C(1) << 62)

/* The bytes of a range that have a page, in memory or in swap. -1 if that cannot be read. */
static int64_t sample_touched(pid_t pid, uint64_t start, uint64_t end)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/pagemap", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t page_size = (uint64_t)getpagesize(), entry;
    uint64_t stride = end > start ? (end - start) / SAMPLED_PAGES : 0;
    int64_t touched = stride ? 0 : -1;
    for (uint64_t i = 0; i < SAMPLED_PAGES && touched >= 0; i++) {
        /* Scattered within its stride, or each would be the start of a collector's region. */
        uint64_t address = start + i * stride + (i * UINT64_C(0x9e3779b97f4a7c15) >> 16) % stride;
        if (pread(fd, &entry, sizeof entry, (off_t)(address / page_size * sizeof entry)) <= 0)
            touched = -1;
        else if (entry & (PAGE_IS_PRESENT | PAGE_IS_SWAPPED))
            touched += (int64_t)stride;
    }
    close_if_open(fd);
    return touched;
}

static int64_t in_use_on_host(void)
{
    SCOPED(buffer) text = {0};
    read_file(&text, "/proc/meminfo");
    int64_t total = number_of_line(buffer_text(&text), "MemTotal:", -1),
            available = number_of_line(buffer_text(&text), "MemAvailable:", -1);
    return total < 0 || available < 0 ? -1 : (total - available) * KIB;
}

/* A negative `in_use` is unknown. */
static void raise_peak(struct output *output, pid_t pid, const char *key, int64_t *peak,
                       int64_t in_use, int64_t heap)
{
    if (in_use < 0)
        return;
    *peak = MAX_OF(*peak, (in_use - heap + MIB - 1) / MIB * MIB);
    output_fact(output, pid, key, "%" PRId64, *peak);
}

/* Reads the process's status into `text`, and gives its anonymous memory. */
static int64_t read_anonymous(pid_t pid, struct buffer *text)
{
    read_file(text, "/proc/%d/status", pid);
    const char *status = buffer_text(text);
    return (number_of_line(status, "RssAnon:", 0) + number_of_line(status, "VmSwap:", 0)) * KIB;
}

static void measure(struct process *process, struct output *output, const char *status,
                    int64_t committed)
{
    struct footprint *footprint = &process->footprint;
    int64_t in_cgroup = cgroup_memory_in_use(process->pid), on_host = in_use_on_host();
    /* The heap's part of the process's anonymous memory, and of the cgroup's and the host's use. */
    int64_t anonymous = 0, charged = 0;
    if (number_of_line(status, "HugetlbPages:", 0) > 0) {
        /* Reserved huge pages are in neither, and the host's pool counts as used. */
    } else if (strcmp(jvm_collector(process->jvm), "ZGC") == 0) {
        charged = committed; /* shared memory, which it allocates when it commits */
    } else {
        uint64_t start, end;
        jvm_heap_range(process->jvm, &start, &end);
        if ((charged = anonymous = sample_touched(process->pid, start, end)) < 0)
            return;
    }
    /* What the heap gave back meanwhile is in the totals but not in its part, and is not beside it.
     */
    SCOPED(buffer) later = {0};
    int64_t left = read_anonymous(process->pid, &later);
    if (!left)
        return;
    int64_t shrunk = MAX_OF(footprint->anonymous - left, 0);
    anonymous += shrunk;
    charged += shrunk;
    /* What is in swap would need memory too. */
    int64_t swapped = number_of_line(status, "VmSwap:", 0) * KIB;
    raise_peak(output, process->pid, "process.beside_heap_bytes", &footprint->beside_in_process,
               footprint->anonymous, anonymous);
    raise_peak(output, process->pid, "cgroup.beside_heap_bytes", &footprint->beside_in_cgroup,
               in_cgroup, charged - swapped);
    raise_peak(output, process->pid, "host.beside_heap_bytes", &footprint->beside_on_host, on_host,
               charged - swapped);
}

void footprint_tally(struct process *process, struct output *output, int64_t now)
{
    struct footprint *footprint = &process->footprint;
    struct occupancy occupancy = jvm_occupancy(process->jvm);
    raise_peak(output, process->pid, "jvm.heap_live_bytes", &footprint->live, occupancy.kept, 0);

    /* One measurement falls short by what the heap took or gave back meanwhile, and a recording can
     * end before the next tally. */
    for (int pass = 0; pass < MAX_PASSES; pass++) {
        SCOPED(buffer) text = {0};
        int64_t anonymous = read_anonymous(process->pid, &text);
        if (anonymous <= 0 || (now - footprint->measured_ts < STEADY_PERIOD &&
                               llabs(anonymous - footprint->anonymous) <= anonymous / STEADY_PARTS))
            return;
        footprint->measured_ts = now;
        footprint->anonymous = anonymous;
        measure(process, output, buffer_text(&text), occupancy.committed);
    }
}
