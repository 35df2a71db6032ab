/* Each step is a number: go that many times around a loop whose instructions are known. */
#include <stdlib.h>

#include "workload.h"

enum {
    INSTRUCTIONS_PER_ROUND = 2
};

__attribute__((noinline)) static void count_down(long rounds)
{
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(rounds) : : "cc");
#endif
}

int main(void)
{
    say_ready();
    for (const char *step; (step = next_step());) {
        long rounds = strtol(step, NULL, 10);
        count_down(rounds);
        say("\"instructions\": %ld", rounds * INSTRUCTIONS_PER_ROUND);
    }
    return 0;
}
