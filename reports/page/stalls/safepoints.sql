-- A safepoint stops every thread, so it passes any filter of threads.

-- name: gather
CREATE TEMP TABLE IF NOT EXISTS shown_pauses AS
SELECT s.id, s.detail, p.*
FROM stalls AS s
CROSS JOIN safepoints AS p USING (recording_id, pid, ts, dur)
WHERE s.cause = 'safepoint' AND s.tid IS NULL
  AND s.ts >= :from AND s.ts < :to AND s.pid = ifnull(:pid, s.pid);

-- name: operations
SELECT detail || ON_HOST(recording_id), count(*), total(dur), max(dur), total(sync_dur), max(sync_dur), by_column(ts, dur, 1)
FROM shown_pauses
GROUP BY 1
ORDER BY 3 DESC, 1;

-- name: collections
SELECT ifnull(name, 'Collection') || ifnull(', ' || reason, '') || ON_HOST(recording_id),
       count(*), total(dur), max(dur), by_column(ts, dur, 1)
FROM collections
WHERE ts >= :from AND ts < :to AND pid = ifnull(:pid, pid)
GROUP BY 1
ORDER BY 3 DESC, 1;

-- name: slowest
SELECT p.id, p.ts, p.dur, p.sync_dur, p.detail || ON_HOST(p.recording_id), p.stack_id, k.place,
       k.place_line,
       (SELECT ifnull(t.name, 'thread ' || a.tid)
        FROM safepoint_threads AS a
        LEFT JOIN threads AS t ON t.id = a.thread_id
        WHERE a.stack_id = p.stack_id AND a.role <> 'late' AND a.recording_id = p.recording_id
          AND a.pid = p.pid AND a.ts <= p.ts
        ORDER BY a.ts DESC),
       ifnull((SELECT name
               FROM threads AS t
               WHERE t.recording_id = p.recording_id AND t.tid = p.last_tid
                 AND ifnull(t.from_ts, p.ts) <= p.ts + p.dur
               ORDER BY t.from_ts DESC), 'thread ' || p.last_tid),
       (SELECT a.stack_id
        FROM safepoint_threads AS a
        WHERE a.role = 'late' AND a.recording_id = p.recording_id AND a.tid = p.last_tid
          AND a.ts BETWEEN p.ts AND p.ts + p.dur
          AND NOT EXISTS (SELECT 1 FROM safepoint_delays WHERE stall_id = p.id AND phase = 'reach' AND tid NOT NULL))
FROM (SELECT * FROM shown_pauses ORDER BY dur DESC, id LIMIT :limit) AS p
LEFT JOIN stack_rows AS k ON k.id = p.stack_id
ORDER BY p.dur DESC, p.id;

-- name: delays
SELECT d.phase = 'reach', d.cause, ifnull(t.name, 'thread ' || d.tid), d.dur, d.stack_id, k.place,
       k.place_line
FROM safepoint_delays AS d
LEFT JOIN threads AS t ON t.id = d.thread_id
LEFT JOIN stack_rows AS k ON k.id = d.stack_id
WHERE d.stall_id = :id
ORDER BY 1 DESC;

-- name: counted
-- Where a JVM could not be probed, the recorder keeps its own counters.
SELECT 'Process ' || pid || ON_HOST(recording_id) || ', over its whole recording',
       max(iif(key = 'jvm.safepoints', CAST(value AS INTEGER), NULL)),
       max(iif(key = 'jvm.safepoint_ns', CAST(value AS INTEGER), NULL)),
       max(iif(key = 'jvm.safepoint_sync_ns', CAST(value AS INTEGER), NULL))
FROM facts
WHERE key GLOB 'jvm.safepoint*' AND pid = ifnull(:pid, pid)
  AND PROCESS_KEY NOT IN (SELECT PROCESS_KEY FROM safepoints)
GROUP BY recording_id, pid
HAVING max(key = 'jvm.safepoints' AND value <> '0')
ORDER BY 3 DESC, 1;
