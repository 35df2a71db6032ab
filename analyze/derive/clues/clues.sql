-- What clues.c reads. A process is `recording_id << 32 | pid`.

-- name: prepare_clues
-- A starvation is charged to the main stall of its longest holder, if that was pinned or mostly stalled.
CREATE TEMP TABLE carrier_stalls AS
SELECT id, thread_id, ts, ts + dur AS end_ts, self_dur, cause
FROM stalls
WHERE count = 1 AND (vthread > 0 OR cause IN CAUSES(lacks_cpu)) AND NOT unmounted
LIMIT iif(EXISTS (SELECT 1 FROM starvations), -1, 0);
CREATE INDEX temp.carrier_stalls_key ON carrier_stalls (thread_id, end_ts);

CREATE TEMP TABLE holders_stalls (starvation INTEGER PRIMARY KEY, stall_id INTEGER);
INSERT INTO holders_stalls
WITH by_cause AS (
    SELECT s.id AS starvation, s.dur, c.cause, c.id AS stall_id, max(c.self_dur),
           total(min(min(end_ts, s.ts + s.dur) - max(c.ts, s.ts), c.self_dur)) AS held
    FROM (SELECT stall_id, thread_id, min(rowid) FROM starvation_holders GROUP BY 1) AS h
    CROSS JOIN stalls AS s ON s.id = h.stall_id
    CROSS JOIN carrier_stalls AS c ON c.thread_id = h.thread_id
    WHERE end_ts > s.ts AND c.ts < s.ts + s.dur
      AND end_ts <= ifnull((SELECT min(end_ts) FROM carrier_stalls
                            WHERE thread_id = h.thread_id AND end_ts >= s.ts + s.dur), s.ts + s.dur)
    GROUP BY s.id, c.cause
)
SELECT starvation, stall_id
FROM (SELECT *, max(held), total(held) AS stalled FROM by_cause GROUP BY starvation)
WHERE 2 * stalled >= dur OR cause = 'pinned';

-- Likewise a pause that waited for what other threads wait for too: the file of the JVM's counters, or a CPU.
CREATE TEMP TABLE blamed_pauses AS
SELECT pause, stall_id FROM main_delays WHERE stall_id NOT NULL AND cause <> 'file_io';

-- name: sample_causes
SELECT stack_id, iif(in_fault, 'minor_fault', cause) FROM sample_causes;

-- name: places
SELECT id, frame_ids FROM stack_rows WHERE place NOT NULL;

-- name: stalls
-- As `enum clue_column`.
SELECT ts, recording_id << 32 | pid, thread_id, vthread, self_dur, stack_id, iif(count > 1, 0, dur),
       count, id, cause, detail, unmounted, topic_by,
       iif(cause = 'pinned',
           (SELECT wait_cause FROM stall_details WHERE stall_id = id AND pinned_by <> 'Object.wait'),
           cause) IN ('monitor', 'park', 'net_wait')
FROM stalls
WHERE self_dur > 0 AND (thread_id NOT NULL AND thread_id NOT IN (SELECT id FROM threads WHERE internal)
                        AND id NOT IN (SELECT stall_id FROM holders_of_locks)
                        OR unmounted OR tid IS NULL AND cause IN CAUSES(stops_process)
                                        AND id NOT IN (SELECT pause FROM blamed_pauses))
UNION ALL
SELECT s.ts, s.recording_id << 32 | s.pid, NULL, NULL, s.dur, iif(blamed.cause = 'run_queue', NULL, blamed.stack_id),
       s.dur, 1, blamed.id, blamed.cause, blamed.detail, 0, blamed.topic_by, 0
FROM blamed_pauses
CROSS JOIN stalls AS s ON s.id = pause
CROSS JOIN stalls AS blamed ON blamed.id = stall_id
UNION ALL
SELECT s.ts, s.recording_id << 32 | s.pid, s.thread_id, s.vthread, s.self_dur, blamed.stack_id, s.dur, 1, blamed.id,
       blamed.cause, blamed.detail, 0, blamed.topic_by, 0
FROM holders_of_locks
CROSS JOIN stalls AS s ON s.id = stall_id
CROSS JOIN stalls AS blamed ON blamed.id = holder
WHERE s.self_dur > 0 AND s.thread_id NOT IN (SELECT id FROM threads WHERE internal)
UNION ALL
SELECT s.ts, s.recording_id << 32 | s.pid, NULL, NULL, s.dur, ifnull(blamed.stack_id, s.stack_id),
       s.dur, 1, blamed.id, blamed.cause, blamed.detail, 1, blamed.topic_by, 0
FROM starvations
CROSS JOIN stalls AS s ON s.id = starvations.stall_id
CROSS JOIN stalls AS blamed
    ON blamed.id = ifnull((SELECT stall_id FROM holders_stalls WHERE starvation = s.id), s.id)
WHERE NOT harmless
UNION ALL
SELECT ts, recording_id << 32 | pid, thread_id, vthread, total_ns, stack_id, 0, count, NULL, cause, NULL, 0, 0, 0
FROM brief_io
WHERE count > 1 AND cause IN ('file_io', 'net_wait')
  AND thread_id NOT NULL AND thread_id NOT IN (SELECT id FROM threads WHERE internal);

-- name: sampled_event
SELECT LABEL(cpu);

-- name: internal_threads
SELECT id FROM threads WHERE internal;

-- name: long_services
-- The first few of those columns.
SELECT each_row(:visitor, ts + read_after, recording_id << 32 | pid, thread_id, vthread,
                dur - read_after)
FROM server_spans
WHERE dur - read_after - brief_blocked >= :long_service AND undivided AND thread_id NOT NULL;
