-- name: edges
-- The waits of slow requests, summed by who waited for whom. The cause and the method are those of the longest.
WITH RECURSIVE chosen (id, ts, depth) AS (
    SELECT w.id, r.ts, 0
    FROM request_waits AS w
    CROSS JOIN request_rows AS r ON r.id = w.request_id
    WHERE w.via_id IS NULL AND IS_SLOW AND CHOSEN(r)
    UNION ALL
    SELECT w.id, chosen.ts, depth + 1 FROM chosen JOIN request_waits AS w ON w.via_id = chosen.id WHERE depth < 80
), several AS (SELECT count(DISTINCT PROCESS_KEY) > 1 AS processes FROM threads
), named AS MATERIALIZED (
    SELECT c.ts, w.dur, w.cause, w.stack_id,
           coalesce(iif(s.vthread > 0, 'virtual threads', NULL), (SELECT ifnull(pool, name) FROM main.threads WHERE id = s.thread_id), 'queued requests')
               || iif(processes, ' of process ' || ifnull(s.pid, w.pid), '') AS waiter,
           coalesce(iif(w.vthread > 0, 'virtual threads', NULL), (SELECT ifnull(pool, name) FROM main.threads WHERE id = w.thread_id), 'a thread')
               || iif(processes, ' of process ' || w.pid, '') AS awaited
    FROM chosen AS c
    CROSS JOIN request_waits AS w USING (id)
    CROSS JOIN several
    LEFT JOIN main.stalls AS s ON s.id = w.stall_id
    WHERE w.dur > 0
)
SELECT waiter, awaited, total(dur), count(*), by_column(ts, dur, 1), cause, place, place_line, max(dur)
FROM named
LEFT JOIN stack_rows AS k ON k.id = stack_id
GROUP BY 1, 2
ORDER BY 3 DESC, 1, 2;
