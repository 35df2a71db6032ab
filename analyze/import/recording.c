#include "analyze/import/recording.h"

#include <stdio.h>

#include "common/units.h"

#define SQL "analyze/import/import.sql"
#define DELETED NULL /* as the reason of a loss: by --keep, which is no damage */
#define LATEST_TIME (INT64_C(1) << 62)

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    free(recording->host);
    free(recording->kernel);
    idmap_free(&recording->thread_ids);
    idmap_free(&recording->seen);
    idmap_free(&recording->saved_ends);
    free(recording->chunks.items);
    free(recording);
}

int64_t recording_time(const struct recording *recording, int64_t monotonic)
{
    int64_t ts = add_saturating(monotonic, recording->wall_offset);
    return MIN_OF(MAX_OF(ts, 1), LATEST_TIME);
}

bool recording_add_chunk(struct recording *recording, const struct chunk_header *header)
{
    if (idmap_get(&recording->seen, header->sequence))
        return false;
    idmap_set(&recording->seen, header->sequence, 1);
    *ARRAY_PUSH(recording->chunks) =
        (struct chunk_span){header->sequence, recording_time(recording, header->from_ts),
                            recording_time(recording, MAX_OF(header->to_ts, header->from_ts))};
    return true;
}

void recording_add_damage(struct recording *recording, uint64_t bytes)
{
    if (!recording->damaged_bytes)
        recording->damage_ts = recording->chunks.items[recording->chunks.count - 1].to;
    recording->damaged_bytes += bytes;
}

static int by_sequence(const void *left, const void *right)
{
    const struct chunk_span *a = left, *b = right;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static int store_loss(const struct recording *recording, struct db *db, int64_t from, int64_t to,
                      uint64_t chunks, const char *reason)
{
    struct query *query = db_query(db, SQL, "add_loss");
    query_bind_int(query, ":recording", recording->id);
    query_bind_int(query, ":ts", from);
    query_bind_int(query, ":dur", MAX_OF(to - from, 0));
    query_bind_int(query, ":count", (int64_t)MIN_OF(chunks, INT32_MAX));
    query_bind_text(query, ":source", reason ? "recording" : "keep");
    query_bind_text(query, ":reason", reason ? reason : "deleted by --keep");
    query_next(query);
    return query_end(query);
}

/* Returns how many losses it stored, other than those to --keep. */
static int store_losses(const struct recording *recording, struct db *db)
{
    const struct chunk_span *chunks = recording->chunks.items;
    int count = 0, error = 0;
    if (chunks[0].sequence) {
        int64_t start = recording->start_ts ? recording->start_ts : chunks[0].from;
        error = store_loss(recording, db, start, chunks[0].from, chunks[0].sequence,
                           recording->has_keep ? DELETED : "its start is missing");
        count += !recording->has_keep;
    }
    for (size_t i = 1; i < recording->chunks.count && !error; i++) {
        uint64_t missing = chunks[i].sequence - chunks[i - 1].sequence - 1;
        if (!missing)
            continue;
        bool is_deleted = idmap_get(&recording->saved_ends, chunks[i - 1].sequence);
        error = store_loss(recording, db, chunks[i - 1].to, chunks[i].from, missing,
                           is_deleted ? DELETED : "a part in the middle is missing");
        count += !is_deleted;
    }
    if (recording->damaged_bytes && !error) {
        char reason[96];
        snprintf(reason, sizeof reason, "damaged data was skipped (%s)",
                 format_size((int64_t)recording->damaged_bytes).text);
        /* Chunks that the damage took from the start or the middle are counted above. */
        error =
            store_loss(recording, db, recording->damage_ts, recording->damage_ts, !count, reason);
        count++;
    }
    return error ? error : count;
}

int recording_store(struct recording *recording, struct db *db)
{
    struct chunk_span *chunks = recording->chunks.items;
    qsort(chunks, recording->chunks.count, sizeof *chunks, by_sequence);
    int losses = store_losses(recording, db);
    if (losses < 0)
        return losses;
    int64_t from = chunks[0].from, to = chunks[recording->chunks.count - 1].to;

    struct query *query = db_query(db, SQL, "add_recording");
    query_bind_int(query, ":recording", recording->id);
    query_bind_text(query, ":host", recording->host);
    query_bind_text(query, ":kernel", recording->kernel);
    query_bind_int(query, ":ts", from);
    query_bind_int(query, ":dur", MAX_OF(to - from, 0));
    query_bind_int(query, ":complete", recording->ended && !losses);
    query_next(query);
    return query_end(query);
}
