-- What attribution reads. Times from an untrusted recording that could overflow are left out, and
-- their requests stay unexplained. A process is `recording_id << 32 | pid`.

-- name: begin
DELETE FROM request_cause_rows;

CREATE TEMP VIEW sound_requests AS
SELECT r.*,
       iif(span_id IS NULL,
           (SELECT min(max(ifnull(clock_error, 0), resolution, 1000000), 5000000000)
            FROM logs WHERE id = log_id), 0) AS error
FROM request_rows AS r
WHERE dur BETWEEN 0 AND 1e15
  AND ts + dur >= (SELECT min(ts) FROM recordings)
  AND ts BETWEEN 1 AND (SELECT min(max(ts + dur), 4e18) FROM recordings);

-- Where every wait is known.
CREATE TEMP TABLE gaps_in_waits AS
SELECT recording_id, ts, max(ts + ifnull(dur, 0)) OVER (PARTITION BY recording_id ORDER BY ts) AS until
FROM losses
WHERE source IN ('waits', 'recording', 'keep') AND count > 0 AND ts NOT NULL
UNION ALL
SELECT id, 0, 9e18 FROM recordings
WHERE id NOT IN (SELECT recording_id FROM sources WHERE source = 'waits' AND state <> 'unavailable');
CREATE INDEX temp.gaps_in_waits_key ON gaps_in_waits (recording_id, ts);

-- A starvation is charged to the main stall of its longest holder, if that was pinned or mostly stalled.
CREATE TEMP TABLE carrier_stalls AS
SELECT id, thread_id, ts, ts + dur AS end_ts, self_dur, cause
FROM stalls
WHERE EXISTS (SELECT 1 FROM starvations) AND count = 1 AND vthread > 0 AND NOT unmounted;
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

-- A fault costs more than the part that is timed: the way into the kernel and back.
CREATE TEMP TABLE faulting_stacks (id INTEGER PRIMARY KEY);
INSERT INTO faulting_stacks
SELECT id FROM stack_rows AS s
WHERE EXISTS (SELECT 1 FROM request_rows) AND EXISTS (SELECT 1 FROM fault_rows)
  AND id IN (SELECT stack_id FROM sample_rows)
  AND EXISTS (SELECT 1 FROM json_each(s.frame_ids)
              WHERE value IN (SELECT id FROM frames
                              WHERE kind = 'kernel' AND name IN ('asm_exc_page_fault', 'el0_da')));

-- name: end
DROP VIEW sound_requests;
DROP TABLE gaps_in_waits;
DROP TABLE faulting_stacks;
DROP TABLE carrier_stalls;
DROP TABLE holders_stalls;
DROP TABLE IF EXISTS temp.clues;

-- name: median
-- Of a sample, which is close enough to tell the long from the ordinary.
WITH sample AS MATERIALIZED (
    SELECT dur FROM sound_requests
    WHERE id * 7919 % (SELECT max(id) / 100000 + 1 FROM request_rows) = 0
)
SELECT dur FROM sample ORDER BY dur LIMIT 1 OFFSET (SELECT count(*) - 1 FROM sample) / 2;

-- name: places
SELECT id, place FROM stack_rows WHERE place NOT NULL;

-- name: gather_clues
-- The numbers are those of enum clue_kind.
CREATE TEMP TABLE clues AS
WITH internal AS (SELECT id FROM threads WHERE internal)
SELECT * FROM (
    SELECT ts, iif(count > 1, 0, dur) AS dur, count > 1 AS kind, recording_id << 32 | pid AS process,
           thread_id, vthread, self_dur AS amount, count, id, stack_id,
           cause, detail, unmounted
    FROM stalls
    WHERE self_dur > 0 AND (thread_id NOT NULL AND thread_id NOT IN internal OR unmounted
                            OR tid IS NULL AND cause = 'safepoint')
    UNION ALL
    SELECT s.ts, s.dur, 0, s.recording_id << 32 | s.pid, NULL, NULL, s.dur, 1, blamed.id,
           ifnull(blamed.stack_id, s.stack_id), blamed.cause, blamed.detail, 1
    FROM starvations
    CROSS JOIN stalls AS s ON s.id = starvations.stall_id
    CROSS JOIN stalls AS blamed
        ON blamed.id = ifnull((SELECT stall_id FROM holders_stalls WHERE starvation = s.id), s.id)
    WHERE NOT harmless
    UNION ALL
    SELECT ts, 0, 2, recording_id << 32 | pid, thread_id, vthread, period, 1, NULL, stack_id,
           iif(stack_id IN faulting_stacks, 'minor_fault', 'on_cpu'), NULL, 0
    FROM sample_rows
    WHERE event_id IN (SELECT id FROM labels WHERE text = 'cpu') AND period > 0
      AND thread_id NOT NULL AND thread_id NOT IN internal
    UNION ALL
    SELECT ts, dur, 3, recording_id << 32 | pid, thread_id, NULL, 0, 0, NULL, NULL, 'idle', NULL, 0
    FROM wait_rows
    WHERE idle AND thread_id IN (SELECT thread_id FROM server_spans WHERE vthread IS NULL)
    UNION ALL
    SELECT ts + read_after, dur - read_after, 4, recording_id << 32 | pid, thread_id, vthread, 0, 0,
           NULL, NULL, 'service', NULL, 0
    FROM server_spans
    WHERE undivided AND dur - read_after - brief_blocked >= :long_service AND thread_id NOT NULL
)
WHERE ts BETWEEN 1 AND 4e18 AND dur BETWEEN 0 AND 1e15 AND amount BETWEEN 0 AND 1e13
ORDER BY ts;

-- name: clues
SELECT * FROM clues ORDER BY rowid;

-- name: windows
SELECT id, ts, dur, slow, error, NULL, NULL FROM sound_requests ORDER BY id;

-- name: requests
SELECT r.id, r.ts, r.dur, slow, error, s.recording_id << 32 | s.pid, read_after, s.thread_id,
       s.vthread, writer_thread_id, writer_vthread, undivided,
       iif(undivided AND ifnull((SELECT until < r.ts FROM gaps_in_waits
                                 WHERE recording_id = s.recording_id AND ts <= r.ts + r.dur
                                 ORDER BY ts DESC), 1), brief_blocked, NULL),
       brief_runnable
FROM sound_requests AS r
LEFT JOIN server_spans AS s ON s.rowid = span_id
ORDER BY r.id;
