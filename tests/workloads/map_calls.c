/* Reads a BPF map of its own until it is killed, as a monitoring agent beside the recorder does. */
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "workload.h"

int main(void)
{
    static char value[64 * 1024];
    __u32 key = 0;
    union bpf_attr map = {.map_type = BPF_MAP_TYPE_ARRAY,
                          .key_size = sizeof key,
                          .value_size = sizeof value,
                          .max_entries = 1};
    int fd = (int)syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof map);
    if (fd < 0)
        err(1, "BPF_MAP_CREATE");

    static union bpf_attr lookup;
    lookup.map_fd = fd;
    lookup.key = (size_t)&key;
    lookup.value = (size_t)value;
    while (syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &lookup, sizeof lookup) == 0)
        continue;
    err(1, "BPF_MAP_LOOKUP_ELEM");
}
