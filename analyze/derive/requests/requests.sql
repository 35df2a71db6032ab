-- name: drop_overlapping
-- Until requests were seen to overlap, most spans were right. The JVM's own socket serves only jcmd.
CREATE TEMP TABLE overlapping AS
SELECT recording_id << 32 | connection AS key,
       next_connection NOT NULL AND reason = 'overlapping requests' AS keeps_spans
FROM overlaps;

UPDATE server_spans SET inferred = 1
WHERE EXISTS (SELECT 1 FROM overlaps) AND recording_id << 32 | connection IN (SELECT key FROM overlapping);

DELETE FROM server_spans
WHERE ts IS NULL
   OR EXISTS (SELECT 1 FROM overlaps) AND inferred AND recording_id << 32 | connection IN (SELECT key FROM overlapping)
      AND (reply_after IS NULL OR recording_id << 32 | connection IN (SELECT key FROM overlapping WHERE NOT keeps_spans))
   OR port = 0 AND thread_id IN (SELECT id FROM threads WHERE name = 'Attach Listener');

-- name: mark_streams
-- A gRPC method streams or does not, though one of its calls may have had a single message.
UPDATE server_spans SET streaming = 1, open = NULL
WHERE EXISTS (SELECT 1 FROM overlaps) AND protocol = 'grpc'
  AND (recording_id, route) IN (SELECT recording_id, route FROM server_spans WHERE protocol = 'grpc'
                                GROUP BY 1, 2 HAVING total(streaming) >= count(*) / 2.0);

-- name: join_traces
CREATE TEMP TABLE traces_by_span AS SELECT * FROM request_traces;
CREATE INDEX temp.traces_by_span_key ON traces_by_span (ts, connection);
INSERT OR IGNORE INTO span_traces
SELECT s.rowid, printf('%016x%016x', trace_high, trace_low), printf('%016x', parent)
FROM (SELECT 1 FROM request_traces LIMIT 1)
CROSS JOIN server_spans AS s
CROSS JOIN traces_by_span USING (ts, connection, recording_id);

-- name: net_waits
-- This and the next give a struct step. A reader is a virtual thread, negated, or else a thread.
SELECT each_row(:visitor, recording_id << 32 | pid, iif(vthread > 0, -vthread, tid), ts, 1, ts + dur,
                rowid, stack_id)
FROM wait_rows
WHERE EXISTS (SELECT 1 FROM server_spans) AND NOT idle
  AND cause_id IN (SELECT id FROM labels WHERE text = 'net_wait');

-- name: reads
SELECT each_row(:visitor, recording_id << 32 | pid, iif(vthread > 0, -vthread, tid), ts + read_after,
                0, iif(reply_after IS NULL AND protocol = 'other', ts + read_after, ts + dur), ts,
                arrival_seen)
FROM server_spans
WHERE tid NOT NULL;

-- name: begin_idle_reads
-- Filled by idle_reads.c: the waits between requests, and whether the next request ended them.
CREATE TEMP TABLE waits_between (id, stack_id, awaited);

-- name: mark_idle_reads
-- The same call also waits for requests that never come, and in several places inside the JDK.
WITH calls AS MATERIALIZED (
    SELECT stack_id, awaited, ifnull(substr(text, 1, instr(text, place)) || place || ':' || place_line, id) AS call
    FROM (SELECT stack_id, max(awaited) AS awaited FROM waits_between GROUP BY stack_id)
    CROSS JOIN stacks ON id = stack_id
    WHERE complete
)
UPDATE wait_rows SET idle = 1
WHERE rowid IN (SELECT id FROM waits_between
                WHERE awaited OR stack_id IN (SELECT stack_id FROM calls
                                              WHERE call IN (SELECT call FROM calls WHERE awaited)));

-- name: spans
-- As `enum span_column`. routes.h has the key of a route.
SELECT each_row(:visitor, ts, dur + ifnull(held_after, 0), rowid, recording_id, connection,
                (reply_after IS NULL AND open IS NULL AND streaming IS NULL) + 2 * (open NOT NULL)
                + 4 * (client_span_id NOT NULL) + 8 * (streaming NOT NULL) + 16 * (inferred NOT NULL)
                + 32 * ifnull(read_after, 0),
                ROUTE_KEY, held_dur)
FROM server_spans
WHERE left_out IS NULL
  AND NOT (EXISTS (SELECT 1 FROM logged_requests)
           AND rowid IN (SELECT span_id FROM logged_requests WHERE span_id NOT NULL));

-- name: drop_span
DELETE FROM server_spans WHERE rowid = :id;

-- name: forget_log
DELETE FROM logged_requests WHERE log_id IN (SELECT id FROM logs WHERE path = :path);

-- name: drop_log
DELETE FROM logs WHERE path = :path;

-- name: logged_requests
-- The columns of "spans", and then the log's. A row whose span is no longer a request stands alone.
SELECT ifnull(s.ts, l.ts), ifnull(s.dur + ifnull(held_after, 0), client_dur), s.rowid, recording_id, connection,
       2 * (open NOT NULL), ROUTE_KEY, held_dur, client_dur, label_id, log_id, ifnull(ok, -1), ambiguous, status
FROM logged_requests AS l
LEFT JOIN server_spans AS s ON s.rowid = span_id AND left_out IS NULL;

-- name: span_columns
SELECT recording_id, pid, tid, thread_id, cpu, stack_id, vthread, nullif(port, 0), rowid
FROM server_spans WHERE rowid = :id;

-- name: all_span_columns
SELECT recording_id, pid, tid, thread_id, cpu, stack_id, vthread, nullif(port, 0), rowid
FROM server_spans ORDER BY rowid;

-- name: recorded_times
SELECT ts, ts + dur FROM recordings WHERE ts NOT NULL ORDER BY ts;

-- name: long_stalls
SELECT ts, dur FROM stalls
WHERE dur >= 2000000 AND count = 1 AND parent_id IS NULL
  AND (cause IN CAUSES(stops_process) OR ifnull(thread_id, 0) NOT IN (SELECT id FROM threads WHERE internal));

-- name: next_ids
SELECT (SELECT ifnull(max(id), 0) + 1 FROM logs), (SELECT ifnull(max(id), 0) + 1 FROM labels);

-- name: add_log
INSERT INTO logs (id, path, format, count, matched, ambiguous, outside, resolution, clock_offset,
                  clock_error, clock_drift, offset_by, zone, zone_by, stamp, stamp_by, note)
VALUES (:id, :path, :format, :count, :matched, :ambiguous, :outside, :resolution, :offset, :error,
        :drift_ppb / 1000.0, :offset_by, :zone, :zone_by, :stamp, :stamp_by, :note);
