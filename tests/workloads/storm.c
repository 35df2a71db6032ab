/* Each step is a number: take that many minor faults, as fast as they come. */
#include <stdlib.h>

#include "workload.h"

enum {
    PAGES = 4096
};

__attribute__((noinline)) static void touch_pages(volatile char *memory, long pages)
{
    long page_size = getpagesize();
    for (long page = 0; page < pages; page++)
        memory[page * page_size] = 1;
}

int main(void)
{
    size_t size = (size_t)PAGES * getpagesize();
    char *memory = map_small_pages(size);

    say_ready();
    for (const char *step; (step = next_step());) {
        long before = faults_so_far();
        long long start = nanoseconds(CLOCK_MONOTONIC);
        for (long left = strtol(step, NULL, 10); left > 0; left -= PAGES) {
            touch_pages(memory, left < PAGES ? left : PAGES);
            madvise(memory, size, MADV_DONTNEED);
        }
        say("\"faults\": %ld, \"address\": %zu, \"size\": %zu, \"ns\": %lld",
            faults_so_far() - before, (size_t)memory, size, nanoseconds(CLOCK_MONOTONIC) - start);
    }
    return 0;
}
