#include "analyze/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "analyze/database.h"
#include "analyze/import/import.h"
#include "analyze/temporary.h"
#include "common/asset.h"
#include "common/text.h"
#include "common/units.h"
#include "common/version.h"

#define DEFAULT_LIMIT (2048 * MIB)
#define HASH_SEED UINT64_C(0xcbf29ce484222325)

enum {
    HASH_DIGITS = 16,
    NAME_LENGTH = 2 * HASH_DIGITS + sizeof "-.db" - 1,
    ABANDONED_SECONDS = 86400,
};

struct entry {
    char name[NAME_LENGTH + 1];
    struct stat status;
};

/* FNV-1a */
static uint64_t hash(uint64_t state, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        state = (state ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return state;
}

/* "WHICH-STATE.db", so that the import of a recording that grew can replace the one before. */
static void append_name(struct buffer *path, const struct segments *segments)
{
    static const char *const shapers[] = {
        "schema/tables.sql",           "analyze/import/import.sql", "analyze/import/stalls.sql",
        "analyze/import/waits.sql",    "analyze/import/mounts.sql", "analyze/import/safepoints.sql",
        "analyze/import/libraries.txt"};
    uint64_t state = hash(HASH_SEED, STALLREC_VERSION, sizeof STALLREC_VERSION), which = 0;
    for (size_t i = 0; i < COUNT_OF(shapers); i++)
        state = hash(state, asset(shapers[i])->bytes, asset(shapers[i])->size);
    for (size_t i = 0; i < segments->files.count; i++) {
        const struct segment_file *file = &segments->files.items[i];
        const struct stat *s = &file->status;
        int64_t marks[] = {(int64_t)s->st_dev, (int64_t)s->st_ino, s->st_size,
                           s->st_mtim.tv_sec,  s->st_mtim.tv_nsec, s->st_ctim.tv_sec,
                           s->st_ctim.tv_nsec};
        state = hash(state, marks, sizeof marks);
    }
    char *input = realpath(segments->files.items[0].input, NULL);
    if (input)
        which = hash(HASH_SEED, input, strlen(input));
    free(input);
    buffer_printf(path, "/%016" PRIx64 "-%016" PRIx64 ".db", which, state);
}

static bool is_mine(const char *folder, struct stat *status)
{
    return stat(folder, status) == 0 && S_ISDIR(status->st_mode) && status->st_uid == geteuid();
}

/* Under sudo, HOME may be another user's, who could not remove what root leaves there. */
static void make_folder_in_mine(char *path)
{
    char *slash = strrchr(path, '/');
    struct stat parent;
    *slash = '\0';
    bool allowed = stat(path, &parent) == 0 &&
                   (parent.st_uid == geteuid() || parent.st_mode & (S_IWGRP | S_IWOTH));
    *slash = '/';
    if (allowed)
        mkdir(path, 0700);
}

static bool find_folder(struct buffer *path)
{
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (base && base[0] == '/')
        buffer_append_text(path, base);
    else if (home && home[0] == '/')
        buffer_printf(path, "%s/.cache", home);
    else
        return false;
    make_folder_in_mine(buffer_text(path));
    buffer_append_text(path, "/stallview");
    make_folder_in_mine(buffer_text(path));
    struct stat status;
    return is_mine(buffer_text(path), &status) && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static int newest_first(const void *left, const void *right)
{
    const struct timespec *a = &((const struct entry *)left)->status.st_mtim;
    const struct timespec *b = &((const struct entry *)right)->status.st_mtim;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec > b->tv_sec ? -1 : 1;
    return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

/* Removes older imports of the same input, abandoned files, and the least recently used. */
static void evict(const char *path, const char *kept, int64_t room)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    ARRAY(struct entry) entries = {0};
    for (struct dirent *file; (file = readdir(folder));) {
        const char *name = file->d_name;
        struct entry entry;
        if (fstatat(dirfd(folder), name, &entry.status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        bool is_entry =
            strlen(name) == NAME_LENGTH && name[HASH_DIGITS] == '-' && text_ends_with(name, ".db");
        bool abandoned = text_starts_with(name, TEMPORARY_PREFIX) &&
                         entry.status.st_mtime < time(NULL) - ABANDONED_SECONDS;
        if (strcmp(name, kept) == 0) {
            room -= entry.status.st_size;
        } else if (abandoned || (is_entry && strncmp(name, kept, HASH_DIGITS) == 0)) {
            unlinkat(dirfd(folder), name, 0);
        } else if (is_entry) {
            memcpy(entry.name, name, sizeof entry.name);
            *ARRAY_PUSH(entries) = entry;
        }
    }
    if (entries.count)
        qsort(entries.items, entries.count, sizeof *entries.items, newest_first);
    for (size_t i = 0; i < entries.count; i++)
        if ((room -= entries.items[i].status.st_size) < 0)
            unlinkat(dirfd(folder), entries.items[i].name, 0);
    free(entries.items);
    closedir(folder);
}

static int import_and_open(const struct segments *segments, struct temporary *file, struct db *db)
{
    int error = import_segments(segments, temporary_path(file));
    return error ? error : database_open(temporary_path(file), db);
}

/* The open database outlives its name. */
static int open_uncached(const struct segments *segments, struct db *db)
{
    const char *folder = getenv("TMPDIR");
    struct buffer path = {0};
    struct temporary *file = NULL;
    buffer_printf(&path, "%s/", folder && *folder ? folder : "/tmp");
    int error = temporary_new(buffer_text(&path), &file);
    if (error)
        error_set("%s; set XDG_CACHE_HOME or TMPDIR to a folder of your own", error_message());
    else
        error = import_and_open(segments, file, db);
    temporary_free(file);
    buffer_free(&path);
    return error;
}

static int open_cached(const struct segments *segments, const char *folder, int64_t limit,
                       struct db *db)
{
    struct buffer buffer = {0};
    struct temporary *file = NULL;
    buffer_append_text(&buffer, folder);
    append_name(&buffer, segments);
    const char *path = buffer_text(&buffer);
    int error = database_open(path, db);
    if (!error) {
        utimensat(AT_FDCWD, path, NULL, 0);
    } else {
        database_close(db);
        error = temporary_new(path, &file) ? open_uncached(segments, db)
                                           : import_and_open(segments, file, db);
        if (!error && file && temporary_keep(file, path, true) == 0)
            evict(folder, strrchr(path, '/') + 1, limit);
    }
    temporary_free(file);
    buffer_free(&buffer);
    return error;
}

int cache_open(const struct segments *segments, struct db *db)
{
    const char *setting = getenv("STALLVIEW_CACHE_SIZE");
    int64_t limit = DEFAULT_LIMIT;
    if (setting && *setting && parse_size(setting, &limit))
        return fail(-EINVAL, "STALLVIEW_CACHE_SIZE: %s", error_message());
    struct buffer folder = {0};
    bool cacheable =
        limit && S_ISREG(segments->files.items[0].status.st_mode) && find_folder(&folder);
    int error = cacheable ? open_cached(segments, buffer_text(&folder), limit, db)
                          : open_uncached(segments, db);
    buffer_free(&folder);
    return error;
}
