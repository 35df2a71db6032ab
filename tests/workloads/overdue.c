/* Each step waits that many ms for a timer, which another thread then sets to a time long past. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/timerfd.h>

#include "workload.h"

static int timer;

static void *set_timer(void *step)
{
    usleep(strtol(step, NULL, 10) * 1000);
    if (timerfd_settime(timer, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value.tv_nsec = 1},
                        NULL))
        err(1, "timerfd_settime");
    return NULL;
}

int main(void)
{
    timer = timerfd_create(CLOCK_MONOTONIC, 0);
    say_ready();
    for (const char *step; (step = next_step());) {
        pthread_t setter;
        unsigned long long expiries;
        long long from = nanoseconds(CLOCK_REALTIME);
        if (pthread_create(&setter, NULL, set_timer, (void *)step) ||
            read(timer, &expiries, sizeof expiries) < 0)
            errx(1, "cannot wait for the timer");
        pthread_join(setter, NULL);
        say("\"from\": \"%lld\", \"to\": \"%lld\"", from, nanoseconds(CLOCK_REALTIME));
    }
    return 0;
}
