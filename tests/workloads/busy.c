/*
 * Each step uses half a second of CPU, and tells when: `user` in a function with a C++ name,
 * `kernel` in read(2), and a number in that slot of generated code, as a JIT would make it.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

enum {
    SLOTS = 8,
    SLOT_SIZE = 64,
    ROUNDS = 1000000,
    STEP_NS = 500000000
};

/* Sets up a frame, and counts its argument down to zero. */
#if defined(__x86_64__)
static const uint8_t countdown[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                    0xcf, 0x75, 0xfb, 0x5d, 0xc3};
#elif defined(__aarch64__)
static const uint32_t countdown[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                     0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#endif

typedef void work(long rounds);

/* shop::Cart::total(long), without the need for a C++ compiler. */
work cart_total __asm__("_ZN4shop4Cart5totalEl");

__attribute__((noinline)) void cart_total(long rounds)
{
    for (volatile long left = rounds; left > 0; left--)
        continue;
}

static int zeros;

__attribute__((noinline)) static void read_zeros(long bytes)
{
    static char buffer[ROUNDS];
    if (read(zeros, buffer, bytes) < 0)
        err(1, "/dev/zero");
}

static char *generate_code(void)
{
    char *code = map_small_pages(getpagesize());

    for (int slot = 0; slot < SLOTS; slot++)
        memcpy(code + slot * SLOT_SIZE, countdown, sizeof countdown);
    if (mprotect(code, getpagesize(), PROT_READ | PROT_EXEC) < 0)
        err(1, "mprotect");
    __builtin___clear_cache(code, code + SLOTS * SLOT_SIZE);
    return code;
}

__attribute__((noinline)) static void keep_busy(work *function)
{
    long long from = nanoseconds(CLOCK_REALTIME);
    long long start = nanoseconds(CLOCK_THREAD_CPUTIME_ID), used = 0;

    for (; used < STEP_NS; used = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start)
        function(ROUNDS);
    say("\"from\": \"%lld\", \"to\": \"%lld\", \"cpu_ns\": %lld", from, nanoseconds(CLOCK_REALTIME),
        used);
}

int main(void)
{
    char *code = generate_code();

    zeros = open("/dev/zero", O_RDONLY);
    say("\"pid\": %d, \"code\": %zu, \"slot_size\": %d", getpid(), (size_t)code, SLOT_SIZE);
    for (const char *step; (step = next_step());) {
        if (strcmp(step, "user\n") == 0)
            keep_busy(cart_total);
        else if (strcmp(step, "kernel\n") == 0)
            keep_busy(read_zeros);
        else
            keep_busy((work *)(code + strtoul(step, NULL, 10) % SLOTS * SLOT_SIZE));
    }
    return 0;
}
