/* `stallrec check`: what can be recorded here. It starts each source for real, and records nothing.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "record/base/capabilities.h"
#include "record/commands/commands.h"
#include "record/kernel/kernel_symbols.h"
#include "record/kernel/sideband.h"
#include "record/recorder/target.h"
#include "record/sources/sources.h"

static void print_line(const char *subject, enum source_state state, const char *text)
{
    static const char *const verdicts[] = {
        [STATE_ON] = "ok", [STATE_PARTIAL] = "partial", [STATE_UNAVAILABLE] = "unavailable"};
    SCOPED(buffer) safe = {0};
    text_append_printable(&safe, text, strlen(text));
    printf("%-14s %-12s %s\n", subject, verdicts[state], buffer_text(&safe));
}

static void print_grants(uint64_t set)
{
    char program[PATH_MAX] = "";
    bool is_plain = readlink("/proc/self/exe", program, sizeof program - 1) > 0 &&
                    !program[strspn(program, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                             "0123456789_-+./")];
    SCOPED(buffer) text = {0};
    buffer_append_text(&text, "Run it with sudo, or grant them to all who may run the file:\n"
                              "  sudo setcap ");
    capabilities_append_names(&text, set, ",");
    buffer_printf(&text, "=ep %s\nor to a systemd unit:\n  AmbientCapabilities=",
                  is_plain ? program : "/path/to/stallrec");
    capabilities_append_names(&text, set, " ");
    printf("%s\n\n", buffer_text(&text));
}

static void check_capabilities(void)
{
    /* Whether uprobes take more than CAP_PERFMON shows only to one who has that. */
    bool is_admin_of_use =
        !capabilities_lacking(CAPABILITY(SYS_ADMIN)) ||
        (!capabilities_lacking(CAPABILITY(PERFMON)) && uprobes_check_permission());
    uint64_t wanted = is_admin_of_use ? UINT64_MAX : ~CAPABILITY(SYS_ADMIN);
    uint64_t lacking = 0;
    for (const struct capability *each = all_capabilities; each->name; each++) {
        if (!capabilities_lacking(each->bit & wanted))
            continue;
        lacking |= each->bit;
        printf("%-22s %-8s for %s\n", each->name, "missing", each->purpose);
    }
    if (lacking)
        print_grants(wanted);
    else
        print_line("capabilities", STATE_ON, "all that it has a use for");
}

static int check_sources(const struct options *options)
{
    struct options all = *options;
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++)
        all.sources[id] = SOURCE_BY_DEFAULT;
    struct probes *probes;
    int err = probes_open(0, &probes);
    struct sources *sources = err ? NULL : sources_new(&all, probes, NULL);
    if (sources)
        err = sources_start(sources);
    for (int id = FIRST_SOURCE; sources_were_tried(sources) && id < SOURCE_COUNT; id++) {
        const struct source_status *status = sources_status(sources, (enum source_id)id);
        const struct source *source = all_sources[id];
        if (status->state != STATE_UNAVAILABLE && (source->find_probes || source->list_probes) &&
            uprobes_check_permission())
            print_line(status->source, STATE_UNAVAILABLE, error_message());
        else if (status->state == STATE_ON && id == SOURCE_TRACE && uprobes_check_permission())
            print_line(status->source, STATE_PARTIAL, error_message());
        else
            print_line(status->source, status->state,
                       status->reason ? status->reason : source_names[id].summary);
    }
    /* No source can do without the notices of mappings. */
    struct sideband *sideband = NULL;
    if (!err)
        err = sideband_open(probes_cpu_count(probes), &sideband);
    sideband_close(sideband);
    sources_free(sources);
    probes_close(probes);
    return err;
}

/* Lists the functions of the JVM in which a recording would put uprobes. */
static void check_probes(const struct options *options, const struct process *process)
{
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++) {
        const struct source *source = all_sources[id];
        struct probe_points points = {0};
        SCOPED(buffer) text = {0};
        int err = source->find_probes
                      ? source->find_probes(
                            &(struct source_context){.id = (enum source_id)id, .options = options},
                            process, &points)
                      : NOT_APPLICABLE;
        for (size_t i = 0; i < points.count; i++) {
            buffer_append_text(&text, i ? "; " : "uprobes on ");
            image_function_name(process->library, points.items[i].address - process->library_bias,
                                &text);
        }
        if (source->list_probes)
            err = source->list_probes(process, &text);
        if (!err)
            err = uprobes_check_permission();
        char subject[32];
        snprintf(subject, sizeof subject, "  %s", source_names[id].name);
        if (err != NOT_APPLICABLE)
            print_line(subject, err ? STATE_UNAVAILABLE : STATE_ON,
                       err ? error_message() : buffer_text(&text));
        free(points.items);
    }
}

static int check_process(const struct options *options, pid_t pid, struct images *images)
{
    struct process *process = process_new(pid);
    SCOPED(buffer) text = {0};
    char subject[32];
    snprintf(subject, sizeof subject, "process %d", pid);
    int err = process_read_mappings(process, 0) ? 0 : process_fail_for_mappings(pid);
    if (!err && !process->library_code) {
        print_line(subject, STATE_ON, "no JVM; frames are named from ELF symbols and a perf map");
    } else if (!err && process_open_jvm(process, images, NULL)) {
        buffer_printf(&text, "%s; Java frames need -XX:+PreserveFramePointer and a perf map",
                      error_message());
        print_line(subject, STATE_PARTIAL, buffer_text(&text));
    } else if (!err) {
        const char *shortcoming = jvm_shortcoming(process->jvm);
        buffer_printf(&text, "%s %s, %s: %s", jvm_vm_name(process->jvm), jvm_version(process->jvm),
                      jvm_collector(process->jvm),
                      shortcoming ? shortcoming : "Java stacks and thread names");
        print_line(subject, shortcoming ? STATE_PARTIAL : STATE_ON, buffer_text(&text));
        check_probes(options, process);
    }
    if (!err && process_check_files(pid))
        print_line("  its files", STATE_UNAVAILABLE, error_message());
    process_free(process);
    return err;
}

int command_check(const struct options *options)
{
    for (size_t i = 0; i < options->pids.count; i++)
        TRY(target_check_pid(options->pids.items[i]));
    check_capabilities();
    fflush(stdout);
    TRY(check_sources(options));
    bool visible = kernel_symbols_check() == 0;
    print_line("kernel names", visible ? STATE_ON : STATE_UNAVAILABLE,
               visible ? "from the kernel" : error_message());

    struct images *images = images_new();
    int err = 0;
    for (size_t i = 0; i < options->pids.count && !err; i++)
        err = check_process(options, options->pids.items[i], images);
    images_free(images);
    return err;
}
