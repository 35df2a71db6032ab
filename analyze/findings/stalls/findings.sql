-- name: counted
-- The stalls that findings are made of. A starvation is a finding for its whole length, but only
-- `self_ns` adds to the stalled time.
SELECT cause, stack_id, recording_id, pid, detail,
       thread_id IN (SELECT id FROM threads WHERE internal) AS is_internal,
       thread_id NOT NULL AS has_thread, topic_by, id, thread_id,
       self_dur AS self_ns,
       iif(cause = 'starved', dur, self_dur) AS ns, count,
       iif(cause = 'starved', dur, min(longest, self_dur)) AS longest
FROM stalls AS s
WHERE IN_FILTER(s) AND (self_dur > 0 OR parent_id IS NULL OR cause IN CAUSES(is_fault))
  AND (cause <> 'starved' OR id NOT IN (SELECT stall_id FROM starvations WHERE harmless));

-- name: make_parts
-- The sums of one pass over `stalls`; the queries below read only this.
DROP TABLE IF EXISTS temp.finding_parts;
CREATE TEMP TABLE finding_parts (
    cause, stack_id, recording_id, pid, detail, is_internal, has_thread,
    self_ns, ns, count, longest INTEGER, stall_id INTEGER, place, place_line, topic_by, subject
);
CREATE TEMP TABLE IF NOT EXISTS summed_parts (
    cause, stack_id, recording_id, pid, detail, is_internal, has_thread, topic_by, self_ns, ns, count, longest, stall_id
);
-- The stacks whose topic the verdict has amended; see stack_times.h.
DROP TABLE IF EXISTS temp.topic_stacks;
CREATE TEMP TABLE topic_stacks (
    stack_id INTEGER, cause TEXT, subject, method, line, caller, is_apart, hits, PRIMARY KEY (stack_id, cause)
);

-- name: parts
SELECT cause, stack_id, recording_id, pid, detail, is_internal, has_thread, topic_by, self_ns, ns,
       count, longest, id
FROM INNER;

-- name: add_part
INSERT INTO summed_parts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?);

-- name: name_parts
-- No topic is given to what holds up nobody: the waits of the JVM's own threads, and its short pauses
-- for housekeeping; nor to the waits that are part of a pause. The `subject` is as topic_subject() gives it.
INSERT INTO finding_parts
SELECT cause, stack_id, recording_id, pid, detail, is_internal, has_thread, self_ns, ns, count, longest,
       stall_id, place, place_line, iif(is_harmless, NULL, topic_by),
       iif(is_harmless, NULL, CASE topic_by WHEN 0 THEN place WHEN 1 THEN detail END)
FROM (SELECT *, is_internal AND cause NOT IN CAUSES(hurts_in_jvm)
                OR cause = 'native_lock' AND topic_by = 1
                   AND (SELECT p.cause FROM main.stalls AS own CROSS JOIN main.stalls AS p ON p.id = own.parent_id
                        WHERE own.id = part.stall_id) IS 'safepoint'
                OR cause = 'safepoint' AND longest < :long_cleanup
                   AND (SELECT operation FROM stall_details AS d WHERE d.stall_id = part.stall_id) = 'Cleanup'
                AS is_harmless
      FROM summed_parts AS part)
LEFT JOIN stack_rows AS stack ON stack.id = stack_id;

-- name: index_parts
CREATE INDEX temp.finding_parts_key ON finding_parts (cause, topic_by, subject);
DELETE FROM summed_parts;

-- name: total
SELECT total(self_ns) FROM finding_parts;

-- name: goes_by_process
-- Hosts with one process each, none of which calls another, are taken for copies of one service.
SELECT 1 FROM main.threads JOIN main.recordings AS r ON r.id = recording_id
GROUP BY host HAVING count(DISTINCT pid) > 1
UNION ALL
SELECT 1 FROM (SELECT 1 FROM main.recordings LIMIT 1 OFFSET 1) CROSS JOIN main.request_rows WHERE is_call;

-- name: findings
-- Worst first. But compaction hits whichever method touches new memory, and so is split thinly: if
-- it is the largest cause besides plain faults, its worst finding leads those and is in the top ten.
WITH sums AS MATERIALIZED (
    SELECT cause, topic_by, subject, total(count) AS count, total(ns) AS ns, max(longest) AS longest,
           total(self_ns) AS self_ns, total(total(self_ns)) OVER () AS all_ns,
           total(total(self_ns)) OVER (PARTITION BY cause IN CAUSES(is_of_memory)) AS peers_ns,
           iif(:by_process AND topic_by NOT NULL, PROCESS_KEY, 0) AS process
    FROM finding_parts
    GROUP BY 1, 2, 3, process
), others AS (
    SELECT * FROM sums WHERE cause NOT IN CAUSES(is_fault) AND topic_by NOT NULL
), leader AS (
    SELECT cause, subject, process,
           max((SELECT max(ns) FROM others),
               ifnull((SELECT ns FROM sums ORDER BY ns DESC LIMIT 1 OFFSET 9), 0)) AS ranks_as
    FROM others
    WHERE cause = 'compaction'
      AND cause = (SELECT cause FROM others GROUP BY 1 ORDER BY total(ns) DESC, 1)
    ORDER BY ns DESC, subject
    LIMIT 1
)
SELECT s.*
FROM sums AS s
LEFT JOIN leader ON leader.cause = s.cause AND leader.subject IS s.subject AND leader.process = s.process
ORDER BY ifnull(ranks_as, ns) DESC, ranks_as IS NULL, 1, 2 DESC NULLS FIRST, 3, s.process;

-- name: worst
-- Of one finding, the line, detail and stack that have the most time. Of one that spans methods, a
-- method is named only if it has half of the time.
WITH parts AS (
    SELECT * FROM finding_parts
    WHERE cause = :cause AND topic_by = :topic_by AND subject IS :subject AND :topic_process IN (0, PROCESS_KEY)
), named AS (
    SELECT * FROM parts
    WHERE place IS (SELECT place FROM parts GROUP BY 1
                    HAVING 2 * total(ns) >= (SELECT total(ns) FROM parts)
                    ORDER BY total(ns) DESC, 1)
)
SELECT (SELECT place FROM named), (SELECT place_line FROM named GROUP BY 1 ORDER BY total(ns) DESC, 1),
       (SELECT stack_id FROM named GROUP BY 1 ORDER BY total(ns) DESC, 1),
       EXISTS (SELECT 1 FROM parts WHERE place NOT NULL), recording_id, pid,
       (SELECT max(stall_id) FROM parts GROUP BY detail ORDER BY total(ns) DESC, detail)
FROM parts
GROUP BY recording_id, pid
ORDER BY total(ns) DESC, 5, 6
LIMIT 1;

-- name: detail
-- As `struct stall_detail`.
SELECT detail, iif(call IS NULL, detail, substr(detail, 1, instr(detail, ': ') - 1)), operation, reason,
       wait_cause, pinned_by, call, subject, pinned > 0, hogged > 0, unmounted
FROM main.stalls
LEFT JOIN stall_details AS d ON d.stall_id = id
LEFT JOIN starvations AS v ON v.stall_id = id
WHERE id = :id;

-- name: peer
-- As `struct peer`. That of a traced call is with the wait inside it, whose row follows closely. Its
-- I/O counts as throttled if a quarter of the time waited for that file or device was.
SELECT peer, port, path, device,
       cause IN ('file_io', 'pinned') AND port IS NULL
       AND (SELECT 4 * total(dur * io_throttled) >= max(total(dur), 1)
            FROM stall_details AS other
            CROSS JOIN main.stalls AS s ON s.id = other.stall_id
            WHERE other.path IS d.path AND other.device IS d.device AND other.peer IS d.peer
              AND s.recording_id = own.recording_id AND s.ts >= :from AND s.ts < :to)
FROM stall_details AS d
CROSS JOIN main.stalls AS own ON own.id = d.stall_id
WHERE d.stall_id BETWEEN :id AND :id + 32 AND :id IN (own.id, own.parent_id)
  AND coalesce(peer, device, io_throttled) NOT NULL
ORDER BY dur DESC
LIMIT 1;

-- name: port
SELECT port, 'port ' || port
FROM (SELECT port FROM main.client_spans WHERE rowid = :span
      UNION ALL
      SELECT port FROM main.stalls AS s
      CROSS JOIN main.client_spans AS c USING (recording_id, pid, vthread)
      WHERE s.id = :id AND s.ts BETWEEN c.ts AND c.ts + c.dur)
WHERE port NOT NULL;

-- name: make_threads
-- Threads would multiply the parts, so those of the findings have a pass of their own.
DROP TABLE IF EXISTS temp.found_parts;
DROP TABLE IF EXISTS temp.finding_threads;
CREATE TEMP TABLE found_parts AS SELECT 0 AS finding, * FROM finding_parts LIMIT 0;
CREATE INDEX temp.found_parts_key
    ON found_parts (stack_id, cause, detail, recording_id, pid, is_internal, finding);
CREATE TEMP TABLE finding_threads (finding, thread_id, ns);

-- name: add_found
INSERT INTO found_parts
SELECT :id, * FROM finding_parts
WHERE cause = :cause AND topic_by = :topic_by AND subject IS :subject AND has_thread
  AND :topic_process IN (0, PROCESS_KEY);

-- name: threads
SELECT finding, thread_id, s.ns
FROM (SELECT 1 FROM found_parts LIMIT 1)
CROSS JOIN INNER AS s
CROSS JOIN found_parts AS p
WHERE p.stack_id IS +s.stack_id AND p.cause = +s.cause AND p.detail IS +s.detail
  AND p.recording_id IS +s.recording_id AND p.pid IS +s.pid AND p.is_internal = s.is_internal;

-- name: add_thread
INSERT INTO finding_threads VALUES (?, ?, ?);

-- name: pools
SELECT iif(count(*) = 1, min(name), ifnull(pool, '')), count(*)
FROM finding_threads
JOIN threads ON threads.id = thread_id
WHERE finding = :id AND name NOT NULL
GROUP BY pool
ORDER BY total(ns) DESC, pool;

-- name: holders
-- Of a finding of starvation, the virtual threads that held carriers for longest.
SELECT h.vthread
FROM starvations
CROSS JOIN stalls AS s ON s.id = starvations.stall_id
CROSS JOIN starvation_holders AS h ON h.stall_id = s.id
WHERE NOT harmless AND h.vthread > 0 AND IN_FILTER(s) AND :topic_process IN (0, PROCESS_KEY)
  AND (SELECT place FROM stack_rows WHERE id = s.stack_id) IS :method
GROUP BY h.vthread
ORDER BY total(h.dur) DESC, 1;

-- name: delays
-- What the safepoints of one topic waited for.
SELECT d.*
FROM safepoint_delays AS d
CROSS JOIN stalls AS s ON s.id = d.stall_id
WHERE IN_FILTER(s) AND :topic_process IN (0, PROCESS_KEY)
  AND (ifnull(s.stack_id, 0), s.detail) IN (
      SELECT ifnull(stack_id, 0), detail FROM finding_parts
      WHERE cause = :cause AND topic_by = :topic_by AND subject IS :subject);

-- name: delay_sums
-- As `struct pause_delay`, and then the longest wait, whose line and thread those are.
SELECT phase = 'reach', d.cause, ifnull(t.name, 'tid ' || d.tid), k.place, k.place_line, k.id, count(*),
       total(d.dur), total(d.tid IS NULL), max(iif(d.tid IS NULL, 0, d.dur))
FROM INNER AS d
LEFT JOIN stack_rows AS k ON k.id = d.stack_id AND phase = 'reach'
LEFT JOIN threads AS t ON t.id = d.thread_id
GROUP BY 1, 2, 4
ORDER BY 8 DESC, 1, 2, 4;

-- name: most_delayed
SELECT stall_id FROM INNER ORDER BY dur DESC, stall_id LIMIT 1;

-- name: stuck
SELECT count(*)
FROM open_waits AS o
CROSS JOIN stalls AS s ON s.id = o.stall_id
WHERE o.dur >= STUCK_TIME AND s.cause = :cause AND IN_FILTER(s)
  AND :topic_process IN (0, s.recording_id << 32 | s.pid)
  AND topic_by = :topic_by AND CASE topic_by WHEN 0 THEN TOPIC_SUBJECT(s) WHEN 1 THEN detail END IS :subject;

-- name: range
SELECT from_line, to_line FROM stack_frames WHERE stack_id = :id AND name = :method ORDER BY depth;

-- name: callers
SELECT name, line FROM stack_frames
WHERE stack_id = :stack AND owner = 'application'
  AND depth > (SELECT min(depth) FROM stack_frames WHERE stack_id = :stack AND name = :method)
ORDER BY depth;

-- name: hosts
SELECT host, total(ns) / total(total(ns)) OVER ()
FROM finding_parts
JOIN recordings AS r ON r.id = recording_id
WHERE cause = :cause AND topic_by = :topic_by AND subject IS :subject AND :topic_process IN (0, PROCESS_KEY)
GROUP BY host
ORDER BY total(ns) DESC, 1;

-- name: host
SELECT host FROM recordings WHERE id = :id;
