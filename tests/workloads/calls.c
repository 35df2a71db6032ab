/* Calls with known arguments, for --trace. */
#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "tests/workloads/workload.h"

enum {
    CALLS = 20000
};

void take_number(int number, const char *word);

__attribute__((noipa)) void take_number(int number, const char *word)
{
    __asm__ volatile("" : : "r"(number), "r"(word));
}

static void make_calls(int null)
{
    char word[] = "alphabet";
    take_number(-7, word);
    take_number(-2000000000, NULL);
    take_number(7, word);
    if (write(null, word, 5) != 5 || writev(null, &(struct iovec){word, 3}, 1) != 3 ||
        openat(AT_FDCWD, "/missing/file", O_WRONLY | O_APPEND) >= 0 ||
        openat(AT_FDCWD, "/missing/other", O_RDONLY) >= 0)
        errx(1, "a call went the wrong way");
    usleep(30000);
}

static void call_library(void)
{
    void *library = dlopen("libm.so.6", RTLD_NOW);
    double (*root)(double) = library ? (double (*)(double))dlsym(library, "cbrt") : NULL;
    if (!root || root(8) < 1)
        errx(1, "no cbrt");
}

int main(void)
{
    int null = open("/dev/null", O_WRONLY);
    say_ready();
    for (const char *step; (step = next_step());) {
        if (strcmp(step, "calls\n") == 0)
            make_calls(null);
        else if (strcmp(step, "library\n") == 0)
            call_library();
        for (int i = 0; strcmp(step, "flood\n") == 0 && i < CALLS; i++)
            lseek(null, i, SEEK_SET);
        say("\"flood\": %d", CALLS);
    }
    return 0;
}
