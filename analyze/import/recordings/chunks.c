#include "analyze/import/recordings/chunks.h"

#include "common/background.h"
#include "common/units.h"

enum {
    MAX_RECORDINGS = 1024
};

struct reading {
    struct recordings *recordings;
    int (*visit)(void *context, const struct chunk *chunk);
    void *context;
    struct chunk chunk;      /* the last one */
    struct decoder *decoder; /* which finds the next meanwhile, on another thread */
    struct chunk_header next;
    struct decoder_work work;  /* of all files */
    uint64_t unclaimed_damage; /* bytes, in the current input */
    bool input_has_chunks;
    uint64_t total_bytes;
};

void recordings_free(struct recordings *recordings)
{
    for (struct recording *each = recordings->first, *next; each; each = next) {
        next = each->next;
        recording_free(each);
    }
    idmap_free(&recordings->by_key);
    *recordings = (struct recordings){0};
}

static struct recording *find_recording(struct recordings *recordings,
                                        const struct chunk_header *header)
{
    struct recording *recording = idmap_get_pointer(&recordings->by_key, header->recording);
    if (recording)
        return recording;
    recording = xcalloc(1, sizeof *recording);
    *(recordings->last ? &recordings->last->next : &recordings->first) = recording;
    recordings->last = recording;
    recording->id = (int64_t)recordings->by_key.count + 1;
    recording->key = header->recording;
    recording->wall_offset = header->wall_offset;
    idmap_set_pointer(&recordings->by_key, header->recording, recording);
    return recording;
}

static int find_next(void *context)
{
    struct reading *reading = context;
    return decoder_next_chunk(reading->decoder, &reading->next);
}

/* Returns a failure, or as decoder_next_chunk() for the chunk after it. */
static int visit_chunk(struct reading *reading, const char *path)
{
    const struct chunk_header *header = &reading->next;
    struct chunk *chunk = &reading->chunk;
    struct recording *recording = find_recording(reading->recordings, header);
    if (recording->id > MAX_RECORDINGS)
        return fail(-E2BIG, "cannot read %s: there are more than %s recordings", path,
                    format_count(MAX_RECORDINGS).text);
    chunk->starts_segment =
        recording != chunk->recording || header->segment != chunk->header.segment;
    chunk->recording = recording;
    chunk->header = *header;
    chunk->is_new = recording_add_chunk(recording, header);
    chunk->read_bytes = reading->work.read_bytes;
    chunk->share_read =
        (double)chunk->read_bytes / (double)MAX_OF(reading->total_bytes, chunk->read_bytes);
    reading->input_has_chunks = true;
    decoder_hand_over(reading->decoder, chunk->decoder);
    struct errand next;
    errand_start(&next, true, find_next, reading);
    int error = reading->visit(reading->context, chunk);
    if (error == -E2BIG) /* any other failure is that of an output, which it names */
        error_set("cannot read %s: %s", path, error_message());
    return errand_end(&next, error);
}

/* Damage counts against the recording before it, or at the start of an input, the one after. */
static void claim_damage(struct reading *reading)
{
    if (!reading->unclaimed_damage || !reading->input_has_chunks)
        return;
    recording_add_damage(reading->chunk.recording, reading->unclaimed_damage);
    reading->unclaimed_damage = 0;
}

static int read_file(struct reading *reading, const char *path, FILE *opened)
{
    FILE *file = opened ? opened : fopen(path, "rb");
    if (!file)
        return fail_errno("cannot read %s", path);
    reading->decoder = decoder_new(file, path);
    reading->chunk.decoder = decoder_new(NULL, path);
    decoder_share_work(reading->decoder, &reading->work);
    uint64_t damaged_before = 0;
    int status = find_next(reading);
    for (; status >= 0; status = visit_chunk(reading, path)) {
        uint64_t damaged = decoder_progress(reading->decoder).damaged_bytes;
        reading->unclaimed_damage += damaged - damaged_before;
        damaged_before = damaged;
        claim_damage(reading);
        if (!status)
            break;
    }
    decoder_free(reading->decoder);
    decoder_free(reading->chunk.decoder);
    fclose(file);
    return status;
}

int chunks_read(const struct segments *segments, struct recordings *recordings,
                int (*visit)(void *context, const struct chunk *chunk), void *context)
{
    struct reading reading = {.recordings = recordings, .visit = visit, .context = context};
    const struct segment_file *files = segments->files.items;
    size_t count = segments->files.count;
    for (size_t i = 0; i < count; i++)
        reading.total_bytes += (uint64_t)files[i].status.st_size;
    for (size_t i = 0; i < count; i++) {
        TRY(read_file(&reading, files[i].path, i ? NULL : segments->first_opened));
        if (i + 1 < count && files[i + 1].input == files[i].input)
            continue;
        if (!reading.input_has_chunks)
            return fail(-EINVAL, "%s is not a recording: %s; give the folder that stallrec wrote",
                        files[i].input,
                        reading.unclaimed_damage ? "no part of it can be read as one"
                                                 : "it is empty");
        reading.input_has_chunks = false;
    }
    return 0;
}
