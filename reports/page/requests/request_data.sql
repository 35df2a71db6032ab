-- name: request
-- As `enum column`.
SELECT q.ts, max(q.dur, 0), ifnull(q.client_dur, -1),
       ifnull(iif(s.arrival_seen, s.read_after, NULL), -1), ifnull(s.reply_after, -1),
       q.span_id NOT NULL, ifnull(q.label, q.route), q.port, q.ok = 0, q.ambiguous,
       reader.name || ON_HOST(q.recording_id), q.vthread, writer.name || ON_HOST(q.recording_id),
       s.writer_vthread, (SELECT route_id FROM request_rows WHERE id = :id)
FROM requests AS q
LEFT JOIN server_spans AS s ON s.rowid = q.span_id
LEFT JOIN threads AS reader ON reader.id = q.thread_id
LEFT JOIN threads AS writer ON writer.id = s.writer_thread_id
WHERE q.id = :id;

-- name: parts
SELECT c.cause, c.dur, c.from_ts - r.ts, c.to_ts - r.ts, c.inferred, c.behind, c.count, c.stack_id,
       CASE WHEN via_id IS NULL THEN s.detail
            ELSE ifnull(s.detail || ' · ', '')
                 || coalesce('virtual thread #' || c.vthread,
                             'thread ' || (SELECT name FROM main.threads WHERE id = c.thread_id), 'process ' || c.pid)
                 || (SELECT ', awaited in ' || ifnull(place || ifnull(':' || place_line, ''), w.cause)
                     FROM request_waits AS w LEFT JOIN stack_rows AS k ON k.id = w.stack_id
                     WHERE w.id = c.via_id)
       END
FROM (SELECT * FROM request_roots WHERE request_id = :id AND dur > 0) AS c
CROSS JOIN request_rows AS r ON r.id = :id
LEFT JOIN main.stalls AS s ON s.id = c.stall_id
ORDER BY c.dur DESC, c.from_ts, c.cause, c.stack_id;

-- name: steps
-- The longest first. Those in a row with one cause, thread and method are one, with the stack of its longest.
WITH own AS (
    SELECT p.*, row_number() OVER (ORDER BY seq)
                - row_number() OVER (PARTITION BY cause, thread_id, vthread, via_id, place, inferred, behind ORDER BY seq) AS run,
           place
    FROM request_step_rows AS p
    LEFT JOIN stack_rows AS k ON k.id = stack_id
    WHERE request_id = :id AND dur > 0
), runs AS (
    SELECT *, min(ts) OVER one AS from_ts, max(ts + dur) OVER one AS to_ts, row_number() OVER (one ORDER BY dur DESC, seq) AS rank
    FROM own
    WINDOW one AS (PARTITION BY cause, thread_id, vthread, via_id, place, inferred, behind, run)
)
SELECT cause, from_ts - r.ts, to_ts - r.ts, 'process ' || s.pid || ON_HOST(s.recording_id),
       iif(s.vthread > 0, 'virtual thread #' || s.vthread, (SELECT ifnull(name, 'tid ' || tid) FROM main.threads WHERE id = s.thread_id)),
       s.stack_id, depth, s.inferred, behind
FROM runs AS s
CROSS JOIN request_rows AS r ON r.id = :id
WHERE rank = 1
ORDER BY to_ts - from_ts DESC, seq;

-- name: waits
-- A pool's queue has no thread that waits.
SELECT w.cause, w.ts - r.ts, w.ts + w.dur - r.ts, 'process ' || ifnull(s.pid, w.pid) || ON_HOST(ifnull(s.recording_id, w.recording_id)),
       iif(s.vthread > 0, 'virtual thread #' || s.vthread, (SELECT ifnull(name, 'tid ' || tid) FROM main.threads WHERE id = s.thread_id)),
       w.stack_id, 'process ' || w.pid || ON_HOST(w.recording_id),
       iif(w.vthread > 0, 'virtual thread #' || w.vthread, (SELECT ifnull(name, 'tid ' || tid) FROM main.threads WHERE id = w.thread_id))
FROM request_waits AS w
CROSS JOIN request_rows AS r ON r.id = :id
LEFT JOIN main.stalls AS s ON s.id = w.stall_id
WHERE w.id IN (WITH RECURSIVE way (id) AS (SELECT via_id FROM request_step_rows WHERE request_id = :id
                                            UNION
                                            SELECT via_id FROM way CROSS JOIN request_waits USING (id))
               SELECT id FROM way)
  AND w.dur > 0
ORDER BY w.dur DESC, w.id;
