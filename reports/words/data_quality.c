#include "reports/words/data_quality.h"

#include <string.h>

#include "common/text.h"

#define WARNING ""
#define NOTE NULL

#define ORIGIN(by) \
    "[{?" by "=format}as the file says][{?" by "=data}found from the data][{?" by \
    "=flag}as given][{?!" by "=format|data|flag}assumed]"
#define WATCHED \
    "it watched {share:percent} of the time[, in {windows:count} windows, and nothing is " \
    "concluded from the time between][ ({reason})]"
#define TIME_STAMPS \
    "are in UTC[{zone}] (" ORIGIN("zone_by") "), and they mark a request's [{stamp}] (" ORIGIN( \
        "stamp_by") ")."

/* A caveat is said by each of its rows whose template does not fail; see values.h. */
/* clang-format off */
static const struct wording {
    enum caveat_kind kind;
    const char *warns; /* the condition under which it is a warning */
    const char *template;
} wordings[] = {
    {CAVEAT_CAPTURE, WARNING,
     "[{?format=folded stacks}Folded stacks have][{?!format=folded stacks}A capture of perf script "
     "has] only samples. Stalls, the durations of faults and waits, safepoints, virtual threads "
     "and requests are unavailable: record them with stallrec"},
    {CAVEAT_CAPTURE, NOTE,
     "{?format=folded stacks}The file has no times, threads or unit, and does not say whether "
     "samples were lost"},
    {CAVEAT_CAPTURE, NOTE,
     "{?!format=folded stacks}Lost samples are known only if perf script was given "
     "--show-lost-events"},
    {CAVEAT_CAPTURE, NOTE,
     "{?!format=folded stacks}[{?times>0}Times are on perf's clock, and have no date]"
     "[{?times=0}The samples have no times]"},
    {CAVEAT_CAPTURE, WARNING,
     "The event {merged} has several sets of modifiers, which are added up"},
    {CAVEAT_DAMAGE, WARNING, "The recording is incomplete: {reasons}"},
    {CAVEAT_DELETED, NOTE, "Older parts were deleted by --keep: the first {before:duration}"},
    {CAVEAT_DELETED, NOTE,
     "Between the saved parts, --keep deleted {between:duration}. Rates and shares of the whole "
     "time are too low by that: choose one part with --from and --to"},
    {CAVEAT_TRIGGER, NOTE,
     "Triggered at {ts:time} by {cause}[ of {dur:duration} in process {pid} (--trigger at "
     "{threshold:duration})][, waiting for thread {awaited}]"},
    {CAVEAT_TRIGGER, NOTE, "More triggers, in the table triggers: {more:count}"},
    {CAVEAT_CLOCK_STEP, NOTE,
     "The wall clock was stepped by {step:duration}. Times here go on from the start of the "
     "recording, and differ by that from those in later logs"},
    {CAVEAT_LOSS, WARNING,
     "{?source=stacks}Events that lost their stack: {events:count}[ ({reason})]"},
    {CAVEAT_LOSS, WARNING,
     "{?!source=stacks|recording}Events lost by the source [{source}]: {events:count}[ ({reason})]"},
    /* Most virtual machines lack counters, and no other figure is the worse for it. */
    {CAVEAT_GAP, "!source=pmu",
     "{?!is_of_capture}The source {source} was [{?partial=1}only partly available]"
     "[{?partial=0}unavailable][ for process {pid}]: {reason}"},
    {CAVEAT_OVERLAP, WARNING,
     "Requests overlap on {connections:+connection} to port [{port}] ({reason}), so their spans on "
     "the server are not to be had. Go by the load test's log (--requests FILE)"},
    {CAVEAT_COUNTED_SAFEPOINTS, WARNING,
     "Safepoints that process {pid} counted in the whole recording: {count:count}[, of "
     "{ns:duration} in all][, with {sync_ns:duration} to reach them]"},
    {CAVEAT_WINDOWS, WARNING, "The source mounts was only partly available: " WATCHED},
    {CAVEAT_CARRIERS, WARNING,
     "The number of carriers is not known for process {pid}[ and {more} more], so starvation could "
     "not be looked for"},
    {CAVEAT_VTHREADS, "worries",
     "Events whose virtual thread is unknown: {unknown:count} of {events:count} "
     "({share:fine_percent})"},
    {CAVEAT_MISSED_THREADS, WARNING, "A hang of virtual threads may have been missed: {missed}"},
    {CAVEAT_STACKS, "worries",
     "Stacks that are cut short or broken: {incomplete:count} of {stacks:count} ({share:percent})"},
    {CAVEAT_TOTALS, NOTE,
     "Pages faulted in by system calls (MAP_POPULATE, mlock), which cannot be timed: "
     "{untimed_pages:count}"},
    {CAVEAT_TOTALS, NOTE, "CPU sampling ticks that the kernel skipped: {skipped_ticks:count}"},
    {CAVEAT_TOTALS, NOTE,
     "A hypervisor took {stolen}% of the CPU time that a host wanted. Beside waits for a CPU, "
     "that lengthened pauses, faults and waits for I/O"},
    {CAVEAT_TOTALS, WARNING,
     "The recorder stopped early, to leave {kept_free:bytes} free on its disk"},
    {CAVEAT_LOG, "worries",
     "{format}, {count:+request}[, {outside:count} outside the recording and left out][, "
     "{matched:count} matched to spans on the server ({shown_share:percent}][{?share, outside} of "
     "the rest][{?share})][, {ambiguous:count} of them with a label that may be a neighbour's]."
     "[{?worries} A request that was not matched may be counted twice.]"},
    {CAVEAT_LOG, "!offset_by=format|data|flag",
     "{?has_recording}The clock [is {ahead:duration} ahead of][is {behind:duration} behind]"
     "[{?!ahead, !behind}agrees with] the recording's (" ORIGIN("offset_by") "[, to within "
     "{error:duration}][, drifting by {drift} ppm]), times " TIME_STAMPS
     "[{?!offset_by=format|data|flag} If the clocks differ, requests and stalls do not line up.]"},
    {CAVEAT_LOG, NOTE, "{?!has_recording}Times " TIME_STAMPS},
    {CAVEAT_LOG, "is_coarse=1", "{note}"},
    {CAVEAT_LOOP_FAULTS, WARNING,
     "Event loop {loop}[ and {more:count} more] took {faults:+page fault} of over {slow:duration} "
     "(the longest {longest:duration}) in [{method}][{?!method}(no stack)][:{line}][, on {detail}]"
     "[{?detail, is_memory=1} memory]; all of a loop's connections wait meanwhile.[ {cure}]"},
    {CAVEAT_LOOP_FAULTS, WARNING,
     "Event loops took more page faults of over {slow:duration} elsewhere: {elsewhere:count}"},
};
/* clang-format on */

static void add_sentence(struct caveat_words *words, const struct caveat *caveat,
                         const struct wording *wording)
{
    const char *text = values_fill(&caveat->values, wording->template, &words->texts);
    if (!text)
        return;
    SCOPED(buffer) sentence = {0};
    const char *path = caveat->kind == CAVEAT_LOG ? values_text(&caveat->values, "path") : NULL;
    if (path) {
        const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
        text_append_printable(&sentence, name, strlen(name));
        buffer_append_text(&sentence, ": ");
    }
    text_append_printable(&sentence, text, strlen(text));
    buffer_append_text(&sentence, text_ends_with(text, ".") ? "" : ".");
    struct sentences *list = wording->warns && values_meet(&caveat->values, wording->warns)
                                 ? &words->warnings
                                 : &words->notes;
    *ARRAY_PUSH(*list) = intern_keep(&words->texts, buffer_text(&sentence));
}

struct caveat_words caveat_words_make(const struct data_quality *quality)
{
    struct caveat_words words = {0};
    for (size_t i = 0; i < quality->caveats.count; i++) {
        const struct caveat *caveat = &quality->caveats.items[i];
        const struct values *values = &caveat->values;
        for (size_t j = 0; j < COUNT_OF(wordings); j++)
            if (wordings[j].kind == caveat->kind)
                add_sentence(&words, caveat, &wordings[j]);
        if (caveat->kind == CAVEAT_GAP || caveat->kind == CAVEAT_WINDOWS)
            *ARRAY_PUSH(words.gaps) = (struct source_gap){
                values_text(values, "source"),
                values_fill(values, caveat->kind == CAVEAT_GAP ? "{reason}" : WATCHED,
                            &words.texts),
                values_meet(values, "partial=1")};
    }
    return words;
}

void caveat_words_free(struct caveat_words *words)
{
    free((void *)words->warnings.items);
    free((void *)words->notes.items);
    free(words->gaps.items);
    intern_free(&words->texts);
}

void log_caveat_append(const struct caveat *log, struct buffer *out)
{
    SCOPED(intern) texts = {0};
    for (size_t i = 0; i < COUNT_OF(wordings); i++) {
        const char *text = wordings[i].kind == CAVEAT_LOG
                               ? values_fill(&log->values, wordings[i].template, &texts)
                               : NULL;
        if (text)
            buffer_printf(out, "%s%s", out->size ? " " : "", text);
    }
}

void data_quality_append_losses(const struct data_quality *quality, struct buffer *out)
{
    buffer_printf(out, "%s lost", format_counted(quality->lost, "event").text);
    if (quality->stacks)
        buffer_printf(out, ", %.1f%% of stacks incomplete",
                      100 * (double)quality->incomplete_stacks / (double)quality->stacks);
}
