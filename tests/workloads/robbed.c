/*
 * Steps "spin MS" and "nap MS" take that long, in a loop on the clock or in naps of 20 ms. They
 * tell what the thread lost by its own clock, and what the kernel says that a hypervisor stole.
 */
#include <stdlib.h>
#include <string.h>

#include "workload.h"

enum {
    MS = 1000 * 1000,
    NAP = 20 * MS,
};

static long long stolen_so_far(void)
{
    char line[256], *at = line + strlen("cpu");
    FILE *stat = fopen("/proc/stat", "r");
    if (!stat || !fgets(line, sizeof line, stat))
        err(1, "/proc/stat");
    fclose(stat);
    long long ticks = 0;
    for (int column = 0; column < 8; column++)
        ticks = strtoll(at, &at, 10);
    return ticks * 1000 * MS / sysconf(_SC_CLK_TCK);
}

int main(void)
{
    say_ready();
    for (const char *step; (step = next_step());) {
        long long nap = strncmp(step, "nap", 3) == 0 ? NAP : 0, stolen = stolen_so_far();
        long long from = nanoseconds(CLOCK_REALTIME), now = from, lost = 0, rounds = 0;
        for (long long end = from + strtoll(step + 4, NULL, 10) * MS; now < end; rounds++) {
            if (nap)
                nanosleep(&(struct timespec){.tv_nsec = nap}, NULL);
            long long due = now + nap;
            now = nanoseconds(CLOCK_REALTIME);
            lost += now - due >= MS ? now - due : 0;
        }
        say("\"from\": \"%lld\", \"to\": \"%lld\", \"lost\": %lld, \"slept\": %lld, \"stolen\": "
            "%lld",
            from, now, lost, rounds * nap, stolen_so_far() - stolen);
    }
    return 0;
}
