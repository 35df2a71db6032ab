-- The queries of `enum caveat_kind`. reports/words/data_quality.c quotes their columns by name, and
-- leaves out what is NULL.

-- name: capture
SELECT min(value) AS format, (SELECT count(ts) FROM recordings) AS times,
       (SELECT text FROM labels JOIN facts ON key = 'capture.merged.' || text ORDER BY labels.id DESC) AS merged
FROM facts
WHERE key = 'capture.format'
HAVING count(*);

-- name: damage
SELECT group_concat(reason, '; ') AS reasons
FROM (SELECT DISTINCT ifnull(reason, '') AS reason FROM losses WHERE source = 'recording'
      UNION ALL
      SELECT DISTINCT 'its end is missing (the recorder was killed, or is still running)'
      FROM recordings
      WHERE NOT complete AND id NOT IN (SELECT recording_id FROM losses WHERE source = 'recording')
      LIMIT 5);

-- name: losses
SELECT source, nullif(reason, '') AS reason, nullif(CAST(total(count) AS INTEGER), 0) AS events
FROM losses
WHERE ts < :to AND ts + dur >= :from AND source <> 'keep'
GROUP BY 1, 2
ORDER BY 3 DESC, 1, 2;

-- name: deleted
-- By --keep: before what is left, and within it.
SELECT nullif(total(l.dur) FILTER (WHERE l.ts + l.dur <= r.ts), 0) AS "before",
       nullif(total(l.dur) FILTER (WHERE l.ts + l.dur > r.ts AND l.ts < :to AND l.ts + l.dur > :from), 0)
           AS "between"
FROM losses AS l
JOIN recordings AS r ON r.id = l.recording_id
WHERE source = 'keep';

-- name: clock_step
SELECT max(abs(wall_ts * 1.0 - ts)) AS step FROM clocks HAVING step >= 1e9;

-- name: triggers
SELECT ts, cause, dur, pid, threshold,
       coalesce('#' || awaited_vthread,
                (SELECT name FROM threads AS t
                 WHERE t.recording_id = triggers.recording_id AND t.tid = awaited_tid
                   AND ifnull(to_ts >= triggers.ts, 1)
                 ORDER BY from_ts), '' || awaited_tid) AS awaited,
       iif(row_number() OVER worst = 5 AND count(*) OVER () > 5, count(*) OVER () - 5, NULL) AS more
FROM triggers
WHERE ts < :to AND ts + ifnull(dur, 0) >= :from AND ifnull(pid = :pid, 1)
WINDOW worst AS (ORDER BY dur NOT NULL, dur DESC, ts DESC)
ORDER BY row_number() OVER worst
LIMIT 5;

-- name: gaps
-- Processes with the same gap share one row, without a pid.
SELECT ifnull(source, '') AS source, ifnull(reason, 'no reason was recorded') AS reason,
       iif(count(pid) = count(*) AND min(pid) = max(pid), nullif(pid, 0), NULL) AS pid,
       state = 'partial' AS partial
FROM sources
WHERE state IN ('partial', 'unavailable') AND (pid IS NULL OR :pid IS NULL OR pid = :pid)
  AND NOT (source = 'mounts' AND state = 'partial' AND pid NOT NULL)
GROUP BY source, reason, state
ORDER BY 4, 1, 2;

-- name: windows
-- The share of the processes' recorded lifetimes in which mounts were watched, if there is more to say
-- than that they were: there are gaps, or a reason.
WITH lifetimes AS (
    SELECT t.recording_id, pid, max(min(ifnull(from_ts, r.ts)), r.ts, :from) AS born,
           min(max(ifnull(to_ts, r.ts + r.dur)), r.ts + r.dur, :to) AS ended
    FROM threads AS t
    JOIN recordings AS r ON r.id = t.recording_id
    GROUP BY 1, 2
), processes AS (
    SELECT count(*) AS windows, total(max(min(to_ts, :to) - max(from_ts, :from), 0)) AS watched,
           max(ifnull(ended - born, 0), min(max(to_ts), :to) - max(min(from_ts), :from), 0) AS lifetime
    FROM mount_windows
    LEFT JOIN lifetimes USING (recording_id, pid)
    WHERE pid = ifnull(:pid, pid)
    GROUP BY recording_id, pid
), reasons AS (
    SELECT reason, count(*) AS uses
    FROM sources
    WHERE source = 'mounts' AND state = 'partial' AND pid = ifnull(:pid, pid)
    GROUP BY 1
)
SELECT 'mounts' AS source, 1 AS partial,
       total(watched) / max(total(lifetime), 1) AS share,
       iif(max(windows) > 1, total(windows), NULL) AS windows,
       (SELECT nullif(reason, '') FROM reasons ORDER BY reason IS NULL, uses DESC, 1) AS reason
FROM processes
HAVING max(processes.windows) > 1 OR EXISTS (SELECT 1 FROM reasons);

-- name: uncounted_carriers
-- A process that was watched counts only if it had a mount. Most need no look at those.
WITH counted AS (
    SELECT PROCESS_KEY FROM facts WHERE key = 'jvm.carriers' AND CAST(value AS INTEGER) > 0 AND pid NOT NULL
), watched AS MATERIALIZED (
    SELECT PROCESS_KEY FROM mount_windows WHERE PROCESS_KEY NOT IN counted
)
SELECT min(pid) AS pid, nullif(count(*) - 1, 0) AS more
FROM (SELECT recording_id, pid
      FROM (SELECT 1 FROM watched LIMIT 1) CROSS JOIN mount_rows
      WHERE PROCESS_KEY IN watched
      UNION
      SELECT recording_id, pid FROM wait_rows WHERE pinned_id NOT NULL AND PROCESS_KEY NOT IN counted)
WHERE pid = ifnull(:pid, pid);

-- name: missed_threads
SELECT DISTINCT missed
FROM (SELECT missed, max(ts) FROM looks WHERE pid = ifnull(:pid, pid) GROUP BY recording_id, pid)
WHERE missed NOT NULL
LIMIT 5;

-- name: counted_safepoints
-- Of the JVMs whose safepoints could only be counted.
SELECT pid, sum(CAST(value AS REAL)) FILTER (WHERE key = 'jvm.safepoints') AS count,
       sum(CAST(value AS REAL)) FILTER (WHERE key = 'jvm.safepoint_ns') AS ns,
       sum(CAST(value AS REAL)) FILTER (WHERE key = 'jvm.safepoint_sync_ns') AS sync_ns
FROM facts
WHERE key GLOB 'jvm.safepoint*' AND pid = ifnull(:pid, pid)
  AND (recording_id, pid) IN (SELECT recording_id, pid FROM sources
                              WHERE source = 'jvm' AND state = 'partial')
  AND PROCESS_KEY NOT IN (SELECT PROCESS_KEY FROM safepoints)
GROUP BY recording_id, pid
HAVING count NOT NULL;

-- name: unknown_vthreads
SELECT count(*) AS events, total(vthread = -1) AS unknown, nullif(avg(vthread = -1), 0) AS share
FROM (SELECT vthread FROM sample_rows AS e WHERE vthread NOT NULL AND IN_FILTER(e)
      UNION ALL
      SELECT vthread FROM fault_rows AS e WHERE vthread NOT NULL AND IN_FILTER(e)
      UNION ALL
      SELECT vthread FROM wait_rows AS e WHERE vthread NOT NULL AND NOT unmounted AND IN_FILTER(e)
      UNION ALL
      SELECT vthread FROM mount_rows AS e WHERE vthread NOT NULL AND IN_FILTER(e));

-- name: all_unknown_vthreads
SELECT total(count) AS events, total(unknown) AS unknown, nullif(total(unknown), 0) / total(count) AS share
FROM vthread_totals;

-- name: all_stacks
SELECT *, nullif(incomplete, 0) * 1.0 / stacks AS share
FROM (SELECT CAST(total(n) AS INTEGER) AS stacks,
             CAST(total(n * (stack_id IN (SELECT id FROM stack_rows WHERE state <> 'whole'))) AS INTEGER)
                 AS incomplete
      FROM (SELECT stack_id, count AS n FROM sample_totals WHERE stack_id NOT NULL
            UNION ALL
            SELECT stack_id, 1 FROM stalls WHERE stack_id NOT NULL));

-- name: stacks
SELECT *, nullif(incomplete, 0) * 1.0 / stacks AS share
FROM (SELECT count(*) AS stacks,
             sum(stack_id IN (SELECT id FROM stack_rows WHERE state <> 'whole')) AS incomplete
      FROM (SELECT stack_id FROM sample_rows AS e WHERE stack_id NOT NULL AND IN_FILTER(e)
            UNION ALL
            SELECT stack_id FROM stalls AS e WHERE stack_id NOT NULL AND IN_FILTER(e)));

-- name: totals
SELECT (SELECT min(complete) FROM recordings) AS complete,
       (SELECT total(value) AS n FROM facts WHERE key = 'faults.prefaulted' HAVING n >= 1) AS untimed_pages,
       (SELECT total(value) AS n FROM facts WHERE key = 'cpu.skipped_ticks' HAVING n >= 1) AS skipped_ticks,
       (SELECT max(CAST(value AS INTEGER)) AS n FROM facts WHERE key = 'cpu.stolen_percent' HAVING n > 0) AS stolen,
       (SELECT max(CAST(value AS INTEGER)) AS n FROM facts
        WHERE key = 'recorder.stopped_at_free_bytes' HAVING n > 0) AS kept_free;

-- name: logs
-- An offset within its error is no offset, and widens the error. `shown_share` is 100% only for all.
SELECT *, iif(share < 1, min(share, 0.999), min(share, 1)) AS shown_share
FROM (SELECT path, format, count, nullif(outside, 0) AS outside, matched, nullif(ambiguous, 0) AS ambiguous,
             iif(EXISTS (SELECT 1 FROM recordings), 1, NULL) AS has_recording,
             iif(EXISTS (SELECT 1 FROM server_spans), ifnull(matched * 1.0 / (count - outside), 0), NULL) AS share,
             iif(-clock_offset > ifnull(clock_error, 0), -clock_offset, NULL) AS ahead,
             iif(clock_offset > ifnull(clock_error, 0), clock_offset, NULL) AS behind, clock_error,
             clock_error + iif(abs(clock_offset * 1.0) <= clock_error, abs(clock_offset * 1.0), 0) AS error,
             iif(abs(clock_drift * 1.0) >= 1, printf('%.0f', abs(clock_drift * 1.0)), NULL) AS drift,
             iif(zone / 60, printf('%s%02d:%02d', iif(zone < 0, '-', '+'), abs(zone / 3600), abs(zone / 60) % 60),
                 NULL) AS zone,
             offset_by, zone_by, stamp, stamp_by, nullif(note, '') AS note, resolution >= 1e9 AS is_coarse
      FROM logs
      ORDER BY id);

-- name: loop_faults
-- Those on files first: they can take a disk's time, and only the code can avoid them.
WITH worst AS MATERIALIZED (
    SELECT f.recording_id, f.pid,
           CASE WHEN huge THEN 'thp_fault' WHEN major THEN 'major_fault' ELSE 'minor_fault' END AS cause,
           k.place AS method, (SELECT text FROM labels WHERE id = ifnull(path_id, region_id)) AS detail,
           coalesce(t.name, 'tid ' || f.tid, '') AS loop, nullif(k.place_line, 0) AS line, count(*) AS faults,
           CAST(total(f.dur) AS INTEGER) AS ns, max(f.dur) AS longest,
           nullif(count(DISTINCT f.thread_id) - 1, 0) AS more, sum(count(*)) OVER () AS all_faults,
           path_id IS NULL AS is_memory
    FROM (SELECT 1 FROM event_loops LIMIT 1)
    CROSS JOIN notable_faults AS f
    LEFT JOIN stack_rows AS k ON k.id = f.stack_id
    LEFT JOIN threads AS t ON t.id = f.thread_id
    WHERE f.dur > :slow_fault AND f.thread_id IN event_loops AND IN_FILTER(f)
    GROUP BY 1, 2, 3, 4, 5
    ORDER BY is_memory, ns DESC, 1, 2, 3, 4, 5
    LIMIT 3
)
SELECT *, :slow_fault AS slow,
       iif(rank = 3, nullif(all_faults - (SELECT sum(faults) FROM worst), 0), NULL) AS elsewhere
FROM (SELECT *, row_number() OVER () AS rank FROM worst);
