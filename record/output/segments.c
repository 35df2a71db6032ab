#include "record/output/segments.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/units.h"
#include "record/base/files.h"
#include "record/base/privileges.h"
#include "schema/encoder.h"

#define FINISHING_TIME (10 * SECOND)
#define DEFAULT_MIN_FREE (KIB * MIB)

enum {
    DEFAULT_FREE_PERCENT = 5,
    /* Room is kept for this many frames: the one being made, the last, and one that is larger. */
    ENDING_FRAMES = 3,
    MAX_BACKLOG = 16 << 20,
    COMPRESSION_LEVEL = 1, /* 4% larger than the default, at half the time */
};

struct queued {
    struct queued *next;
    struct chunk_place place;
    struct buffer chunk;
};

struct segments {
    char *path;
    int folder_fd;
    bool made_folder;
    int64_t min_free;
    pthread_t thread;
    bool running;
    bool is_stuck; /* the thread was left behind, and still needs all this */

    /* Only the writing thread uses these. */
    int file_fd;
    uint64_t file_segment;
    struct keep keep;
    struct compressor *compressor;
    struct buffer frame;
    int64_t largest_frame;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct queued *first, **last;
    size_t backlog;
    bool finishing, is_out_of_room;
    uint64_t segment, segment_size; /* the newest, with its queued chunks at their full size */
    uint64_t total_size;
    int error;
    char *message;
};

static void give_to_sudo_user(int fd)
{
    uid_t uid;
    gid_t gid;
    /* A file system without owners refuses, and the file is then as good as it can be. */
    if (privileges_sudo_user(&uid, &gid) && fchown(fd, uid, gid))
        return;
}

static struct short_text name_of(uint64_t segment)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "%06" PRIu64 ".stall", segment);
    return name;
}

/* The caller holds the lock. */
static void note_failure(struct segments *segments, int err)
{
    if (segments->error)
        return;
    segments->error = err;
    segments->message = xstrdup(error_message());
}

static void delete_segment(void *context, const struct kept_segment *segment)
{
    struct segments *segments = context;
    struct short_text name = name_of(segment->number);
    if (segment->is_saved)
        notice("deleting the oldest saved segment, %s, to stay within --keep-saved %s", name.text,
               format_size(segments->keep.bounds.saved_size).text);
    /* Its owner is free to move a segment away. */
    int err = unlinkat(segments->folder_fd, name.text, 0) && errno != ENOENT
                  ? fail_errno("cannot delete %s/%s", segments->path, name.text)
                  : 0;
    pthread_mutex_lock(&segments->lock);
    if (err)
        note_failure(segments, err);
    segments->total_size -= (uint64_t)segment->size;
    pthread_mutex_unlock(&segments->lock);
}

/* Deletes before the frame is written, so that the bounds hold at every moment. */
static bool make_room(struct segments *segments, struct chunk_place place)
{
    struct keep *keep = &segments->keep;
    if (!keep_is_on(&keep->bounds))
        return true;
    bool fits = keep_add(keep, place.segment, (int64_t)segments->frame.size, place.end_ts);
    if (place.trigger_ts)
        keep_save_from(keep, place.trigger_ts);
    keep_trim(keep, place.end_ts, delete_segment, segments);
    return fits;
}

static int write_frame(struct segments *segments, uint64_t segment)
{
    struct short_text file = name_of(segment);
    const char *name = file.text;
    if (segment != segments->file_segment) {
        segments->file_segment = segment;
        close_if_open(segments->file_fd);
        segments->file_fd =
            openat(segments->folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (segments->file_fd < 0)
            return fail_errno("cannot create %s/%s", segments->path, name);
        give_to_sudo_user(segments->file_fd);
    }
    int err = 0;
    off_t whole = lseek(segments->file_fd, 0, SEEK_CUR);
    for (size_t done = 0; !err && done < segments->frame.size;) {
        ssize_t wrote =
            write(segments->file_fd, segments->frame.bytes + done, segments->frame.size - done);
        if (wrote < 0 && errno != EINTR)
            err = fail_errno("cannot write %s/%s", segments->path, name);
        done += (size_t)MAX_OF(wrote, 0);
    }
    /* Leave no half frame behind. */
    if (err && whole == 0)
        unlinkat(segments->folder_fd, name, 0);
    else if (err && ftruncate(segments->file_fd, whole) != 0)
        return fail(err, "%s, and its last frame is cut short", error_message());
    return err;
}

static int write_chunk(struct segments *segments, const struct queued *item)
{
    int err = compressor_append(segments->compressor, &item->chunk, &segments->frame);
    if (err || make_room(segments, item->place))
        return err ? err : write_frame(segments, item->place.segment);
    /* Readers see the gap in the sequence numbers. */
    notice("%s of events at once do not fit within --keep, and are left out",
           format_size((int64_t)segments->frame.size).text);
    segments->frame.size = 0;
    return 0;
}

/* What users other than root may still write. INT64_MAX on a file system that does not tell. */
static int64_t free_bytes(const struct segments *segments, int64_t *size)
{
    struct statvfs disk;
    if (fstatvfs(segments->folder_fd, &disk) || !disk.f_blocks)
        return *size = INT64_MAX;
    *size = (int64_t)(disk.f_blocks * disk.f_frsize);
    return (int64_t)(disk.f_bavail * disk.f_frsize);
}

/* Asked on the writing thread, since a disk that hangs would hang the question too. */
static int64_t room_after_ending(struct segments *segments)
{
    int64_t size;
    segments->largest_frame = MAX_OF(segments->largest_frame, (int64_t)segments->frame.size);
    return free_bytes(segments, &size) - ENDING_FRAMES * (segments->largest_frame + getpagesize());
}

static int check_room(struct segments *segments, int64_t min_free)
{
    int64_t size, room = free_bytes(segments, &size);
    segments->min_free =
        min_free >= 0 ? min_free : MIN_OF(DEFAULT_MIN_FREE, size / 100 * DEFAULT_FREE_PERCENT);
    if (room >= segments->min_free)
        return 0;
    return fail(-ENOSPC,
                "the disk of %s has only %s free, and %s must stay so; choose another "
                "place with -o, or lower --min-free",
                segments->path, format_size(room).text, format_size(segments->min_free).text);
}

static void *run(void *context)
{
    struct segments *segments = context;
    pthread_mutex_lock(&segments->lock);
    while (segments->first || !segments->finishing) {
        struct queued *item = segments->first;
        if (!item) {
            pthread_cond_wait(&segments->changed, &segments->lock);
            continue;
        }
        if (!(segments->first = item->next))
            segments->last = &segments->first;
        int err = segments->error;
        pthread_mutex_unlock(&segments->lock);
        segments->frame.size = 0;
        err = err ? err : write_chunk(segments, item);
        int64_t room = room_after_ending(segments);
        pthread_mutex_lock(&segments->lock);

        if (err)
            note_failure(segments, err);
        else
            segments->total_size += segments->frame.size;
        if (item->place.segment == segments->segment)
            segments->segment_size += segments->frame.size - item->chunk.size;
        segments->backlog -= item->chunk.size;
        segments->is_out_of_room |= room - (int64_t)segments->backlog < segments->min_free;
        buffer_free(&item->chunk);
        free(item);
        pthread_cond_signal(&segments->changed);
    }
    pthread_mutex_unlock(&segments->lock);
    return NULL;
}

int segments_create(const char *path, const struct keep_bounds *bounds, int64_t min_free,
                    struct segments **result)
{
    struct segments *segments = *result = xcalloc(1, sizeof *segments);
    segments->path = xstrdup(path);
    segments->keep.bounds = *bounds;
    segments->file_fd = segments->folder_fd = -1;
    segments->last = &segments->first;
    segments->compressor = compressor_new();
    compressor_set_level(segments->compressor, COMPRESSION_LEVEL);
    pthread_mutex_init(&segments->lock, NULL);
    pthread_cond_init(&segments->changed, NULL);

    if (mkdir(path, 0700))
        return errno == EEXIST
                   ? fail(-EEXIST, "%s already exists; choose another name with -o, or remove it",
                          path)
                   : fail(error_from_errno(), "cannot create %s (%s); choose another place with -o",
                          path, strerror(errno));
    segments->made_folder = true;
    segments->folder_fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (segments->folder_fd < 0)
        return fail_errno("cannot open %s", path);
    give_to_sudo_user(segments->folder_fd);
    int err = check_room(segments, min_free);
    if (err)
        return err;
    if ((errno = pthread_create(&segments->thread, NULL, run, segments)))
        return fail_errno("cannot start a thread");
    pthread_setname_np(segments->thread, "stallrec-disk");
    segments->running = true;
    return 0;
}

static int earlier_failure(const struct segments *segments)
{
    return segments->error
               ? fail(segments->error, "%s%s", segments->message,
                      segments->total_size ? "; what was written before is readable" : "")
               : 0;
}

int segments_append(struct segments *segments, struct chunk_place place, struct buffer *chunk)
{
    struct queued *item = xcalloc(1, sizeof *item);
    item->place = place;
    item->chunk = *chunk;
    *chunk = (struct buffer){0};

    pthread_mutex_lock(&segments->lock);
    *segments->last = item;
    segments->last = &item->next;
    segments->backlog += item->chunk.size;
    if (place.segment != segments->segment)
        segments->segment_size = 0;
    segments->segment = place.segment;
    segments->segment_size += item->chunk.size;
    int err = earlier_failure(segments);
    pthread_mutex_unlock(&segments->lock);
    pthread_cond_signal(&segments->changed);
    return err;
}

/* The caller holds the lock. */
static bool wait_for_disk(struct segments *segments, int64_t patience)
{
    int64_t deadline = monotonic_ns() + patience;
    struct timespec until = {deadline / SECOND, deadline % SECOND};
    while (segments->backlog && monotonic_ns() < deadline)
        pthread_cond_clockwait(&segments->changed, &segments->lock, CLOCK_MONOTONIC, &until);
    return !segments->backlog;
}

int segments_catch_up(struct segments *segments)
{
    pthread_mutex_lock(&segments->lock);
    wait_for_disk(segments, SECOND);
    int err = earlier_failure(segments);
    pthread_mutex_unlock(&segments->lock);
    return err;
}

bool segments_are_backed_up(struct segments *segments)
{
    pthread_mutex_lock(&segments->lock);
    bool backed_up = segments->backlog > MAX_BACKLOG;
    pthread_mutex_unlock(&segments->lock);
    return backed_up;
}

uint64_t segments_size_of(struct segments *segments, uint64_t segment)
{
    pthread_mutex_lock(&segments->lock);
    uint64_t size = segment == segments->segment ? segments->segment_size : 0;
    pthread_mutex_unlock(&segments->lock);
    return size;
}

int64_t segments_limit_reached(struct segments *segments)
{
    pthread_mutex_lock(&segments->lock);
    int64_t limit = segments->is_out_of_room ? segments->min_free : 0;
    pthread_mutex_unlock(&segments->lock);
    return limit;
}

uint64_t segments_total_size(struct segments *segments)
{
    pthread_mutex_lock(&segments->lock);
    uint64_t size = segments->total_size;
    pthread_mutex_unlock(&segments->lock);
    return size;
}

static void stop_thread(struct segments *segments)
{
    if (!segments->running)
        return;
    pthread_mutex_lock(&segments->lock);
    segments->finishing = true;
    pthread_cond_signal(&segments->changed);
    segments->is_stuck = !wait_for_disk(segments, FINISHING_TIME);
    if (segments->is_stuck)
        note_failure(segments,
                     fail(-ETIMEDOUT, "cannot finish %s: its disk is still %s behind after %d s",
                          segments->path, format_size((int64_t)segments->backlog).text,
                          (int)(FINISHING_TIME / SECOND)));
    pthread_mutex_unlock(&segments->lock);
    if (segments->is_stuck)
        pthread_detach(segments->thread);
    else
        pthread_join(segments->thread, NULL);
    segments->running = false;
}

int segments_finish(struct segments *segments)
{
    stop_thread(segments);
    return earlier_failure(segments);
}

void segments_free(struct segments *segments)
{
    if (!segments)
        return;
    stop_thread(segments);
    if (segments->is_stuck)
        return;
    close_if_open(segments->file_fd);
    close_if_open(segments->folder_fd);
    if (segments->made_folder && !segments->total_size)
        rmdir(segments->path);
    compressor_free(segments->compressor);
    buffer_free(&segments->frame);
    free(segments->keep.segments.items);
    free(segments->message);
    free(segments->path);
    free(segments);
}
