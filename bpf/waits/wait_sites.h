/* Knowing the stack of the current thread's wait again; see bpf/shared/wait_sites.h. */
#pragma once

#include "bpf/lib/hotspot.h"
#include "bpf/waits/flags.h"

enum {
    WINDOW_WORDS = 1024
};

/* One read of a stretch of the stack costs less than a read for each mark in it. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32[WINDOW_WORDS]);
} marks_window SEC(".maps");

__noinline int has_marks(const struct wait_site *site, __u64 sp)
{
    __u32 *window = bpf_map_lookup_elem(&marks_window, &(__u32){0});
    if (!site || !window)
        return false;
    __u64 hash = 0, loaded = -1;
    for (__u32 i = 0; i < MAX_SITE_MARKS && i < site->mark_count; i++) {
        __u64 mark = site->marks[i], start = mark - mark % WINDOW_WORDS;
        if (start != loaded) {
            __u64 size = site->size - start < WINDOW_WORDS ? site->size - start : WINDOW_WORDS;
            barrier_var(size);
            if (size > WINDOW_WORDS ||
                bpf_probe_read_user(window, size * sizeof *window, (const __u32 *)sp + start))
                return false;
            loaded = start;
        }
        hash = site_mix(hash, window[mark % WINDOW_WORDS]);
    }
    return hash == site->hash;
}

/* The id of the site at which the current thread is, or else `key`. */
__noinline __u32 find_wait_site(__u32 key, __u64 sp, __u64 now)
{
    struct settings *settings = bpf_map_lookup_elem(&shared_settings, &(__u32){0});
    for (__u32 i = 0; settings && key && i < SITES_PER_KEY; i++) {
        struct wait_site *site =
            &settings->wait_sites[(first_slot_of_site(key) + i) % MAX_WAIT_SITES];
        __u32 id = *(const volatile __u32 *)&site->id;
        if (!id || site->key != key || now > site->end_ts || !has_marks(site, sp))
            continue;
        if (now <= site->check_ts)
            return id == *(const volatile __u32 *)&site->id ? id : key;
        site->check_ts = now + (site->end_ts - now) / 2;
        break;
    }
    return key;
}

/*
 * 0 for a wait that can have no site. The kernel's own frames are the same each time only in the
 * sleep that a system call is made for, which a signal can interrupt.
 */
static __always_inline __u32 key_of_site(const struct probe *probe)
{
    const struct wait_state *wait = &probe->thread->wait;
    if (!wait->is_interruptible || wait->is_stopped || wait->vthread || wait->system_call < 0)
        return 0;
    const user_registers *registers = registers_of(probe->task);
    const struct jvm_config *jvm = jvm_of(probe);
    __u64 key = site_mix(PT_REGS_IP(registers), (__u64)wait->system_call << 48);
    key = site_mix(key, thread_local_base(probe->task) - PT_REGS_SP(registers));
    key = site_mix(key,
                   (__u64)probe->thread->pid << 32 | (jvm ? read_u32(0, jvm->epoch_address) : 0));
    return key % SITE_IS_IDLE;
}

/*
 * The site, unless it was seen with another kind of peer. A long wait for a monitor needs a stack
 * too, which keeps it in order with those of a look.
 */
static __always_inline __u32 site_if_usable(const struct probe *probe, __u32 site, __u8 peer)
{
    __u64 blocked = probe->thread->wait.parts[WAIT_BLOCKED];
    bool is_other = blocked && probe->settings->wait_sites[site % MAX_WAIT_SITES].peer != peer;
    return site & SITE_IS_KNOWN && (is_other || blocked >= LONG_RECHECK_NS) ? 0 : site;
}
