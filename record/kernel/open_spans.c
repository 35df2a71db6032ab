#include "record/kernel/open_spans.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/error.h"
#include "record/files.h"

enum {
    THREADS_AT_ONCE = 32
};

struct open_spans {
    struct probe_set *programs;
    struct bpf_link *link;
    int fd;
};

int open_spans_load(struct probes *probes, struct open_spans **result)
{
    struct open_spans *spans = *result = xcalloc(1, sizeof *spans);
    spans->fd = -1;
    int err = probe_set_open(probes, "open_spans", &spans->programs);
    if (err || (err = probe_set_load(spans->programs)))
        return err;
    spans->link =
        bpf_program__attach_iter(probe_set_program(spans->programs, "end_open_spans"), NULL);
    spans->fd = spans->link ? bpf_iter_create(bpf_link__fd(spans->link)) : -1;
    return spans->fd < 0 ? fail_errno("the kernel refused an iterator over tasks") : 0;
}

void open_spans_free(struct open_spans *spans)
{
    if (!spans)
        return;
    close_if_open(spans->fd);
    bpf_link__destroy(spans->link);
    probe_set_close(spans->programs);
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
