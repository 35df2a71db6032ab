/* Each step takes that many naps, on a CPU that a real-time thread keeps snatching for a moment. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "workload.h"

enum {
    NAP_US = 2000,
    RIVALS_REST_US = 200,
};

static atomic_bool is_napping;

static void *snatch(void *unused)
{
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}))
        err(1, "sched_setscheduler");
    while (is_napping)
        usleep(RIVALS_REST_US);
    return unused;
}

/* Gives the time that they took. */
__attribute__((noinline)) static long long take_naps(long count)
{
    long long start = nanoseconds(CLOCK_MONOTONIC);
    for (long i = 0; i < count; i++)
        usleep(NAP_US);
    return nanoseconds(CLOCK_MONOTONIC) - start;
}

int main(void)
{
    cpu_set_t one;
    pthread_t rival;

    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one))
        err(1, "sched_setaffinity");

    say_ready();
    for (const char *step; (step = next_step());) {
        is_napping = true;
        if (pthread_create(&rival, NULL, snatch, NULL))
            errx(1, "pthread_create");
        long long dur = take_naps(strtol(step, NULL, 10));
        is_napping = false;
        pthread_join(rival, NULL);
        say("\"dur\": %lld", dur);
    }
    return 0;
}
