-- CHOSEN(r) is as in requests.sql.

-- name: rows
-- As `enum column`. Normal requests under :whole_from serve only as a baseline, so one in :stride will do.
SELECT r.id, r.ts, CLIENTS_TIME, span_id IS NULL, cause, c.dur, stall_id, c.stack_id, inferred, behind,
       count, weight,
       iif(span_id IS NULL AND IS_SLOW,
           (SELECT max(ifnull(clock_error, 0), ifnull(resolution, 0)) FROM logs WHERE id = log_id), 0),
       r.dur, answered, c.recording_id << 32 | c.pid, c.thread_id, via_id, client_span_id, route_id, tcp_dur,
       OUTSIDE_CAUSE
FROM request_rows AS r
LEFT JOIN request_root_rows AS c ON c.request_id = r.id
WHERE (CLIENTS_TIME >= :whole_from OR IS_SLOW
       OR (r.id % 2147483647 * 2654435761 >> 16) % :stride = 0)
  AND CHOSEN(r)
ORDER BY r.id;

-- name: place
-- As `enum place_column`: what a stack is called in the topics of :cause.
SELECT ifnull(t.method, place), iif(t.method IS NULL, place_line, t.line), ifnull(subject, place), caller, is_apart
FROM stack_rows
LEFT JOIN topic_stacks AS t ON t.stack_id = id AND cause = :cause
WHERE id = :id;

-- name: operation
-- What the stalls of :cause with a stack have in common, if their topic goes by that.
SELECT subject FROM finding_parts WHERE cause = :cause AND topic_by = 1 AND stack_id = :id;

-- name: caller
-- That of a finding's stack, its line, and how many others with the same topic delayed requests.
SELECT caller,
       (SELECT line FROM stack_frames AS f
        WHERE f.stack_id = :id AND name = t.caller
          AND depth > (SELECT min(depth) FROM stack_frames AS m WHERE m.stack_id = :id AND m.name = t.method)
        ORDER BY depth),
       (SELECT count(DISTINCT caller) FROM topic_stacks
        WHERE cause = :cause AND subject = t.subject AND hits AND caller <> t.caller)
FROM topic_stacks AS t
WHERE stack_id = :id AND cause = :cause AND caller <> method;

-- name: stall
SELECT detail, topic_by, recording_id, pid, iif(cause = 'starved', dur, self_dur), count,
       iif(cause = 'starved', dur, min(longest, self_dur))
FROM main.stalls
WHERE id = :id;

-- name: pool
SELECT ifnull(pool, 'tid ' || tid) FROM main.threads WHERE id = :id;

-- name: called
-- The Java method that a stack's `place` called, such as Thread.sleep.
SELECT name FROM stack_frames
WHERE stack_id = :id AND kind NOT IN ('native', 'kernel')
  AND depth = (SELECT min(depth) - 1 FROM stack_frames WHERE stack_id = :id AND name = :method);

-- name: make_running
DROP TABLE IF EXISTS temp.running;
CREATE TEMP TABLE running (stack_id, recording_id, pid, count, ns, place, cause);

-- name: samples
SELECT stack_id, recording_id, pid, 1, period
FROM sample_rows AS s
WHERE event_id IN (SELECT id FROM labels WHERE text = 'cpu') AND IN_FILTER(s)
  AND thread_id NOT IN (SELECT id FROM threads WHERE internal);

-- name: add_running
INSERT INTO running SELECT ?1, ?2, ?3, ?4, ?5, place, SAMPLE_CAUSE
FROM (SELECT id AS stack_id, place FROM stack_rows WHERE id = ?1 AND place NOT NULL) AS s;

-- name: stall_totals
SELECT total(count), total(ns), max(longest), total(self_ns)
FROM (SELECT count, ns, longest, self_ns FROM finding_parts
      WHERE cause = :cause AND topic_by = :topic_by AND subject IS :subject AND :topic_process IN (0, PROCESS_KEY)
      UNION ALL
      SELECT count, total_ns, max_ns, 0 FROM brief_io AS b
      WHERE :cause IN ('file_io', 'net_wait') AND cause = :cause AND IN_FILTER(b)
        AND :topic_process IN (0, PROCESS_KEY) AND TOPIC_SUBJECT(b) IS :subject);

-- name: running_totals
SELECT total(count), total(ns), 0, 0, recording_id, pid, max(ns)
FROM running
WHERE cause = :cause AND (place = :subject OR :topic_by) AND :topic_process IN (0, PROCESS_KEY);

-- name: heavy
-- Methods with at least :least of stalls or of CPU time, heaviest first.
SELECT cause, min(stack_id), total(ns), iif(:by_process, PROCESS_KEY, 0)
FROM finding_parts
WHERE topic_by = 0 AND subject <> '' AND cause <> 'safepoint'
GROUP BY cause, subject, 4
HAVING total(ns) >= :least
UNION ALL
SELECT 'on_cpu', min(stack_id), total(ns), iif(:by_process, PROCESS_KEY, 0)
FROM running
WHERE cause = 'on_cpu'
GROUP BY place, 4
HAVING total(ns) >= :least
ORDER BY 3 DESC, 1, 2;

-- name: on_paths
-- The methods that any request waited in on its way to a root, or that it waited for; and whether
-- one is more than a root that never had a :part of a request.
SELECT TOPIC_SUBJECT(step) AS subject, max(matters)
FROM (SELECT cause, stack_id, 1 AS matters FROM request_waits
      UNION
      SELECT cause, stack_id, total(dur) * :part >= (SELECT dur FROM requests WHERE id = request_id)
      FROM (SELECT 1 FROM request_waits LIMIT 1) CROSS JOIN request_root_rows
      WHERE via_id NOT NULL
      GROUP BY request_id, cause, stack_id) AS step
WHERE subject NOT NULL
GROUP BY subject;

-- name: survey
WITH internal AS (SELECT id FROM threads WHERE internal)
SELECT cause, stack_id, ts, iif(count > 1, 0, dur), self_dur, PROCESS_KEY
FROM stalls
WHERE self_dur > 0 AND cause NOT IN CAUSES(stops_process) AND cause <> 'starved'
  AND ifnull(thread_id, 0) NOT IN internal
  AND ts BETWEEN 0 AND :last AND dur BETWEEN 0 AND 1e15 AND ts + dur >= :first
  AND pid = ifnull(:pid, pid)
UNION ALL
SELECT SAMPLE_CAUSE, stack_id, ts, 0, period, PROCESS_KEY
FROM sample_rows AS s
WHERE event_id IN (SELECT id FROM labels WHERE text = 'cpu') AND thread_id NOT IN internal
  AND ts BETWEEN :first AND :last AND period > 0 AND pid = ifnull(:pid, pid);

-- name: sources_off
-- Of those that can explain a request.
SELECT column1 FROM (VALUES ('waits'), ('cpu'), ('faults'), ('jvm'))
WHERE column1 NOT IN (SELECT source FROM sources WHERE state <> 'unavailable');

-- name: answered
SELECT each_row(:visitor, id, CLIENTS_TIME, route_id) FROM request_rows AS r
WHERE CLIENTS_TIME BETWEEN :least AND :most AND answered AND CHOSEN(r);

-- name: typical
-- As `enum column` of typical.c: the mean parts of the requests in the list :ids.
WITH chosen AS MATERIALIZED (
    SELECT id, dur, CLIENTS_TIME AS time FROM request_rows AS r
    WHERE id IN (SELECT value FROM json_each('[' || :ids || ']'))
), parts AS (
    SELECT ifnull(c.cause, 'unexplained') AS cause, c.stack_id, ifnull(c.dur, r.dur) AS dur
    FROM chosen AS r
    LEFT JOIN request_root_rows AS c ON c.request_id = r.id
    UNION ALL
    SELECT 'outside', NULL, time - dur FROM chosen WHERE time > dur
)
SELECT cause, iif(cause IN CAUSES(is_running) OR cause IN CAUSES(lacks_cpu), NULL, place) AS method, place_line,
       stack_id, total(dur) / (SELECT count(*) FROM chosen) AS mean, (SELECT avg(time) FROM chosen),
       max(dur)
FROM parts
LEFT JOIN stack_rows AS k ON k.id = stack_id
GROUP BY 1, 2
ORDER BY mean DESC, 1, 2
LIMIT 10;
