/* Holds every other page of the free memory until it is killed. It runs only in a test's guest. */
#include <string.h>
#include <sys/sysinfo.h>

#include "workload.h"

enum {
    SPARE_BYTES = 24 << 20
};

static bool is_in_guest(void)
{
    char line[1024];
    FILE *file = fopen("/proc/cmdline", "r");
    return file && fgets(line, sizeof line, file) && strstr(line, "may_fragment=1");
}

int main(void)
{
    struct sysinfo memory;
    if (!is_in_guest())
        errx(1, "only for a guest booted with may_fragment=1");
    if (sysinfo(&memory))
        err(1, "sysinfo");

    size_t page = getpagesize();
    size_t size = (memory.freeram * memory.mem_unit - SPARE_BYTES) / page * page;
    volatile char *pages = map_small_pages(size);
    for (size_t at = 0; at < size; at += page)
        pages[at] = 1;
    for (size_t at = 0; at < size; at += 2 * page)
        madvise((char *)pages + at, page, MADV_DONTNEED);
    say_ready();
    pause();
    return 0;
}
