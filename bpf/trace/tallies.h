/* Counting the hits of `--trace` in the kernel, by value and by stack. */
#pragma once

#include "bpf/trace/values.h"

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1); /* VALUE_TALLIES, if a probe counts */
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct value_tally));
} value_tallies SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1); /* SITE_TALLIES, if a probe counts by stack */
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct site_tally));
} site_tallies SEC(".maps");

/* Counts the first `size` bytes of the hit's text. False if there is no room for a new value. */
__noinline int count_value(const struct hit *hit, __u32 pid, __u32 probe, __u32 size)
{
    if (!hit)
        return false;
    __u64 hash = trace_mix(pid, (__u64)probe << 32);
    for (__u32 i = 0; i < MAX_TALLY_TEXT / sizeof hash && i * sizeof hash < size; i++)
        hash = trace_mix(hash, ((const __u64 *)hit->text.bytes)[i]);
    hash |= 1ULL << 63;
    for (__u32 i = 0; i < VALUE_TRIES; i++) {
        __u32 slot = (hash + i) % VALUE_TALLIES;
        struct value_tally *tally = bpf_map_lookup_elem(&value_tallies, &slot);
        if (!tally)
            return false;
        __u64 owner = tally->hash ?: __sync_val_compare_and_swap(&tally->hash, 0, hash);
        if (owner && owner != hash)
            continue;
        if (!owner) {
            bpf_probe_read_kernel(tally->text, sizeof tally->text, hit->text.bytes);
            tally->probe = probe;
            tally->size = size;
            __sync_lock_test_and_set(&tally->pid, pid);
        }
        __sync_fetch_and_add(&tally->count, 1);
        return true;
    }
    return false;
}

struct site_search {
    __u64 key, now, sp, fp, anchor_fp;
};

/* The stack is read a block at a time, since a read costs far more than its bytes. */
__noinline int has_word(struct hit *hit, __u64 address, __u64 word)
{
    if (!hit)
        return false;
    __u64 at = address & (sizeof hit->block - sizeof word), block = address - at;
    if (block != hit->block_address &&
        bpf_probe_read_user(hit->block, sizeof hit->block, (void *)block))
        return false;
    hit->block_address = block;
    return hit->block[at / sizeof word] == word;
}

__noinline int has_words(struct hit *hit, const struct site_tally *site, __u64 sp)
{
    if (!hit || !site)
        return false;
    hit->block_address = 1; /* that of none */
    for (__u32 i = 0; i < MAX_STACK_WORDS && i < site->word_count; i++)
        if (!has_word(hit, sp + site->offsets[i], site->words[i]))
            return false;
    return true;
}

enum site_outcome {
    SITE_UNKNOWN,
    SITE_COUNTED,
    SITE_TO_CHECK,
};

__noinline int count_at_site(struct hit *hit, const struct site_search *search, __u32 slot)
{
    struct site_tally *site = bpf_map_lookup_elem(&site_tallies, &slot);
    if (!search || !site || site->key != search->key)
        return SITE_UNKNOWN;
    /* An atomic read, so that the rest is read after it. */
    __u64 tally = __sync_val_compare_and_swap(&site->tally, 0, 0);
    if (!tally || site->key != search->key || search->now > site->end_ts ||
        (site->fp && site->fp != search->fp) ||
        (site->anchor_fp && site->anchor_fp != search->anchor_fp) ||
        !has_words(hit, site, search->sp))
        return SITE_UNKNOWN;
    if (search->now > site->check_ts) {
        site->check_ts = search->now + (site->end_ts - search->now) / 2;
        return SITE_TO_CHECK;
    }
    /* Only this thread counts here, so this fails only if the recorder has taken the site away. */
    return __sync_val_compare_and_swap(&site->tally, tally, tally + 1) == tally ? SITE_COUNTED
                                                                                : SITE_UNKNOWN;
}

/* Counts the hit, if the recorder has told of the current thread's stack. */
__noinline int count_stack(struct hit *hit, __u32 index, __u32 is_virtual)
{
    PROBE(probe);
    if (!probe_begin(&probe, SOURCE_TRACE))
        return false;
    const user_registers *registers = registers_of(probe.task);
    const struct jvm_config *jvm = jvm_of(&probe);
    __u64 anchor[3] = {0};
    if (jvm && probe.thread->is_java_thread)
        read_memory(0, anchor, sizeof anchor, probe.thread->vm_thread + jvm->anchor);
    struct site_start start = {.sp = PT_REGS_SP(registers),
                               .pc = PT_REGS_IP(registers),
                               .link = LINK_REGISTER(registers),
                               .anchor_sp = anchor[0],
                               .anchor_pc = anchor[1],
                               .serial = probe.thread->serial,
                               .probe = index,
                               .epoch = jvm ? read_u32(0, jvm->epoch_address) : 0,
                               .is_virtual = is_virtual};
    struct site_search search = {site_key(&start), bpf_ktime_get_ns(), start.sp,
                                 PT_REGS_FP(registers), anchor[2]};
    for (__u32 i = 0; i < SITE_TRIES; i++) {
        int outcome = count_at_site(hit, &search, (search.key + i) % SITE_TALLIES);
        if (outcome != SITE_UNKNOWN)
            return outcome == SITE_COUNTED;
    }
    return false;
}
