-- Queries of the page. Those that feed a chart give raw rows, which one pass sorts into columns.

-- name: threads
-- The host goes first, since a lane cuts a long name short.
SELECT id, ifnull(nullif(substr(ON_HOST(recording_id), 5), '') || ': ', '')
           || coalesce(pool, name, '(unnamed)')
FROM threads;

-- A row that sums fast faults is dated at the last of them. Any other starts at its `ts`.
-- name: stalls
SELECT thread_id, ts, iif(count > 1, 0, dur), self_dur, cause, longest, unmounted
FROM stalls AS s
WHERE self_dur > 0 AND tid NOT NULL AND IN_FILTER(s);

-- The waits that are no thread's stalls.
-- Sums do not know virtual threads. One whose span began before the filter's gives its share.
-- name: other_waits
SELECT thread_id, ts, to_ts - ts, total_ns * (to_ts - ts + 1.0) / (dur + 1), state
FROM (SELECT pid, thread_id, NULL AS vthread, max(ts, :from) AS ts, min(ts + dur, :to) AS to_ts,
             dur, total_ns, state
      FROM wait_totals
      WHERE total_ns > 0 AND dur >= 0 AND ts + dur >= :from) AS w
WHERE IN_FILTER(w)
UNION ALL
-- In `stalls` a safepoint is the process's. These are the threads that it stopped.
SELECT thread_id, ts, dur, dur, 'safepoint'
FROM wait_rows AS w
WHERE cause_id IN (SELECT id FROM labels WHERE text = 'safepoint') AND NOT idle AND dur > 0
  AND (recording_id, pid) IN (SELECT recording_id, pid FROM safepoints) AND IN_FILTER(w);

-- name: wait_threshold
SELECT threshold
FROM sources
WHERE source = 'waits' AND state <> 'unavailable' AND (pid IS NULL OR pid = ifnull(:pid, pid))
ORDER BY threshold DESC;

-- A safepoint stops every thread, so it passes any filter of threads.
-- name: safepoints
SELECT ts, dur, ifnull(operation, 'Unknown operation') || ON_HOST(recording_id)
FROM safepoints
WHERE ts >= :from AND ts < :to AND dur >= 0 AND pid = ifnull(:pid, pid);

-- name: cpu
SELECT thread_id, ts, period
FROM sample_rows AS s
WHERE event_id IN (SELECT id FROM labels WHERE text = 'cpu') AND IN_FILTER(s);

-- name: totals
SELECT max(longest), count(DISTINCT thread_id)
FROM stalls AS s
WHERE (cause <> 'starved' OR self_dur > 0) AND IN_FILTER(s);

-- name: listed_stalls
-- The waits of the JVM's own threads, such as a compiler's for a CPU, hold up nobody.
SELECT ts, dur, id
FROM stalls AS e
WHERE count = 1 AND parent_id IS NULL AND IN_FILTER(e)
  AND (cause <> 'starved' OR id NOT IN (SELECT stall_id FROM starvations WHERE harmless))
  AND (ifnull(thread_id, 0) NOT IN (SELECT id FROM threads WHERE internal)
       OR cause IN CAUSES(hurts_in_jvm));

-- name: begin_slowest
DROP TABLE IF EXISTS temp.slowest_stalls;
CREATE TEMP TABLE slowest_stalls (id INTEGER PRIMARY KEY);

-- name: add_slowest
INSERT INTO slowest_stalls VALUES (:id);

-- name: gather_slowest
CREATE TEMP TABLE IF NOT EXISTS inside_slowest AS
SELECT parent_id, cause, total(dur) AS ns
FROM stalls
WHERE parent_id NOT NULL AND parent_id IN slowest_stalls
GROUP BY 1, 2;

-- name: slowest
SELECT s.id, s.ts, s.dur, s.cause, s.detail, s.pid, iif(s.unmounted, NULL, s.tid),
       CASE WHEN s.unmounted THEN 'virtual thread #' || s.vthread
            WHEN s.cause = 'safepoint' AND s.tid IS NULL THEN 'all Java threads'
            ELSE t.name END || ON_HOST(s.recording_id),
       s.stack_id, k.place, k.place_line, s.vthread
FROM slowest_stalls
CROSS JOIN stalls AS s USING (id)
LEFT JOIN threads AS t ON t.id = s.thread_id
LEFT JOIN stack_rows AS k ON k.id = s.stack_id
ORDER BY s.dur DESC, s.id;

-- name: one_stall
-- For slowest.js. It ends in the offset from :origin.
SELECT s.dur, s.cause, s.stack_id,
       CASE WHEN s.unmounted THEN 'virtual thread #' || s.vthread
            WHEN s.cause = 'safepoint' AND s.tid IS NULL THEN 'all Java threads'
            ELSE (SELECT name FROM main.threads WHERE id = s.thread_id) END || ON_HOST(s.recording_id),
       s.detail, s.ts - :origin
FROM main.stalls AS s
WHERE id = :id;

-- name: nested
SELECT cause, ns FROM inside_slowest WHERE parent_id = :id ORDER BY cause;

-- name: frames
SELECT f.name, f.kind, f.file, f.line, k.state = 'whole'
FROM stack_rows AS k
JOIN stack_frames AS f ON f.stack_id = k.id
WHERE k.id = :id
ORDER BY f.depth;

-- name: sources
-- The windows of `mounts` are one row, which is partial if any of them is.
SELECT source, max(state), max(reason), max(threshold), count(DISTINCT pid), min(pid)
FROM sources
WHERE pid IS NULL OR ifnull(:pid, 0) IN (0, pid)
GROUP BY source, iif(source = 'mounts' AND state <> 'unavailable', '', state || ifnull(reason, ''))
ORDER BY state = 'unavailable', 1, 2, 3;

-- name: facts
SELECT f.recording_id, f.pid, r.host, f.key, f.value, ON_HOST(f.recording_id)
FROM (SELECT recording_id, pid, key, value FROM facts
      UNION ALL
      SELECT id, NULL, 'kernel', kernel FROM recordings
      WHERE kernel IS NOT NULL AND NOT EXISTS (SELECT 1 FROM facts WHERE value = kernel)) AS f
LEFT JOIN recordings AS r ON r.id = f.recording_id
WHERE f.pid IS NULL OR ifnull(:pid, 0) IN (0, f.pid)
ORDER BY f.recording_id, f.pid, f.key;

-- name: request_start
SELECT ts FROM request_rows WHERE id = :id;

-- name: has_several_recordings
SELECT 1 FROM recordings LIMIT 1 OFFSET 1;

-- name: has_requests
SELECT 1 FROM request_rows AS r WHERE dur NOT NULL AND IS_JUDGED(r);

-- name: expects_requests
SELECT 1 FROM request_rows
UNION ALL
SELECT 1 FROM overlaps
UNION ALL
SELECT 1 FROM sources WHERE source = 'requests' AND state = 'unavailable';

-- name: has_virtual_threads
SELECT 1 FROM mount_rows WHERE pid = ifnull(:pid, pid)
UNION ALL
SELECT 1 FROM wait_rows WHERE pinned_id NOT NULL AND pid = ifnull(:pid, pid);

-- name: names_virtual_thread
SELECT 1 WHERE :vthread NOT NULL;

-- name: has_compactions
SELECT 1 FROM compactions AS c WHERE ts NOT NULL AND IN_FILTER(c);

-- name: has_safepoints
SELECT 1 FROM safepoints WHERE ts >= :from AND ts < :to AND pid = ifnull(:pid, pid)
UNION ALL
SELECT 1 FROM collections WHERE ts >= :from AND ts < :to AND pid = ifnull(:pid, pid)
UNION ALL
SELECT 1 FROM facts
WHERE key = 'jvm.safepoints' AND value <> '0' AND pid = ifnull(:pid, pid)
  AND PROCESS_KEY NOT IN (SELECT PROCESS_KEY FROM safepoints);

-- name: has_locks
SELECT 1 FROM locks AS l WHERE IN_FILTER(l)
UNION ALL
SELECT 1 FROM sources
WHERE source = 'locks' AND state <> 'unavailable' AND pid = ifnull(:pid, pid);

-- name: has_heap
SELECT 1 FROM jvm_readings WHERE heap_committed > 0 AND pid = ifnull(:pid, pid) AND ts >= :from AND ts < :to;

-- name: stack
SELECT place, place_line, state = 'whole', json_array_length(frame_ids)
FROM stack_rows
WHERE id = :id;

-- name: has_followed_waits
SELECT 1 FROM request_waits;

-- name: sides
SELECT by_column(iif(span_id, ts, NULL), dur, 1), by_column(iif(client_dur NOT NULL, ts, NULL), client_dur, 1),
       by_column(iif(span_id AND client_dur NOT NULL, ts, NULL), client_dur - dur, 1)
FROM request_rows AS r
WHERE CHOSEN(r);

-- name: route_times
SELECT each_row(:visitor, route_id, ts, CLIENTS_TIME, IS_SLOW) FROM request_rows AS r WHERE ts NOT NULL AND CHOSEN(r);

-- name: host_sums
SELECT by_column(ts, CLIENTS_TIME, 1), by_column(iif(IS_SLOW, ts, NULL), 0, 1)
FROM request_rows AS r
WHERE recording_id IN (SELECT id FROM recordings WHERE host = :name) AND CHOSEN(r);

-- name: finding_sums
-- `finding_parts` is left by findings.sql.
SELECT by_column(ts, iif(cause = 'starved', dur, self_dur), count)
FROM stalls AS s
WHERE cause = :cause AND IN_FILTER(s) AND :topic_process IN (0, PROCESS_KEY) AND self_dur + (cause = 'starved') > 0
  AND (ifnull(stack_id, 0), ifnull(detail, ''), ifnull(thread_id IN (SELECT id FROM threads WHERE internal), 0))
      IN (SELECT ifnull(stack_id, 0), ifnull(detail, ''), ifnull(is_internal, 0) FROM finding_parts
          WHERE cause = :cause AND topic_by = :topic_by AND subject IS :subject);
