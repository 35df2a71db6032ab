/*
 * What the C workloads share. A workload prints a line of JSON when it is ready, does one step for
 * each line on standard input, prints the truth about that step as JSON, and ends at end of input.
 */
#pragma once

#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define say(format, ...) (printf("{" format "}\n", __VA_ARGS__), fflush(stdout))

static inline void say_ready(void)
{
    say("\"pid\": %d, \"page_size\": %d", getpid(), getpagesize());
}

/* The next line of input, with its newline, or NULL at the end. */
static inline const char *next_step(void)
{
    static char line[512];
    return fgets(line, sizeof line, stdin);
}

static inline long long nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline long faults_so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

/* Untouched memory in which each page faults on its own. */
static inline char *map_small_pages(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        err(1, "mmap");
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}
