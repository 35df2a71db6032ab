#include "record/kernel/open_spans.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/background.h"
#include "common/error.h"
#include "record/files.h"
#include "record/kernel/probe_set.h"

enum {
    THREADS_AT_ONCE = 32,
    PATIENCE_SECONDS = 30
};

struct open_spans {
    struct probes *probes;
    struct background loader;
    int error;
    char *message;

    struct probe_set *programs;
    struct bpf_link *link;
    int fd;
};

static void *load(void *context)
{
    struct open_spans *spans = context;
    spans->error = probe_set_open(spans->probes, "open_spans", &spans->programs);
    if (!spans->error)
        spans->error = probe_set_load(spans->programs);
    spans->message = xstrdup(error_message());
    return NULL;
}

struct open_spans *open_spans_new(struct probes *probes)
{
    struct open_spans *spans = xcalloc(1, sizeof *spans);
    spans->probes = probes;
    spans->fd = -1;
    background_start(&spans->loader, load, spans);
    return spans;
}

static void ignore_signal(int signal)
{
    (void)signal;
}

void open_spans_wait_until_loaded(struct open_spans *spans)
{
    if (!spans->loader.is_running)
        return;
    struct timespec limit = {.tv_sec = time(NULL) + PATIENCE_SECONDS};
    /* A verifier that gets lost can take minutes. It gives up when its thread has a signal. */
    while (pthread_timedjoin_np(spans->loader.thread, NULL, &limit) != 0) {
        sigaction(SIGURG, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
        pthread_kill(spans->loader.thread, SIGURG);
        usleep(50000);
    }
    spans->loader.is_running = false;
}

static void end_pass(struct open_spans *spans)
{
    close_if_open(spans->fd);
    bpf_link__destroy(spans->link);
    spans->fd = -1;
    spans->link = NULL;
}

static int begin_pass(struct open_spans *spans, const char *program)
{
    end_pass(spans);
    spans->link = bpf_program__attach_iter(probe_set_program(spans->programs, program), NULL);
    spans->fd = spans->link ? bpf_iter_create(bpf_link__fd(spans->link)) : -1;
    return spans->fd < 0 ? fail_errno("the kernel refused an iterator over tasks") : 0;
}

int open_spans_begin(struct open_spans *spans)
{
    open_spans_wait_until_loaded(spans);
    int err = spans->error ? fail(spans->error, "%s", spans->message)
                           : begin_pass(spans, "end_open_spans");
    while (!err && open_spans_send_some(spans))
        continue;
    return err ? err : begin_pass(spans, "send_open_waits");
}

void open_spans_free(struct open_spans *spans)
{
    if (!spans)
        return;
    open_spans_wait_until_loaded(spans);
    end_pass(spans);
    probe_set_close(spans->programs);
    free(spans->message);
    free(spans);
}

int open_spans_send_some(struct open_spans *spans)
{
    char marks[THREADS_AT_ONCE];
    ssize_t count;
    /* The kernel gives up after a great many tasks without output, and goes on when asked again. */
    while ((count = read(spans->fd, marks, sizeof marks)) < 0 &&
           (errno == EAGAIN || errno == EINTR))
        continue;
    return (int)MAX_OF(count, 0);
}
