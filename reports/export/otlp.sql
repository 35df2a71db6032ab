-- name: spans
-- As the enum of otlp.c, and then attributes. In a trace of the user's, an agent has made the server's
-- span already, so ours is INTERNAL (1). Else it is SERVER (2), or CLIENT (3) if only a log saw it.
WITH chosen AS MATERIALIZED (
    SELECT r.*, ifnull(recording_id, 0) << 32 | ifnull(pid, 0) AS process,
           digest(printf('%s %d %d %d', (SELECT host FROM recordings WHERE id = recording_id), pid, ts, id)) AS key,
           iif(route GLOB '[A-Z]* /*', instr(route, ' '), NULL) AS blank
    FROM requests AS r
    WHERE slow AND ts > 0 AND IN_FILTER(r)
), parts AS (
    SELECT request_id, 'wait ' || id AS which, via_id, cause, stall_id, stack_id, recording_id, pid,
           thread_id, vthread, inferred, behind, ts, dur, link
    FROM request_waits
    WHERE request_id IN (SELECT id FROM chosen)
    UNION ALL
    SELECT request_id, 'step ' || seq, via_id, cause, stall_id, stack_id, recording_id, pid,
           thread_id, vthread, inferred, behind, ts, dur, link
    FROM request_step_rows
    WHERE request_id IN (SELECT id FROM chosen)
)
SELECT process, ifnull(trace_id, key) AS trace, substr(digest(key), 17), trace_parent,
       coalesce(route, label, 'request'), CASE WHEN trace_id NOT NULL THEN 1 WHEN span_id NOT NULL THEN 2 ELSE 3 END,
       ts, ts + dur, CASE WHEN NOT answered THEN 'unanswered' WHEN ok = 0 THEN 'failed' END, NULL,
       substr(route, 1, blank - 1) AS "http.request.method", substr(route, blank + 1) AS "http.route",
       status AS "http.response.status_code", nullif(port, 0) AS "server.port",
       (SELECT name FROM threads WHERE id = thread_id) AS "thread.name",
       id AS "stallrec.request.id", client_dur AS "stallrec.request.client_ns",
       (SELECT cause FROM request_roots WHERE request_id = r.id GROUP BY cause ORDER BY sum(dur) DESC, cause LIMIT 1)
           AS "stallrec.cause",
       NULL AS "stallrec.detail", NULL AS "stallrec.link", NULL AS "stallrec.host", NULL AS "stallrec.pid",
       nullif(vthread, 0) AS "stallrec.vthread", nullif(inferred, 0) AS "stallrec.inferred?",
       NULL AS "stallrec.behind?"
FROM chosen AS r
UNION ALL
SELECT r.process, ifnull(trace_id, key), substr(digest(key || which), 17),
       substr(digest(key || ifnull('wait ' || via_id, '')), 17),
       cause || ifnull(' in ' || (SELECT place FROM stack_rows WHERE id = p.stack_id), ''), 1,
       p.ts, p.ts + p.dur, NULL, p.stack_id, NULL, NULL, NULL, NULL,
       (SELECT name FROM main.threads WHERE id = p.thread_id), NULL, NULL, cause,
       (SELECT detail FROM main.stalls WHERE id = stall_id), link,
       (SELECT host FROM main.recordings WHERE id = nullif(p.recording_id, r.recording_id)),
       iif(p.recording_id = r.recording_id, nullif(p.pid, r.pid), p.pid),
       nullif(p.vthread, 0), nullif(p.inferred, 0), nullif(behind, 0)
FROM parts AS p
JOIN chosen AS r ON r.id = p.request_id
ORDER BY process, trace, ts;

-- name: stack
SELECT place AS "code.function.name", place_line AS "code.line.number",
       (SELECT group_concat(line, char(10))
        FROM (SELECT char(9) || 'at ' || name || '(' || ifnull(file, kind) || ifnull(':' || line, '') || ')' AS line
              FROM stack_frames WHERE stack_id = :id ORDER BY depth)) AS "code.stacktrace",
       nullif(state, 'whole') AS "stallrec.stack.state"
FROM stack_rows
WHERE id = :id;

-- name: resource
SELECT ifnull(:service, 'unknown_service:java') AS "service.name", :version AS "service.version",
       (SELECT host FROM recordings WHERE id = :id >> 32) AS "host.name",
       nullif(:id & 0xffffffff, 0) AS "process.pid";
