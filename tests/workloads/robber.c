/* Takes its CPU from all others for 31 ms in 60, while the file that it is given exists. */
#include <sched.h>

#include "workload.h"

enum {
    RUN_NS = 31 * 1000 * 1000,
    REST_US = 29 * 1000,
};

int main(int count, char **words)
{
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}))
        err(1, "sched_setscheduler");
    while (count > 1 && access(words[1], F_OK) == 0) {
        long long end = nanoseconds(CLOCK_MONOTONIC) + RUN_NS;
        while (nanoseconds(CLOCK_MONOTONIC) < end)
            continue;
        usleep(REST_US);
    }
    return 0;
}
