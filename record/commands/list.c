/* `stallrec list`: the JVMs on this host. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"
#include "record/base/files.h"
#include "record/base/privileges.h"
#include "record/commands/commands.h"
#include "record/target/container.h"
#include "record/target/process.h"

enum {
    TERMINAL_COMMAND_WIDTH = 120
};

struct listing {
    struct images *images;
    bool keeps_values;
    size_t jvms, hidden;
};

static void print_jvm(struct listing *listing, struct process *process)
{
    char folder[32], *name = NULL, *home = NULL;
    struct stat owner = {0};
    SCOPED(buffer) text = {0}, line = {0};
    snprintf(folder, sizeof folder, "/proc/%d", process->pid);
    stat(folder, &owner);
    if (!listing->jvms++)
        printf("%8s  %-12s %-24s %s\n", "PID", "USER", "JAVA", "COMMAND");

    buffer_printf(&line, "%8d  ", process->pid);
    if (privileges_find_user(owner.st_uid, &name, &home))
        buffer_printf(&line, "%-12s ", name);
    else
        buffer_printf(&line, "%-12u ", owner.st_uid);
    buffer_printf(&line, "%-24s ",
                  process_open_jvm(process, listing->images, NULL) ? "unknown"
                                                                   : jvm_version(process->jvm));
    read_file(&text, "%s/status", folder);
    pid_t inner = innermost_pid(buffer_text(&text), process->pid);
    struct container container = container_of(process->pid);
    if (*container.id || inner != process->pid)
        buffer_printf(&line, "[container%s%.*s%s%s, pid %d] ", *container.id ? " " : "",
                      SHORT_CONTAINER_ID, container.id, *container.pod ? ", pod " : "",
                      container.pod, inner);

    /* The end of a long command line has the main class or the jar. */
    process_command(process->pid, listing->keeps_values, &text);
    size_t skipped = isatty(STDOUT_FILENO) && text.size > TERMINAL_COMMAND_WIDTH
                         ? text.size - TERMINAL_COMMAND_WIDTH
                         : 0;
    buffer_printf(&line, "%s%s", skipped ? "..." : "", buffer_text(&text) + skipped);
    text.size = 0;
    text_append_printable(&text, buffer_text(&line), line.size);
    puts(buffer_text(&text));
    free(name);
    free(home);
}

static void visit(void *context, pid_t pid)
{
    struct listing *listing = context;
    struct process *process = process_new(pid);
    if (!process_read_mappings(process, 0))
        listing->hidden += errno == EACCES || errno == EPERM;
    else if (process->library_code)
        print_jvm(listing, process);
    process_free(process);
}

int command_list(const struct options *options)
{
    struct listing listing = {images_new(), options->command_line, 0, 0};
    each_numbered_entry("/proc", visit, &listing);
    images_free(listing.images);
    fflush(stdout);
    if (listing.hidden && geteuid())
        notice("other users' processes are hidden; run it with sudo or CAP_SYS_PTRACE to see them");
    if (!listing.jvms)
        notice("no JVM is running");
    return 0;
}
