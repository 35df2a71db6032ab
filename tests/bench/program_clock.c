/* Has the kernel time every BPF program, until standard input ends. */
#include <bpf/bpf.h>
#include <err.h>
#include <stdio.h>

int main(void)
{
    if (bpf_enable_stats(BPF_STATS_RUN_TIME) < 0)
        err(1, "BPF_ENABLE_STATS");
    puts("{}");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
