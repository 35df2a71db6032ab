/*
 * Each step faults in one kind of memory, mapped only then, and tells where: `anon`, `stack`,
 * `huge`, `file PATH`, or `refused` for a fault that ends in SIGSEGV.
 */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

enum {
    SIZE = 1 << 20,
    HUGE_PAGE = 2 << 20,
    HUGE_SIZE = 4 * HUGE_PAGE
};

static void say_range(const volatile void *address, size_t size)
{
    say("\"address\": %zu, \"size\": %zu", (size_t)address, size);
}

static void write_pages(volatile char *memory, size_t size)
{
    for (size_t at = 0; at < size; at += getpagesize())
        memory[at] = 1;
}

static void touch_anon(void)
{
    char *memory = map_small_pages(SIZE);
    write_pages(memory, SIZE);
    say_range(memory, SIZE);
}

__attribute__((noinline)) static void touch_stack(void)
{
    volatile char frame[SIZE];
    write_pages(frame, SIZE);
    say_range(frame, SIZE);
}

static long huge_bytes(void)
{
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    char line[256];
    long kib = 0;

    if (!file)
        err(1, "smaps_rollup");
    while (fgets(line, sizeof line, file))
        sscanf(line, "AnonHugePages: %ld", &kib);
    fclose(file);
    return kib * 1024;
}

static void touch_huge(void)
{
    char *memory = map_small_pages(HUGE_SIZE + HUGE_PAGE);
    long before = huge_bytes();

    memory += -(size_t)memory % HUGE_PAGE;
    madvise(memory, HUGE_SIZE, MADV_HUGEPAGE);
    write_pages(memory, HUGE_SIZE);
    say("\"address\": %zu, \"size\": %d, \"huge_pages\": %ld", (size_t)memory, HUGE_SIZE,
        (huge_bytes() - before) / HUGE_PAGE);
}

/* The file is unmapped at once, so the recorder cannot look its name up afterwards. */
static void touch_file(const char *path)
{
    int file = open(path, O_RDONLY);
    char *memory = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, file, 0);
    struct rusage before, after;

    if (memory == MAP_FAILED)
        err(1, "%s", path);
    madvise(memory, SIZE, MADV_RANDOM);
    getrusage(RUSAGE_SELF, &before);
    for (size_t at = 0; at < SIZE; at += getpagesize())
        (void)*(volatile char *)(memory + at);
    getrusage(RUSAGE_SELF, &after);
    munmap(memory, SIZE);
    close(file);
    say("\"address\": %zu, \"size\": %d, \"major\": %ld", (size_t)memory, SIZE,
        after.ru_majflt - before.ru_majflt);
}

static sigjmp_buf after_signal;

static void leave_fault(int number)
{
    siglongjmp(after_signal, number);
}

static void touch_refused(void)
{
    char *volatile memory = map_small_pages(SIZE);

    mprotect(memory, SIZE, PROT_NONE);
    signal(SIGSEGV, leave_fault);
    if (!sigsetjmp(after_signal, 1))
        write_pages(memory, 1);
    say_range(memory, SIZE);
}

int main(void)
{
    char path[512];

    say_ready();
    for (const char *step; (step = next_step());) {
        if (sscanf(step, "file %511[^\n]", path) == 1)
            touch_file(path);
        else if (strcmp(step, "anon\n") == 0)
            touch_anon();
        else if (strcmp(step, "stack\n") == 0)
            touch_stack();
        else if (strcmp(step, "huge\n") == 0)
            touch_huge();
        else if (strcmp(step, "refused\n") == 0)
            touch_refused();
        else
            errx(2, "unknown step %s", step);
    }
    return 0;
}
