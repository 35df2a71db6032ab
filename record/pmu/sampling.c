#include "record/pmu/sampling.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/files.h"

/* The program keeps samples out of an event's own ring, so all that arrives there is throttling. */
struct sampler {
    int fd; /* owned by the program's link */
    struct perf_event_mmap_page *ring;
    size_t event;
};

struct sampled {
    struct pmu_event event;
    int missing_cpus;
};

struct sampling {
    const struct source_context *context;
    const struct core_pmus *pmus;
    ARRAY(struct sampled) events;
    ARRAY(struct sampler) samplers;
};

struct sampling *sampling_new(const struct source_context *context, const struct core_pmus *pmus)
{
    struct sampling *sampling = xcalloc(1, sizeof *sampling);
    sampling->context = context;
    sampling->pmus = pmus;
    return sampling;
}

void sampling_free(struct sampling *sampling)
{
    if (!sampling)
        return;
    for (size_t i = 0; i < sampling->samplers.count; i++)
        if (sampling->samplers.items[i].ring)
            munmap(sampling->samplers.items[i].ring, 2 * (size_t)getpagesize());
    free(sampling->samplers.items);
    free(sampling->events.items);
    free(sampling);
}

int sampling_add(struct sampling *sampling, const struct pmu_event *event, int hz)
{
    struct perf_event_attr attributes = event->attributes;
    attributes.disabled = 1;
    attributes.freq = !event->period;
    attributes.sample_period = event->period ? event->period : (uint64_t)hz;

    struct sampled sampled = {*event, 0};
    size_t before = sampling->samplers.count;
    int err = -ENODEV;
    for (int cpu = 0; cpu < probes_cpu_count(sampling->context->probes); cpu++) {
        int fd = core_pmus_open(sampling->pmus, attributes, cpu, -1);
        if (fd < 0 && errno == ENODEV)
            continue;
        if (fd < 0 || probe_set_attach_fd(sampling->context->programs, "on_overflow", fd,
                                          sampling->events.count)) {
            err = error_from_errno();
            sampled.missing_cpus++;
            continue;
        }
        void *ring =
            mmap(NULL, 2 * (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        *ARRAY_PUSH(sampling->samplers) =
            (struct sampler){fd, ring == MAP_FAILED ? NULL : ring, sampling->events.count};
    }
    if (sampling->samplers.count == before)
        return err;
    *ARRAY_PUSH(sampling->events) = sampled;
    return 0;
}

void sampling_handle(struct sampling *sampling, const struct event *event)
{
    size_t index = event->raw->sample.event;
    if (index < sampling->events.count)
        ENCODE(output_encoder(sampling->context->output), sample, EVENT_FIELDS(event),
               .event = sampling->events.items[index].event.name,
               .period = (int64_t)event->raw->sample.period);
}

static int64_t count_throttles(struct perf_event_mmap_page *ring)
{
    size_t page = (size_t)getpagesize();
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    int64_t count = 0;
    for (uint64_t at = ring->data_tail; at < head;) {
        const struct perf_event_header *header =
            (const void *)((const char *)ring + page + at % page);
        count += header->type == PERF_RECORD_THROTTLE;
        at += MAX_OF(header->size, sizeof *header);
    }
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
    return count;
}

void sampling_tally(struct sampling *sampling, int64_t from_ts, int64_t now)
{
    int64_t count = 0;
    for (size_t i = 0; i < sampling->samplers.count; i++)
        if (sampling->samplers.items[i].ring)
            count += count_throttles(sampling->samplers.items[i].ring);
    output_loss(sampling->context->output,
                &(struct loss_row){.ts = from_ts,
                                   .dur = now - from_ts,
                                   .source = "pmu",
                                   .count = count,
                                   .reason = "the kernel throttled sampling this often, each time "
                                             "for the rest of a tick; choose a longer period"});
}

void sampling_describe_gaps(const struct sampling *sampling, struct buffer *text)
{
    for (size_t index = 0; index < sampling->events.count; index++) {
        const struct sampled *sampled = &sampling->events.items[index];
        uint64_t count = pmu_event_is_software(&sampled->event);
        for (size_t i = 0; i < sampling->samplers.count && !count; i++)
            if (sampling->samplers.items[i].event == index &&
                read(sampling->samplers.items[i].fd, &count, sizeof count) != sizeof count)
                count = 0;
        if (sampled->missing_cpus)
            buffer_printf(text, "%s is not sampled on %d of the CPUs; ", sampled->event.name,
                          sampled->missing_cpus);
        if (!count)
            buffer_printf(text, "%s gives no samples, since it counts nothing; ",
                          sampled->event.name);
    }
}
