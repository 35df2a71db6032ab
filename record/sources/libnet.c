#include "record/sources/libnet.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "record/base/files.h"

/* `file` is in a folder such as bin/ or server/, and `relative` starts from the one above. */
static int open_near(pid_t pid, const char *file, const char *relative)
{
    const char *name = strrchr(file, '/');
    const char *folder = name ? memrchr(file, '/', (size_t)(name - file)) : NULL;
    if (!folder)
        return -1;
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%.*s/%s", (int)(folder - file), file, relative);
    return open_in_process(pid, buffer_text(&path));
}

static const struct range *mapping_at(const struct process *process, uint64_t address)
{
    return address ? ranges_overlap(&process->mappings, address, address + 1) : NULL;
}

int libnet_open_mapped(const struct process *process)
{
    const struct range *code = mapping_at(process, process->libnet_code);
    return code ? open_mapped_file(process->pid, code) : -1;
}

int libnet_open(const struct process *process)
{
    const struct range *jvm = mapping_at(process, process->library_code);
    int fd = libnet_open_mapped(process);
    return fd < 0 && jvm ? open_near(process->pid, jvm->content->name, "libnet.so") : fd;
}

/* As execvp() would find it, with links resolved. */
static bool find_command(const char *command, char program[PATH_MAX])
{
    if (strchr(command, '/'))
        return realpath(command, program);
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        char path[PATH_MAX];
        int length = (int)strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s/%s", length, folder, command);
        if (access(path, X_OK) == 0)
            return realpath(path, program);
        folder += length + (folder[length] == ':');
    }
    return false;
}

int libnet_open_by_launcher(pid_t pid, const char *command)
{
    /* JDK 8's come first: conda-forge's also has a copy in the later place, and never loads it. */
    static const char *const places[] = {"lib/" PROCESSOR_JDK_FOLDER "/libnet.so",
                                         "jre/lib/" PROCESSOR_JDK_FOLDER "/libnet.so",
                                         "lib/libnet.so"};
    char link[32], program[PATH_MAX] = "", own[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    if (readlink(link, program, sizeof program - 1) < 0 ||
        readlink("/proc/self/exe", own, sizeof own - 1) < 0 ||
        (command && strcmp(program, own) == 0 && !find_command(command, program)))
        return -1;
    int fd = -1;
    for (size_t i = 0; i < COUNT_OF(places) && fd < 0; i++)
        fd = open_near(pid, program, places[i]);
    return fd;
}
