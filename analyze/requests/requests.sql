-- name: drop_overlapping
DELETE FROM server_spans
WHERE ts IS NULL
   OR EXISTS (SELECT 1 FROM overlaps)
      AND (recording_id, connection) IN (SELECT recording_id, connection FROM overlaps);

-- name: mark_idle_reads
-- A reader is a virtual thread, negated, or else a thread.
CREATE TEMP TABLE net_waits AS
SELECT rowid AS id, recording_id, pid, iif(vthread > 0, -vthread, tid) AS reader, ts,
       ts + dur AS end_ts, stack_id
FROM wait_rows
WHERE EXISTS (SELECT 1 FROM server_spans) AND NOT idle
  AND cause_id IN (SELECT id FROM labels WHERE text = 'net_wait');

CREATE TEMP TABLE reads AS
SELECT recording_id, pid, iif(vthread > 0, -vthread, tid) AS reader, ts + read_after AS read_ts,
       ts, ts + dur AS end_ts, arrival_seen
FROM server_spans
WHERE EXISTS (SELECT 1 FROM net_waits)
  AND (recording_id, pid, iif(vthread > 0, -vthread, tid))
      IN (SELECT recording_id, pid, reader FROM net_waits);
CREATE INDEX temp.reads_key ON reads (recording_id, pid, reader, read_ts, end_ts);

-- A wait before the reply to the reader's last request is part of that request, such as a query.
DELETE FROM net_waits AS w
WHERE (SELECT end_ts > w.ts FROM reads
       WHERE recording_id = w.recording_id AND pid = w.pid AND reader = w.reader
         AND read_ts <= w.ts
       ORDER BY read_ts DESC, end_ts DESC);

CREATE TEMP TABLE awaited AS
SELECT id, stack_id
FROM net_waits AS w
WHERE (SELECT w.ts < ts AND w.end_ts >= ts - iif(arrival_seen, 100000, 5000000)
              AND w.end_ts <= read_ts + 100000
       FROM reads
       WHERE recording_id = w.recording_id AND pid = w.pid AND reader = w.reader AND read_ts > w.ts
       ORDER BY read_ts);

-- The same code also waits for requests that never come.
UPDATE wait_rows SET idle = 1
WHERE rowid IN (SELECT id FROM awaited
                UNION ALL
                SELECT id FROM net_waits
                WHERE stack_id IN (SELECT stack_id FROM awaited
                                   JOIN stack_rows AS s ON s.id = stack_id
                                   WHERE state = 'whole'));

-- name: spans
SELECT ts, dur, rowid, recording_id, connection, reply_after IS NULL FROM server_spans;

-- name: drop_span
DELETE FROM server_spans WHERE rowid = :id;

-- name: forget_log
UPDATE request_rows SET log_id = NULL, client_dur = NULL, label_id = NULL, ambiguous = NULL,
       ok = (SELECT iif(reply_after IS NULL, 0, NULL) FROM server_spans WHERE rowid = span_id)
WHERE log_id IN (SELECT id FROM logs WHERE path = :path);

-- name: drop_log
DELETE FROM logs WHERE path = :path;

-- name: earlier_requests
SELECT ts, dur, span_id, client_dur, label_id, log_id, ifnull(ok, -1), ambiguous
FROM request_rows
WHERE span_id NOT NULL OR log_id NOT NULL;

-- name: span_columns
SELECT recording_id, pid, tid, thread_id, cpu, stack_id, vthread, port
FROM server_spans WHERE rowid = ?1;

-- name: recorded_times
SELECT ts, ts + dur FROM recordings WHERE ts NOT NULL ORDER BY ts;

-- name: long_stalls
SELECT ts, dur FROM stalls
WHERE dur >= 2000000 AND count = 1 AND parent_id IS NULL
  AND (cause = 'safepoint' OR ifnull(thread_id, 0) NOT IN (SELECT id FROM threads WHERE internal));

-- name: next_ids
SELECT (SELECT ifnull(max(id), 0) + 1 FROM logs), (SELECT ifnull(max(id), 0) + 1 FROM labels);

-- name: add_log
INSERT INTO logs (id, path, format, count, matched, ambiguous, outside, resolution, clock_offset,
                  clock_error, clock_drift, offset_by, zone, zone_by, stamp, stamp_by, note)
VALUES (:id, :path, :format, :count, :matched, :ambiguous, :outside, :resolution, :offset, :error,
        :drift_ppb / 1000.0, :offset_by, :zone, :zone_by, :stamp, :stamp_by, :note);

-- name: logs
SELECT path, format, count, matched, ambiguous, outside, clock_offset, clock_error, offset_by, zone,
       zone_by, stamp, stamp_by, note, EXISTS (SELECT 1 FROM recordings)
FROM logs ORDER BY id;
