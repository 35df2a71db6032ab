/* Each step takes one fault that userfaultfd holds for 5 ms, and tells when and for how long. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "workload.h"

enum {
    MAX_STEPS = 1000,
    HOLD_US = 5000
};

static void *serve_faults(void *argument)
{
    int faults = *(int *)argument;
    struct uffd_msg message;

    while (read(faults, &message, sizeof message) == sizeof message) {
        struct uffdio_zeropage page = {.range = {message.arg.pagefault.address, getpagesize()}};
        usleep(HOLD_US);
        if (ioctl(faults, UFFDIO_ZEROPAGE, &page) < 0)
            err(1, "UFFDIO_ZEROPAGE");
    }
    return NULL;
}

static int take_over_faults(char *memory, size_t size)
{
    struct uffdio_api api = {.api = UFFD_API};
    struct uffdio_register range = {.range = {(size_t)memory, size},
                                    .mode = UFFDIO_REGISTER_MODE_MISSING};
    int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);

    if (faults < 0 || ioctl(faults, UFFDIO_API, &api) < 0 ||
        ioctl(faults, UFFDIO_REGISTER, &range) < 0)
        err(1, "userfaultfd");
    return faults;
}

__attribute__((noinline)) static char read_held_page(const volatile char *page)
{
    return *page;
}

int main(void)
{
    size_t size = (size_t)MAX_STEPS * getpagesize();
    char *memory = map_small_pages(size);
    static int faults;
    pthread_t server;

    faults = take_over_faults(memory, size);
    if (pthread_create(&server, NULL, serve_faults, &faults))
        errx(1, "pthread_create");

    say_ready();
    for (char *page = memory; page < memory + size && next_step(); page += getpagesize()) {
        long long ts = nanoseconds(CLOCK_REALTIME);
        long long start = nanoseconds(CLOCK_MONOTONIC);
        read_held_page(page);
        long long dur = nanoseconds(CLOCK_MONOTONIC) - start;
        say("\"address\": %zu, \"ts\": \"%lld\", \"dur\": %lld", (size_t)page, ts, dur);
    }
    return 0;
}
