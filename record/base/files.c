#include "record/base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/text.h"

enum {
    READ_SIZE = 16384,
    MAX_FILE_SIZE = 64 << 20
};

static bool read_path(struct buffer *out, const char *path)
{
    out->size = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return false;
    ssize_t got;
    do {
        got = read(fd, buffer_extend(out, READ_SIZE), READ_SIZE);
        out->size -= READ_SIZE - (size_t)(got > 0 ? got : 0);
    } while (got > 0 && out->size < MAX_FILE_SIZE);
    close_if_open(fd);
    return got >= 0;
}

bool read_file(struct buffer *out, const char *format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    return read_path(out, path);
}

int64_t read_file_number(int64_t otherwise, const char *format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);

    SCOPED(buffer) text = {0};
    return read_path(&text, path) ? number_of_line(buffer_text(&text), "", otherwise) : otherwise;
}

char *next_line(char **rest)
{
    return *rest && **rest ? strsep(rest, "\n") : NULL;
}

const char *value_of_line(const char *text, const char *key)
{
    while (!text_starts_with(text, key)) {
        text = strchr(text, '\n');
        if (!text)
            return NULL;
        text++;
    }
    text += strlen(key);
    return text + strspn(text, " \t");
}

int64_t number_of_line(const char *text, const char *key, int64_t otherwise)
{
    const char *value = value_of_line(text, key);
    char *end = NULL;
    int64_t number = value ? strtoll(value, &end, 10) : 0;
    return end == value ? otherwise : number;
}

bool next_range(const char **rest, long *first, long *last)
{
    char *end;
    if (**rest < '0' || **rest > '9')
        return false;
    *first = strtol(*rest, &end, 10);
    *last = *end == '-' ? strtol(end + 1, &end, 10) : *first;
    *rest = end + (*end == ',');
    return true;
}

pid_t innermost_pid(const char *status, pid_t otherwise)
{
    const char *at = value_of_line(status, "NSpid:");
    for (char *end; at && *at != '\n'; at = end) {
        long number = strtol(at, &end, 10);
        if (end == at)
            break;
        otherwise = (pid_t)number;
    }
    return otherwise;
}

void each_numbered_entry(const char *folder, void (*visit)(void *context, pid_t number),
                         void *context)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (struct dirent *entry; (entry = readdir(entries));) {
        long number = strtol(entry->d_name, NULL, 10);
        if (number > 0)
            visit(context, (pid_t)number);
    }
    closedir(entries);
}

/* The kernel's own files pass for regular, but a read of one can block, or consume what it gives.
 */
static bool is_stored(int handle)
{
    static const long kernel_made[] = {PROC_SUPER_MAGIC,   SYSFS_MAGIC,        DEBUGFS_MAGIC,
                                       TRACEFS_MAGIC,      SECURITYFS_MAGIC,   BPF_FS_MAGIC,
                                       CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC};
    struct statfs system;
    bool stored = fstatfs(handle, &system) == 0;
    for (size_t i = 0; stored && i < COUNT_OF(kernel_made); i++)
        stored = system.f_type != kernel_made[i];
    return stored;
}

/* Turns an O_PATH descriptor, which it closes, into a readable one if it is a regular file's. */
static int reopen_if_regular(int handle)
{
    struct stat status;
    int fd = -1;
    if (handle >= 0 && fstat(handle, &status) == 0 && S_ISREG(status.st_mode) && is_stored(handle))
        fd = open(path_of_fd(handle).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    close_if_open(handle);
    return fd;
}

int open_regular(const char *path)
{
    return reopen_if_regular(open(path, O_PATH | O_CLOEXEC));
}

int open_without_links(const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    return reopen_if_regular((int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how));
}

int open_in_process(pid_t pid, const char *path)
{
    char root_path[64];
    snprintf(root_path, sizeof root_path, "/proc/%d/root", pid);
    int root = open(root_path, O_PATH | O_CLOEXEC);
    if (root < 0)
        return -1;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    close_if_open(root);
    return reopen_if_regular(handle);
}

void close_if_open(int fd)
{
    int code = errno;
    if (fd >= 0)
        close(fd);
    errno = code;
}

struct short_text path_of_fd(int fd)
{
    struct short_text path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}
