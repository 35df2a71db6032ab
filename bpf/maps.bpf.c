/*
 * Creates the maps that all other objects share. It uses none of the kernel's types, so that it is
 * loaded by the time that those have been read.
 */
#include "bpf/lib/loops.h"
#include "bpf/lib/probe.h"

/* Run by the recorder for each new address in a kernel stack. */
SEC("raw_tp")
int name_address(const __u64 *arguments)
{
    static const char format[] = "%ps";
    struct settings *settings = bpf_map_lookup_elem(&shared_settings, &(__u32){0});
    __u64 address = arguments[0];
    if (settings)
        bpf_snprintf(settings->function_name, sizeof settings->function_name, format, &address,
                     sizeof address);
    return 0;
}
