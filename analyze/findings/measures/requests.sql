-- CHOSEN(r) is IS_JUDGED(r), and the label, port and side of `struct request_options`. A call can still
-- be asked for by its id, as :only.

-- name: durations
-- As `enum duration_column`.
SELECT each_row(:visitor, dur, span_id NOT NULL, client_dur NOT NULL, client_dur, ifnull(ok, -1), answered, route_id,
                tcp_dur)
FROM request_rows AS r
WHERE CHOSEN(r);

-- name: routes
SELECT id, name, judged_as FROM routes WHERE id > 0 ORDER BY id LIMIT 100000;

-- name: begin_norms
DROP TABLE IF EXISTS temp.route_norms;
CREATE TEMP TABLE route_norms (id INTEGER PRIMARY KEY, slow_from INTEGER);
CREATE TEMP TABLE IF NOT EXISTS overflows AS
SELECT ts, ts + dur AS end_ts FROM tcp_delays WHERE cause = 'listen_overflow';

-- name: add_norm
INSERT INTO route_norms VALUES (:id, :slow_from);

-- name: has_looks
SELECT 1 FROM looks;

-- name: unseen
-- As `struct unseen_requests`, after whether there is a log, which has the requests that the server's sockets
-- do not show. Not every recording follows Unix sockets.
SELECT EXISTS (SELECT 1 FROM logs),
       (SELECT 1 FROM facts WHERE key = 'process.unix_listeners' AND pid = ifnull(:pid, pid)
          AND NOT EXISTS (SELECT 1 FROM logs) AND NOT EXISTS (SELECT 1 FROM server_spans WHERE port = 0)),
       (SELECT reason FROM sources WHERE source = 'requests' AND state = 'unavailable'
          AND NOT EXISTS (SELECT 1 FROM logs)),
       (SELECT count(*) FROM server_spans AS s WHERE left_out = 'push' AND reply_after NOT NULL AND IN_FILTER(s)),
       (SELECT count(*) FROM (SELECT 1 FROM overlaps LIMIT 1) CROSS JOIN request_rows AS r WHERE streaming AND IN_FILTER(r)),
       (SELECT count(*) FROM (SELECT 1 FROM transfers LIMIT 1) CROSS JOIN server_spans AS s
        WHERE inferred AND left_out IS NULL AND IN_FILTER(s) AND NOT EXISTS (SELECT 1 FROM logs)),
       (SELECT count(*) FROM (SELECT 1 FROM routes WHERE basis = 'pool' LIMIT 1) CROSS JOIN request_rows AS r
        WHERE route_id IN (SELECT id FROM routes WHERE basis = 'pool') AND IN_FILTER(r));

-- name: moments
SELECT ts, CLIENTS_TIME, id, ok = 0, IS_SLOW FROM request_rows AS r WHERE CHOSEN(r);

-- name: by_label
SELECT label_id, iif(:client, client_dur, dur), ok = 0, ts FROM request_rows AS r WHERE CHOSEN(r);

-- name: by_route
SELECT route_id, iif(:client, client_dur, dur), ok = 0, ts FROM request_rows AS r WHERE CHOSEN(r);

-- name: by_port
SELECT port, iif(:client, client_dur, dur), ok = 0, ts FROM request_rows AS r WHERE CHOSEN(r);

-- name: by_host
SELECT recording_id, iif(:client, client_dur, dur), ok = 0, ts FROM request_rows AS r WHERE CHOSEN(r);

-- name: as_one
SELECT 0, iif(:client, client_dur, dur), ok = 0, ts FROM request_rows AS r WHERE CHOSEN(r);

-- name: slowest
-- As `enum request_column`. The limit keeps no normal one under :least, so those need not be sorted.
SELECT q.id, q.ts, q.source, q.dur, iif(q.span_id IS NULL, NULL, q.dur), q.client_dur,
       q.outside_dur, iif(s.arrival_seen, s.read_after, NULL), q.port, q.label, q.ok,
       is_slow, q.pid, q.tid, reader.name, q.vthread, writer.name, s.writer_vthread,
       q.ambiguous, nullif(substr(ON_HOST(q.recording_id), 5), ''), q.answered, q.parent_id,
       q.route, q.protocol, q.inferred, q.trace_id
FROM (SELECT id, CLIENTS_TIME AS time, IS_SLOW AS is_slow FROM request_rows AS r
      WHERE ifnull(id = :only, CLIENTS_TIME >= :least OR is_slow) AND CHOSEN(r)
      ORDER BY is_slow DESC, time DESC, id
      LIMIT :limit) AS slowest
CROSS JOIN requests AS q ON q.id = slowest.id
LEFT JOIN server_spans AS s ON s.rowid = q.span_id
LEFT JOIN threads AS reader ON reader.id = q.thread_id
LEFT JOIN threads AS writer ON writer.id = s.writer_thread_id
ORDER BY is_slow DESC, slowest.time DESC, q.id;

-- name: one
SELECT ifnull(label, iif(route GLOB 'port [0-9]*[0-9]', NULL, route)), port, dur, ok = 0, source = 'both' FROM requests WHERE id = :id;

-- name: kinds
SELECT EXISTS (SELECT 1 FROM request_rows WHERE span_id NOT NULL),
       EXISTS (SELECT 1 FROM request_rows WHERE log_id NOT NULL);

-- name: logs
SELECT path, format, count, matched, outside, resolution AS resolution_ns,
       clock_offset AS clock_offset_ns, clock_error AS clock_error_ns, offset_by, zone AS zone_s,
       zone_by, stamp, stamp_by, note, ambiguous, clock_drift AS clock_drift_ppm
FROM logs
ORDER BY id;

-- name: parts
-- One request's time, as `enum column` of request_parts.c. A line, detail and ids are those of the longest row,
-- and so is the method of a lack of CPU.
SELECT ifnull(c.cause, 'unexplained'), k.place, k.place_line, s.detail, total(c.dur), total(c.count),
       inferred, behind, c.stall_id, c.stack_id, max(c.dur), 0
FROM request_roots AS c
LEFT JOIN stack_rows AS k ON k.id = c.stack_id
LEFT JOIN main.stalls AS s ON s.id = c.stall_id
WHERE request_id = :id
GROUP BY 1, iif(c.cause IN CAUSES(lacks_cpu), NULL, k.place), inferred, behind
UNION ALL
SELECT OUTSIDE_CAUSE, NULL, NULL, NULL, outside_dur, 0, 0, 0, NULL, NULL, outside_dur, 1
FROM requests AS r
WHERE id = :id AND outside_dur > 0
ORDER BY 5 DESC, 12, 1, 2, 7, 8;

-- name: overlaps
-- Those whose requests could not be followed.
SELECT port, ifnull(reason, 'overlapping requests') AS reason, count(*) AS connections
FROM overlaps
WHERE ts < :to AND pid = ifnull(:pid, pid)
  AND (next_connection IS NULL
       OR port IN (SELECT port FROM transfers WHERE written EXCEPT SELECT port FROM server_spans WHERE inferred))
GROUP BY 1, 2
ORDER BY 3 DESC, 1, 2
LIMIT 20;

-- name: path
-- As `enum step_column` of path_table.c. Steps that follow each other and differ only in their stack are one,
-- with the line, detail and ids of the longest.
WITH steps AS (
    SELECT p.*, k.place, k.place_line,
           seq - row_number() OVER (PARTITION BY p.recording_id, p.pid, thread_id, vthread, depth, link, cause,
                                                 place, via_id, inferred, behind ORDER BY seq) AS run
    FROM request_path AS p
    LEFT JOIN stack_rows AS k ON k.id = stack_id
    WHERE request_id = :id
), runs AS (
    SELECT *, min(ts) OVER run AS first_ts, sum(dur) OVER run AS whole,
           row_number() OVER (run ORDER BY dur DESC, seq) AS rank
    FROM steps
    WINDOW run AS (PARTITION BY run, recording_id, pid, thread_id, vthread, depth, link, cause, place, via_id,
                                inferred, behind)
)
SELECT first_ts, whole, depth, p.link, nullif(substr(ON_HOST(p.recording_id), 5), ''), p.pid, p.tid,
       (SELECT name FROM main.threads WHERE id = p.thread_id), p.vthread, p.cause, p.place, p.place_line,
       (SELECT detail FROM main.stalls WHERE id = p.stall_id), p.inferred, p.behind, p.stall_id, p.stack_id,
       w.cause, k.place, k.place_line
FROM runs AS p
LEFT JOIN request_waits AS w ON w.id = p.via_id
LEFT JOIN stack_rows AS k ON k.id = w.stack_id
WHERE rank = 1
ORDER BY seq;
