#include "analyze/derive/paths/served.h"

#include "analyze/db/bulk/scan.h"
#include "analyze/db/scans/moments.h"
#include "common/idmap.h"

#define SQL "analyze/derive/paths/paths.sql"

SCANNED_ROW(stored_request, id, ts, dur, slow, span_id, log_id, answered, is_call, streaming);
SCANNED_ROW(stored_span, recording_id, pid, thread_id, vthread, read_after, writer_thread_id,
            writer_vthread, undivided, brief_blocked, brief_runnable, held_dur, held_after);

struct served_reader {
    struct scan *requests, *spans;
    int64_t from, to;    /* of all recordings */
    struct idmap errors; /* by the id of a log */
    struct moments gaps_in_waits;
};

int served_reader_new(struct db *db, struct served_reader **result)
{
    struct served_reader *reader = *result = xcalloc(1, sizeof *reader);
    reader->requests = scan_new(db, "request_rows", stored_request_columns);
    reader->spans = scan_new(db, "server_spans", stored_span_columns);
    struct query *query = db_query(db, SQL, "recorded_time");
    query_next(query);
    reader->from = query_int(query, 0);
    reader->to = query_int(query, 1);
    TRY(query_end(query));
    for (query = db_query(db, SQL, "log_errors"); query_next(query);)
        idmap_set(&reader->errors, (uint64_t)query_int(query, 0), (uint64_t)query_int(query, 1));
    TRY(query_end(query));
    return moments_load(&reader->gaps_in_waits, db_query(db, SQL, "gaps_in_waits"));
}

int served_reader_end(struct served_reader *reader, int error)
{
    if (!reader)
        return error;
    error = first_error(error, scan_end(reader->requests));
    error = first_error(error, scan_end(reader->spans));
    idmap_free(&reader->errors);
    moments_free(&reader->gaps_in_waits);
    free(reader);
    return error;
}

/* The brief waits count only where all of the others are known. */
static bool knows_waits(const struct served_reader *reader, const struct stored_request *row,
                        const struct stored_span *span)
{
    const struct moment *gap =
        moments_next(&reader->gaps_in_waits, span->recording_id, -(row->ts + row->dur));
    return span->undivided && ROW_HAS(span, brief_blocked) && (!gap || gap->value < row->ts);
}

static bool take(struct served_reader *reader, const struct stored_request *row,
                 struct served *request)
{
    if (!row || row->streaming || !clue_time_is_sound(row->ts, row->dur) ||
        row->ts + row->dur < reader->from || row->ts > reader->to)
        return false;
    const struct stored_span *span = row->span_id ? scan_find(reader->spans, row->span_id) : NULL;
    bool is_held = span && span->held_dur > 0 && ROW_HAS(span, held_after);
    int64_t held_after = is_held ? clamped(span->held_after, row->dur) : 0;
    int64_t dur = row->dur - held_after;
    *request = (struct served){
        .id = row->id,
        .ts = row->ts,
        .end = row->ts + dur,
        .held_span = is_held ? row->span_id : 0,
        .held_after = held_after,
        .is_delayed = row->slow,
        .is_unanswered = !row->answered,
        .is_call = row->is_call,
        .error = row->span_id ? 0 : (int64_t)idmap_get(&reader->errors, (uint64_t)row->log_id),
    };
    if (!span || !ROW_HAS(span, read_after))
        return true;
    int64_t process = process_key(span->recording_id, span->pid);
    request->read_ts = row->ts + clamped(span->read_after, dur);
    request->reader = actor_of(process, span->thread_id, span->vthread);
    request->writer = actor_of(process, span->writer_thread_id,
                               row->answered ? span->writer_vthread : span->vthread);
    request->is_undivided = span->undivided;
    request->brief_blocked =
        knows_waits(reader, row, span) ? clamped(span->brief_blocked, dur) : -1;
    request->brief_runnable = clamped(span->brief_runnable, dur);
    return true;
}

bool served_next(struct served_reader *reader, struct served *request)
{
    for (const struct stored_request *row; (row = scan_next(reader->requests));)
        if (take(reader, row, request))
            return true;
    return false;
}

bool served_find(struct served_reader *reader, int64_t id, struct served *request)
{
    return take(reader, scan_find(reader->requests, id), request);
}
