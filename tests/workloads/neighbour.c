/* A process beside the target. Each step repeats an operation; the answer is its mean time. */
#include <arpa/inet.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "workload.h"

enum {
    STEP_NS = 300 * 1000 * 1000,
    PAGES = 1000
};

static int near_end, far_end;

static void fault(int count)
{
    static char *memory;
    size_t page = (size_t)getpagesize();
    memory = memory ? memory : map_small_pages(PAGES * page);
    if (count % PAGES == 0)
        madvise(memory, PAGES * page, MADV_DONTNEED);
    ((volatile char *)memory)[count % PAGES * page] = 1;
}

static void map(int count)
{
    munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    (void)count;
}

static void round_trip(int count)
{
    char byte = (char)count;
    if (write(near_end, &byte, 1) != 1 || read(near_end, &byte, 1) != 1)
        err(1, "round trip");
}

static void yield_cpu(int count)
{
    sched_yield();
    (void)count;
}

static void *yield_until_done(void *is_done)
{
    while (!*(volatile int *)is_done)
        sched_yield();
    return NULL;
}

static void *echo(void *unused)
{
    for (char byte; read(far_end, &byte, 1) == 1 && write(far_end, &byte, 1) == 1;)
        continue;
    return unused;
}

static void connect_to_echo(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    near_end = socket(AF_INET, SOCK_STREAM, 0);
    pthread_t thread;
    if (bind(listener, (void *)&address, size) || listen(listener, 1) ||
        getsockname(listener, (void *)&address, &size) ||
        connect(near_end, (void *)&address, size) || (far_end = accept(listener, NULL, NULL)) < 0 ||
        pthread_create(&thread, NULL, echo, NULL))
        err(1, "connect");
}

int main(void)
{
    static const struct {
        const char *name;
        void (*once)(int count);
    } operations[] = {
        {"fault\n", fault}, {"map\n", map}, {"round_trip\n", round_trip}, {"switch\n", yield_cpu}};

    /* On one CPU, a round trip is two context switches and no wait for a CPU to wake. */
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    connect_to_echo();

    say_ready();
    for (const char *step; (step = next_step());) {
        long long start = nanoseconds(CLOCK_MONOTONIC);
        int count = 0, is_done = strcmp(step, "switch\n") != 0;
        pthread_t partner;
        pthread_create(&partner, NULL, yield_until_done, &is_done);
        for (size_t i = 0; i < sizeof operations / sizeof *operations; i++)
            while (!strcmp(step, operations[i].name) &&
                   nanoseconds(CLOCK_MONOTONIC) - start < STEP_NS)
                for (int end = count + PAGES; count < end; count++)
                    operations[i].once(count);
        say("\"ns\": %f", (double)(nanoseconds(CLOCK_MONOTONIC) - start) / count);
        is_done = 1;
        pthread_join(partner, NULL);
    }
    return 0;
}
