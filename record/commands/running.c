#include "record/commands/running.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/resource.h>

enum {
    NICENESS = -10
};

static volatile sig_atomic_t stop_requests;
static atomic_bool save_is_requested;

static void request_save(int signal)
{
    (void)signal;
    save_is_requested = true;
}

static void request_stop(int signal)
{
    (void)signal;
    stop_requests = 1;
}

void prepare_process(void)
{
    struct sigaction stop = {.sa_handler = request_stop, .sa_flags = SA_RESTART}, old;
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    if (sigaction(SIGHUP, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &stop, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = request_save, .sa_flags = SA_RESTART},
              NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    /* Several descriptors for each CPU. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    /* It needs little CPU, but on a saturated host it needs it in time. */
    setpriority(PRIO_PROCESS, 0, NICENESS);
}

bool take_save_request(void)
{
    return atomic_exchange(&save_is_requested, false);
}

bool stop_is_requested(void)
{
    return stop_requests;
}
