-- What the files of this folder read and write.

-- name: recorded_time
SELECT min(ts), max(ts + dur) FROM recordings;

-- name: log_errors
SELECT id, min(max(ifnull(clock_error, 0), ifnull(resolution, 0), 1000000), 5000000000) FROM logs;

-- name: gaps_in_waits
-- Where not every wait is known: the start, negated so as to look back, and the latest end so far.
SELECT recording_id, -ts, max(until) OVER (PARTITION BY recording_id ORDER BY ts)
FROM (SELECT recording_id, ts, ts + ifnull(dur, 0) AS until
      FROM losses
      WHERE source IN ('waits', 'recording', 'keep') AND count > 0 AND ts NOT NULL
      UNION ALL
      SELECT id, 0, 9e18 FROM recordings
      WHERE id NOT IN (SELECT recording_id FROM sources WHERE source = 'waits' AND state <> 'unavailable'))
ORDER BY 1, 2;

-- name: begin
-- The requests that a recorded process made, and what to add to their times for the caller's clock.
-- One that does not lie inside its call, on another host, is put in the middle of it.
CREATE TEMP TABLE calls_in (span_id INTEGER PRIMARY KEY, request_id, client_span_id, shift);
INSERT OR IGNORE INTO calls_in
SELECT span_id, r.id, c.rowid,
       iif(s.recording_id = c.recording_id OR s.ts >= c.ts AND s.ts + reply_after <= c.ts + c.dur, 0,
           c.ts + (c.dur - reply_after) / 2 - s.ts)
FROM (SELECT 1 FROM paired_spans LIMIT 1)
CROSS JOIN request_rows AS r
CROSS JOIN server_spans AS s ON s.rowid = span_id
CROSS JOIN client_spans AS c ON c.rowid = s.client_span_id
WHERE is_call;

-- Filled by rows.c.
CREATE TEMP TABLE parents (span_id, request_id);

-- An unanswered request is in the hang of the thread that read it, or else behind its process's first.
CREATE TEMP TABLE hung_requests (id INTEGER PRIMARY KEY, ts, cause, stall_id, stack_id, is_own);
CREATE TEMP TABLE hung_readers AS
SELECT recording_id, pid, iif(vthread > 0, -vthread, tid) AS reader, ts, hang_id
FROM open_waits
WHERE hang_id NOT NULL;
CREATE INDEX temp.hung_readers_key ON hung_readers (recording_id, pid, reader);
INSERT OR IGNORE INTO hung_requests
SELECT r.id, ifnull(own.ts, iif(began_earlier, r.ts, h.ts)), h.cause, h.stall_id, h.stack_id, own.ts NOT NULL
FROM (SELECT recording_id, pid, min(id) AS id FROM hangs GROUP BY 1, 2) AS first
CROSS JOIN request_rows AS r USING (recording_id, pid)
CROSS JOIN server_spans AS s ON s.rowid = span_id
LEFT JOIN hung_readers AS own
    ON own.recording_id = r.recording_id AND own.pid = r.pid AND undivided
   AND reader = iif(r.vthread > 0, -r.vthread, r.tid)
CROSS JOIN hangs AS h ON h.id = ifnull(own.hang_id, first.id)
WHERE NOT answered AND (own.ts NOT NULL OR NOT undivided);

-- name: hung_request
SELECT ts, cause, stall_id, stack_id, is_own FROM hung_requests WHERE id = :id;

-- name: holds
SELECT cause, ts, end_ts FROM held_spans WHERE span_id = :id;

-- name: last_id
SELECT max(id) FROM request_rows;

-- name: called_request
SELECT request_id, shift FROM calls_in WHERE span_id = :id;

-- name: calls_in
SELECT count(*), max(abs(shift)) FROM calls_in;

-- name: set_parents
-- A call that no path led to belongs to the caller's request that was open meanwhile, if only one was.
CREATE TEMP TABLE callers AS
SELECT recording_id, pid, ts, ts + dur AS end_ts, id
FROM (SELECT 1 FROM calls_in WHERE span_id NOT IN (SELECT span_id FROM parents) LIMIT 1)
CROSS JOIN request_rows;
CREATE INDEX temp.callers_key ON callers (recording_id, pid, ts);

INSERT INTO parents
SELECT span_id,
       (SELECT iif(count(*) = 1, id, NULL)
        FROM (SELECT id, end_ts FROM callers
              WHERE recording_id = c.recording_id AND pid = c.pid AND ts <= c.ts
              ORDER BY ts DESC LIMIT 256)
        WHERE end_ts >= c.ts + c.dur)
FROM calls_in
CROSS JOIN client_spans AS c ON c.rowid = client_span_id
WHERE span_id NOT IN (SELECT span_id FROM parents);

UPDATE request_rows SET parent_id = found.parent
FROM (SELECT c.request_id AS child, p.request_id AS parent FROM parents AS p CROSS JOIN calls_in AS c USING (span_id)) AS found
WHERE id = child;
