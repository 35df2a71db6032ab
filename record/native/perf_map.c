#include "record/native/perf_map.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/text.h"
#include "common/units.h"
#include "record/base/files.h"

enum {
    MAX_READ = 4 << 20,
    MAX_FILE_SIZE = 256 << 20,
    MAX_HELD = 256 << 20,
    ENTRY_OVERHEAD = 192,
    MAX_LINE = 64 << 10,
    MAX_NAME = 2048,
    TAIL_SIZE = 64
};

/* File times come from a clock that is up to a scheduler tick behind. */
#define FILE_CLOCK_LAG (10 * MILLISECOND)
#define SEARCH_PERIOD (100 * MILLISECOND)

struct perf_map {
    pid_t pid, ns_pid;
    struct output *output;
    int fd;
    struct stat seen;
    off_t offset;
    char tail[TAIL_SIZE]; /* what precedes `offset`; if that differs, the file was rewritten */
    int64_t searched_ts, read_ts;
    struct ranges entries;
    size_t held; /* the memory that they take */
    bool has_warned;
    int64_t lines, bad_lines, first_bad_line; /* before `offset` */
};

struct perf_map *perf_map_new(pid_t pid, struct output *output)
{
    struct perf_map *map = xcalloc(1, sizeof *map);
    SCOPED(buffer) status = {0};
    read_file(&status, "/proc/%d/status", pid);
    *map = (struct perf_map){
        .pid = pid, .ns_pid = innermost_pid(buffer_text(&status), pid), .output = output, .fd = -1};
    return map;
}

void perf_map_free(struct perf_map *map)
{
    if (!map)
        return;
    close_if_open(map->fd);
    ranges_free(&map->entries);
    free(map);
}

bool perf_map_parse(char *line, uint64_t *start, uint64_t *size, const char **name)
{
    uint64_t *numbers[] = {start, size};
    if (text_starts_with(line, "\xef\xbb\xbf"))
        line += 3;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        line += strspn(line, " \t");
        if (!isxdigit((unsigned char)*line))
            return false;
        *numbers[i] = strtoull(line, &line, 16);
        if (*line != ' ' && *line != '\t')
            return false;
    }
    line += strspn(line, " \t");
    size_t length = strnlen(line, MAX_NAME);
    while (length && isspace((unsigned char)line[length - 1]))
        length--;
    line[length] = 0;
    *name = line;
    return length && *size && *start + *size > *start;
}

static void write_entry(struct perf_map *map, const struct range *entry, int64_t to_ts)
{
    entry->content->segment = output_segment(map->output);
    ENCODE(output_encoder(map->output), jit_code, .pid = map->pid,
           .address = (int64_t)entry->content->origin, .size = (int64_t)entry->content->size,
           .name = entry->content->name, .from_ts = entry->content->seen_ts, .to_ts = to_ts);
}

static void mark_partial(struct perf_map *map, const char *reason)
{
    struct source_status status = {map->pid, "perf_map", STATE_PARTIAL, reason, 0};
    output_amend_source(map->output, &status);
    output_source(map->output, &status, monotonic_ns());
}

static void warn_of_size(struct perf_map *map)
{
    static const char reason[] = "its perf map is too large, so new code in it stays unnamed";
    if (!map->has_warned) {
        notice("process %d: %s", map->pid, reason);
        mark_partial(map, reason);
    }
    map->has_warned = true;
}

/* `last_is_bad` is of the line at `offset`, which has no line break. */
static void show_bad_lines(struct perf_map *map, bool last_is_bad)
{
    int64_t count = map->bad_lines + last_is_bad;
    if (!count || map->has_warned)
        return;
    char reason[192];
    snprintf(reason, sizeof reason,
             "%s line%s of its perf map could not be read as START SIZE NAME, so their code is "
             "unnamed; the first is line %lld",
             format_count(count).text, count == 1 ? "" : "s",
             (long long)(map->bad_lines ? map->first_bad_line : map->lines + 1));
    mark_partial(map, reason);
}

/* The line was written after `earliest` and before `latest`. False if it is malformed. */
static bool add_line(struct perf_map *map, char *line, int64_t earliest, int64_t latest)
{
    uint64_t start, size = 1;
    const char *name = "";
    if (!perf_map_parse(line, &start, &size, &name)) /* A blank line or empty code loses nothing. */
        return !line[strspn(line, " \t\r\x1a")] || (!size && *name);
    const struct range *old = ranges_overlap(&map->entries, start, start + size);
    if (old && old->start == start && old->end == start + size &&
        strcmp(old->content->name, name) == 0)
        return true;
    /* Code that lost a part is gone as a whole. Between the two times, neither name is sure. */
    int64_t from_ts = old ? latest : 0;
    for (; old; old = ranges_overlap(&map->entries, start, start + size)) {
        write_entry(map, old, MAX_OF(latest, old->content->seen_ts));
        map->held -= ENTRY_OVERHEAD + strlen(old->content->name);
        ranges_clear(&map->entries, old->start, old->end, earliest);
    }
    if (map->held > MAX_HELD) {
        warn_of_size(map);
        return true;
    }
    map->held += ENTRY_OVERHEAD + strlen(name);
    struct range entry = {start, start + size, from_ts, 0, content_new(name)};
    entry.content->origin = start;
    entry.content->size = size;
    entry.content->seen_ts = latest;
    write_entry(map, &entry, 0);
    ranges_put(&map->entries, entry, earliest);
    return true;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether `name`, with its slash, is the file's own and only name, and not that of a link. */
static bool is_only_name(int fd, const struct stat *file, const char *name)
{
    char path[PATH_MAX] = "";
    return file->st_nlink == 1 && readlink(path_of_fd(fd).text, path, sizeof path - 1) > 0 &&
           text_ends_with(path, name);
}

/*
 * Anyone can create the file in /tmp, so it must be the process's own user's, or root's. Anyone
 * can also put there a link to a file of root's.
 */
static void search(struct perf_map *map)
{
    char path[64], folder[32];
    struct stat file, owner;
    snprintf(path, sizeof path, "/tmp/perf-%d.map", map->ns_pid);
    int fd = open_in_process(map->pid, path);
    snprintf(folder, sizeof folder, "/proc/%d", map->pid);
    if (fd < 0 || fstat(fd, &file) || stat(folder, &owner) ||
        (file.st_uid && file.st_uid != owner.st_uid) ||
        (!file.st_uid && !is_only_name(fd, &file, strrchr(path, '/'))) ||
        (map->fd >= 0 && is_same_file(&file, &map->seen))) {
        close_if_open(fd);
        return;
    }
    close_if_open(map->fd);
    map->fd = fd;
    map->offset = 0;
    map->seen = file;
}

static void read_tail(const struct perf_map *map, char *tail)
{
    size_t size = (size_t)MIN_OF(map->offset, TAIL_SIZE);
    memset(tail, 0, TAIL_SIZE);
    if (pread(map->fd, tail, size, map->offset - (off_t)size) < 0)
        tail[0] = 0;
}

/* The monotonic time by which the file's last change had been made. */
static int64_t changed_by(const struct stat *file, int64_t now)
{
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    int64_t seconds = wall.tv_sec - file->st_mtim.tv_sec;
    if (seconds < 0 || seconds > 60 || !file->st_mtim.tv_nsec)
        return now;
    return MIN_OF(now, monotonic_ns() - seconds * SECOND - (wall.tv_nsec - file->st_mtim.tv_nsec) +
                           FILE_CLOCK_LAG);
}

static void read_new_lines(struct perf_map *map, const struct stat *file)
{
    char tail[TAIL_SIZE];
    read_tail(map, tail);
    if (file->st_size <= map->offset || memcmp(tail, map->tail, TAIL_SIZE) != 0)
        map->offset = 0;
    if (!map->offset)
        map->lines = map->bad_lines = 0;

    size_t size = (size_t)MIN_OF(file->st_size - map->offset, MAX_READ);
    FREED char *text = xrealloc(NULL, size + 1, 1);
    ssize_t got = pread(map->fd, text, size, map->offset);
    int64_t latest = MAX_OF(changed_by(file, monotonic_ns()), map->read_ts + 1);
    char *line = text, *end = text + MAX_OF(got, 0);
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        *newline = 0;
        map->lines++;
        if (!add_line(map, line, map->read_ts, latest) && !map->bad_lines++)
            map->first_bad_line = map->lines;
    }
    show_bad_lines(map, false);
    /* A line without its end is still being written, unless it is longer than any can be. */
    map->offset += line == text && got > MAX_LINE ? got : line - text;
    read_tail(map, map->tail);
}

/* A file that has stood still for a while may simply lack its last line break. */
static void read_last_line(struct perf_map *map, int64_t now)
{
    char line[MAX_NAME + 64];
    ssize_t got = pread(map->fd, line, sizeof line - 1, map->offset);
    line[MAX_OF(got, 0)] = 0;
    show_bad_lines(map, !add_line(map, line, now, now));
}

void perf_map_refresh(struct perf_map *map, int64_t now)
{
    bool searching = now - map->searched_ts >= SEARCH_PERIOD;
    if (searching) {
        map->searched_ts = now;
        search(map);
        ranges_forget_before(&map->entries, now - 5 * SECOND);
    }
    struct stat file;
    if (map->fd < 0 || fstat(map->fd, &file))
        return;
    if (file.st_size > MAX_FILE_SIZE) {
        warn_of_size(map);
        return;
    }
    bool changed = file.st_size != map->seen.st_size ||
                   memcmp(&file.st_mtim, &map->seen.st_mtim, sizeof file.st_mtim) != 0;
    if (changed || !map->offset || file.st_size - map->offset > MAX_NAME)
        read_new_lines(map, &file);
    if (!changed && searching && file.st_size > map->offset && time(NULL) - file.st_mtime > 1)
        read_last_line(map, now);
    map->seen = file;
    map->read_ts = now;
}

const char *perf_map_name(struct perf_map *map, uint64_t address, int64_t ts)
{
    const struct range *entry = ranges_find(&map->entries, address, ts);
    if (!entry)
        return NULL;
    if (entry->to_ts == INT64_MAX && entry->content->segment != output_segment(map->output))
        write_entry(map, entry, 0);
    return entry->content->name;
}
