/* Runs a recorder that writes nothing, and shows each second as a screen or as plain lines. */
#include <stdio.h>

#include "common/units.h"
#include "record/commands/commands.h"
#include "record/commands/running.h"
#include "record/recorder/recorder.h"
#include "record/top/lines.h"
#include "record/top/meter.h"
#include "record/top/screen.h"

struct top {
    const struct options *options;
    struct recorder *recorder;
    struct meter *meter;
    struct buffer target, text;
    struct second second, previous;
    bool has_screen, reader_has_gone;
    struct screen screen;
    struct terminal_size size; /* as last drawn */
};

static void name_target(const struct options *options, struct buffer *out)
{
    if (options->cgroup)
        buffer_printf(out, "cgroup %s", options->cgroup);
    else if (options->container)
        buffer_printf(out, "container %s", options->container);
    else
        buffer_append_text(out, options->pids.count > 1 ? "processes " : "process ");
    for (size_t i = 0; i < options->pids.count; i++)
        buffer_printf(out, "%s%d", i ? ", " : "", options->pids.items[i]);
}

/* A reader that has had enough, as `head` does, is no failure. */
static int print_text(struct top *top)
{
    bool is_written = fputs(buffer_text(&top->text), stdout) >= 0 && fflush(stdout) == 0;
    top->text.size = 0;
    top->reader_has_gone = !is_written && (errno == EPIPE || (top->has_screen && errno == EIO));
    return is_written || top->reader_has_gone ? 0 : fail_errno("cannot write to standard output");
}

static int draw(struct top *top)
{
    top->size = terminal_size();
    screen_draw(&top->screen, buffer_text(&top->target), top->size, &top->text);
    return print_text(top);
}

static int show_second(struct top *top, bool is_last)
{
    top->previous = top->second;
    meter_take(top->meter, recorder_totals(top->recorder).tallied, is_last, &top->second);
    if (top->has_screen) {
        screen_add(&top->screen, &top->second);
        return draw(top);
    }
    /* The clock as it was on the whole second, so that jitter neither repeats nor skips one. */
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    int64_t late = is_last ? 0 : recorder_totals(top->recorder).elapsed % SECOND;
    lines_append(&top->text, &top->second, &top->previous, wall.tv_sec - (wall.tv_nsec < late),
                 top->options->wait_threshold);
    return print_text(top);
}

static bool is_resized(const struct top *top)
{
    struct terminal_size size = terminal_size();
    return size.columns != top->size.columns || size.rows != top->size.rows;
}

static int run(struct top *top)
{
    int result = 1, err = 0;
    while (!err && !stop_is_requested() && !top->reader_has_gone && !terminal_wants_to_quit() &&
           (result = recorder_step(top->recorder)) > 0) {
        struct recorder_totals totals = recorder_totals(top->recorder);
        if (top->options->duration && totals.elapsed >= top->options->duration)
            break;
        if (totals.tallied > top->second.elapsed)
            err = show_second(top, false);
        else if (top->has_screen && is_resized(top))
            err = draw(top);
    }
    terminal_leave();
    if (!result)
        notice("the target has exited");
    if (err || result < 0 || top->has_screen || top->reader_has_gone)
        return err ? err : MIN_OF(result, 0);
    err = recorder_finish(top->recorder);
    return err ? err : show_second(top, true);
}

int command_top(const struct options *options)
{
    FREED struct top *top = xcalloc(1, sizeof *top);
    top->options = options;
    top->meter = meter_new(options);
    name_target(options, &top->target);
    struct watcher watcher = meter_watcher(top->meter);
    struct target target;
    int err = target_prepare(&target, options);
    if (!err) {
        prepare_process();
        err = recorder_start(options, NULL, &watcher, &target, &top->recorder);
    }
    if (!err) {
        meter_begin(top->meter, recorder_processes(top->recorder));
        top->has_screen = terminal_enter();
        if (!top->has_screen)
            notice("watching %s", buffer_text(&top->target));
        err = run(top);
    }
    recorder_free(top->recorder);
    target_free(&target);
    meter_free(top->meter);
    buffer_free(&top->target);
    buffer_free(&top->text);
    return err;
}
