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
-- A struct step of idle_reads.c.
SELECT each_row(:visitor, PROCESS_KEY, iif(vthread > 0, -vthread, tid), ts, ts + dur, rowid, stack_id)
FROM wait_rows
WHERE EXISTS (SELECT 1 FROM server_spans) AND NOT idle
  AND cause_id IN (SELECT id FROM labels WHERE text = 'net_wait');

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

-- name: drop_span
DELETE FROM server_spans WHERE rowid = :id;

-- name: forget_log
DELETE FROM logged_requests WHERE log_id IN (SELECT id FROM logs WHERE path = :path);

-- name: drop_log
DELETE FROM logs WHERE path = :path;

-- name: logged_requests
-- As `enum logged_column`.
SELECT span_id, ts, client_dur, label_id, log_id, ifnull(ok, -1), ambiguous, status FROM logged_requests;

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
