#include "analyze/db/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <stdbool.h>
#include <stdio.h>
#include <xxhash.h>

#include "analyze/db/database.h"
#include "analyze/db/temporary.h"
#include "common/alloc.h"
#include "common/asset.h"
#include "common/sort.h"
#include "common/text.h"
#include "common/units.h"
#include "common/version.h"

#define DEFAULT_LIMIT (2048 * MIB)

enum {
    HASH_DIGITS = 16,
    NAME_LENGTH = 2 * HASH_DIGITS + sizeof "-.db" - 1,
    ABANDONED_SECONDS = 86400,
};

struct file {
    char name[NAME_LENGTH + 1];
    struct stat status;
};

void cache_entry_add_setting(struct cache_entry *entry, const void *bytes, size_t size)
{
    entry->state = XXH3_64bits_withSeed(bytes, size, entry->state);
}

void cache_entry_add_file(struct cache_entry *entry, const struct stat *s)
{
    int64_t marks[] = {(int64_t)s->st_dev, (int64_t)s->st_ino, s->st_size,        s->st_mtim.tv_sec,
                       s->st_mtim.tv_nsec, s->st_ctim.tv_sec,  s->st_ctim.tv_nsec};
    cache_entry_add_setting(entry, marks, sizeof marks);
    entry->has_stream |= !S_ISREG(s->st_mode);
}

void cache_entry_add_variant(struct cache_entry *entry, const char *text)
{
    entry->which = XXH3_64bits_withSeed(text, strlen(text) + 1, entry->which);
}

void cache_entry_add_path(struct cache_entry *entry, const char *input)
{
    char *path = realpath(input, NULL);
    if (path)
        cache_entry_add_variant(entry, path);
    free(path);
}

/*
 * A checksum follows the database, where SQLite does not look. An entry is written without syncing,
 * so a crash can leave any part of it wrong, and SQLite notices only some of that.
 *
 * This is that of all of the file but its last `spared` bytes, before which it is left.
 */
static bool compute_checksum(FILE *file, off_t spared, uint64_t *sum)
{
    static char block[256 * KIB];
    struct stat status;
    if (fstat(fileno(file), &status) != 0 || status.st_size < spared)
        return false;
    *sum = 0;
    for (off_t left = status.st_size - spared; left > 0; left -= (off_t)sizeof block) {
        size_t size = (size_t)MIN_OF(left, (off_t)sizeof block);
        if (fread(block, size, 1, file) != 1)
            return false;
        *sum = XXH3_64bits_withSeed(block, size, *sum);
    }
    return true;
}

/* False if it cannot be written. */
static bool checksum_append(const char *path)
{
    FILE *file = fopen(path, "r+b");
    uint64_t sum;
    bool is_done = file && compute_checksum(file, 0, &sum) && fseeko(file, 0, SEEK_END) == 0 &&
                   fwrite(&sum, sizeof sum, 1, file) == 1;
    return file && fclose(file) == 0 && is_done;
}

/* False also if the file cannot be read. */
static bool checksum_holds(const char *path)
{
    FILE *file = fopen(path, "rb");
    uint64_t sum, stored;
    bool holds = file && compute_checksum(file, sizeof sum, &sum) &&
                 fread(&stored, sizeof stored, 1, file) == 1 && stored == sum;
    if (file)
        fclose(file);
    return holds;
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
    const struct timespec *a = &((const struct file *)left)->status.st_mtim;
    const struct timespec *b = &((const struct file *)right)->status.st_mtim;
    return a->tv_sec != b->tv_sec ? ORDER(b->tv_sec, a->tv_sec) : ORDER(b->tv_nsec, a->tv_nsec);
}

/* Removes older imports of the same input, abandoned files, and the least recently used. */
static void evict(const char *path, const char *kept, int64_t room)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    FREED ARRAY(struct file) entries = {0};
    for (struct dirent *file; (file = readdir(folder));) {
        const char *name = file->d_name;
        struct file entry;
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
    ARRAY_SORT(entries, newest_first);
    for (size_t i = 0; i < entries.count; i++)
        if ((room -= entries.items[i].status.st_size) < 0)
            unlinkat(dirfd(folder), entries.items[i].name, 0);
    closedir(folder);
}

/* The open database outlives its name. */
static int open_uncached(const struct cache_entry *wanted, struct db *db)
{
    const char *folder = getenv("TMPDIR");
    SCOPED(buffer) path = {0};
    struct temporary *file = NULL;
    buffer_printf(&path, "%s/", folder && *folder ? folder : "/tmp");
    int error = temporary_new(buffer_text(&path), &file);
    if (error)
        error_set("%s; set XDG_CACHE_HOME or TMPDIR to a folder of your own", error_message());
    else if (!(error = wanted->build(wanted->context, temporary_path(file))))
        error = database_open_passing(temporary_path(file), db);
    temporary_free(file);
    return error;
}

/* Fails with DB_WRITE_ERROR if the cache cannot take it. */
static int add_entry(const struct cache_entry *wanted, const char *path, struct db *db,
                     bool *is_kept)
{
    struct temporary *file = NULL;
    int error = temporary_new(path, &file) ? DB_WRITE_ERROR : 0;
    if (!error)
        error = wanted->build(wanted->context, temporary_path(file));
    bool is_sealed = !error && checksum_append(temporary_path(file));
    if (!error)
        error = database_open_passing(temporary_path(file), db);
    *is_kept = !error && is_sealed && temporary_keep(file, path, true) == 0;
    temporary_free(file);
    return error;
}

static int open_cached(const struct cache_entry *wanted, const char *folder, int64_t limit,
                       struct db *db)
{
    SCOPED(buffer) buffer = {0};
    /* The import of a recording that grew replaces the one before, which has the same `which`. */
    buffer_printf(&buffer, "%s/%016" PRIx64 "-%016" PRIx64 ".db", folder, wanted->which,
                  wanted->state);
    const char *path = buffer_text(&buffer);
    int error = 0;
    bool is_new = false;
    if (checksum_holds(path) && database_open(path, db) == 0) {
        utimensat(AT_FDCWD, path, NULL, 0);
    } else {
        database_close(db);
        unlink(path);
        if ((error = add_entry(wanted, path, db, &is_new)) == DB_WRITE_ERROR)
            error = open_uncached(wanted, db);
    }
    if (is_new)
        evict(folder, strrchr(path, '/') + 1, limit);
    return error;
}

int cache_open(struct cache_entry entry, struct db *db)
{
    cache_entry_add_setting(&entry, STALLREC_VERSION, sizeof STALLREC_VERSION);
    for (const struct asset *each = all_assets; each->name; each++)
        cache_entry_add_setting(&entry, each->bytes, each->size);
    const char *setting = getenv("STALLVIEW_CACHE_SIZE");
    int64_t limit = DEFAULT_LIMIT;
    if (setting && *setting && parse_size(setting, &limit))
        return fail(-EINVAL, "STALLVIEW_CACHE_SIZE: %s", error_message());
    SCOPED(buffer) folder = {0};
    bool cacheable = limit && !entry.has_stream && find_folder(&folder);
    return cacheable ? open_cached(&entry, buffer_text(&folder), limit, db)
                     : open_uncached(&entry, db);
}
