/*
 * For LD_PRELOAD. While the folder $MISHAPS has a file `frozen`, writes to segments hang; while it
 * has a file `stepped`, the wall clock is an hour behind.
 */
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static bool happens(const char *mishap)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("MISHAPS"), mishap);
    return access(path, F_OK) == 0;
}

static bool is_segment(int fd)
{
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".stall");
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    while (happens("frozen") && is_segment(fd))
        usleep(10000);
    return syscall(SYS_write, fd, bytes, size);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME && happens("stepped"))
        time->tv_sec -= 3600;
    return result;
}
