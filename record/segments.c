#include "record/segments.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "record/files.h"
#include "record/kernel/privileges.h"
#include "schema/encoder.h"

enum {
    MAX_BACKLOG = 16 << 20
};

struct queued {
    struct queued *next;
    uint64_t segment;
    struct buffer chunk;
};

struct segments {
    char *path;
    int folder_fd;
    bool made_folder;
    pthread_t thread;
    bool running;

    /* Only the writing thread uses these. */
    int file_fd;
    struct compressor *compressor;
    struct buffer frame;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct queued *first, **last;
    size_t backlog;
    bool finishing;
    uint64_t segment, segment_size, total_size;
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

static int write_chunk(struct segments *segments, const struct queued *item)
{
    char name[32];
    snprintf(name, sizeof name, "%06" PRIu64 ".stall", item->segment);
    if (item->segment != segments->segment) {
        close_if_open(segments->file_fd);
        segments->file_fd =
            openat(segments->folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (segments->file_fd < 0)
            return fail_errno("cannot create %s/%s", segments->path, name);
        give_to_sudo_user(segments->file_fd);
    }
    segments->frame.size = 0;
    int err = compressor_append(segments->compressor, &item->chunk, &segments->frame);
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
        pthread_mutex_unlock(&segments->lock);
        int err = segments->error ? segments->error : write_chunk(segments, item);
        pthread_mutex_lock(&segments->lock);

        if (err && !segments->error) {
            segments->error = err;
            segments->message = xstrdup(error_message());
        } else if (!err) {
            if (item->segment != segments->segment)
                segments->segment_size = 0;
            segments->segment = item->segment;
            segments->segment_size += segments->frame.size;
            segments->total_size += segments->frame.size;
        }
        segments->backlog -= item->chunk.size;
        buffer_free(&item->chunk);
        free(item);
    }
    pthread_mutex_unlock(&segments->lock);
    return NULL;
}

int segments_create(const char *path, struct segments **result)
{
    struct segments *segments = *result = xcalloc(1, sizeof *segments);
    segments->path = xstrdup(path);
    segments->file_fd = segments->folder_fd = -1;
    segments->last = &segments->first;
    segments->compressor = compressor_new();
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
    if ((errno = pthread_create(&segments->thread, NULL, run, segments)))
        return fail_errno("cannot start a thread");
    pthread_setname_np(segments->thread, "stallrec-disk");
    segments->running = true;
    return 0;
}

static int earlier_failure(const struct segments *segments)
{
    return segments->error
               ? fail(segments->error, "%s; what was written before is readable", segments->message)
               : 0;
}

int segments_append(struct segments *segments, uint64_t segment, struct buffer *chunk)
{
    struct queued *item = xcalloc(1, sizeof *item);
    item->segment = segment;
    item->chunk = *chunk;
    *chunk = (struct buffer){0};

    pthread_mutex_lock(&segments->lock);
    *segments->last = item;
    segments->last = &item->next;
    segments->backlog += item->chunk.size;
    int err = earlier_failure(segments);
    pthread_mutex_unlock(&segments->lock);
    pthread_cond_signal(&segments->changed);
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

uint64_t segments_total_size(struct segments *segments)
{
    pthread_mutex_lock(&segments->lock);
    uint64_t size = segments->total_size;
    pthread_mutex_unlock(&segments->lock);
    return size;
}

static void stop_thread(struct segments *segments)
{
    pthread_mutex_lock(&segments->lock);
    segments->finishing = true;
    pthread_mutex_unlock(&segments->lock);
    pthread_cond_signal(&segments->changed);
    if (segments->running)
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
    close_if_open(segments->file_fd);
    close_if_open(segments->folder_fd);
    if (segments->made_folder && !segments->total_size)
        rmdir(segments->path);
    compressor_free(segments->compressor);
    buffer_free(&segments->frame);
    free(segments->message);
    free(segments->path);
    free(segments);
}
