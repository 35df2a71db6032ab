-- name: heap
-- As `enum heap_column`. What young collections keep may be garbage that only an old one would find.
-- Between collections `heap_kept` rises by the arrays that skip eden, so the least reading stands for all.
WITH readings AS MATERIALIZED (
    SELECT min(heap_kept) OVER (PARTITION BY collections) AS heap_kept, metaspace_used,
           ntile(4) OVER (ORDER BY ts) AS quarter
    FROM jvm_readings
    WHERE recording_id = :recording AND pid = :process AND ts >= :from AND ts < :to AND heap_kept > 0
), own AS MATERIALIZED (
    SELECT name, failed FROM collections WHERE recording_id = :recording AND pid = :process AND ts >= :from AND ts < :to
)
SELECT (SELECT value FROM facts WHERE recording_id = :recording AND pid = :process AND key = 'jvm.flag.MaxHeapSize'),
       min(heap_kept), min(heap_kept) FILTER (WHERE quarter = 1), min(heap_kept) FILTER (WHERE quarter = 4),
       max(metaspace_used),
       (SELECT total(bytes) * 1e9 / (max(ts + dur) - min(ts)) FROM alloc_totals
        WHERE recording_id = :recording AND pid = :process AND ts + dur > :from AND ts < :to),
       (SELECT count(failed) FROM own),
       (SELECT count(*) = 0 OR total(name NOT IN ('G1New', 'ParallelScavenge', 'DefNew', 'ParNew')) > 0 FROM own)
FROM readings;

-- name: pools
SELECT ifnull((SELECT ifnull(pool, 'tid ' || tid) FROM threads WHERE id = thread_id), 'threads that have ended') AS name,
       total(bytes) / total(total(bytes)) OVER ()
FROM alloc_totals
WHERE recording_id = :recording AND pid = :process AND ts + dur > :from AND ts < :to
GROUP BY 1
ORDER BY 2 DESC, 1;

-- name: allocators
-- The methods that allocated most, each with its line and stack that did, its share, and whether collections
-- stand in for `allocs`.
WITH sampled AS MATERIALIZED (
    SELECT stack_id, total(bytes) AS weight, count(*) AS count FROM allocs
    WHERE recording_id = :recording AND pid = :process AND ts >= :from AND ts < :to
    GROUP BY 1
), weights AS MATERIALIZED (
    SELECT *, 0 AS stands_in FROM sampled
    UNION ALL
    SELECT stack_id, total(count), total(count), 1
    FROM finding_parts
    WHERE cause = :cause AND cause = 'safepoint' AND topic_by = :topic_by AND recording_id = :recording AND pid = :process
      AND stack_id NOT NULL AND NOT EXISTS (SELECT 1 FROM sampled)
    GROUP BY 1
)
SELECT place, place_line, k.id, total(weight) / (SELECT total(weight) FROM weights), stands_in, max(weight)
FROM weights
CROSS JOIN stack_rows AS k ON k.id = stack_id
WHERE place NOT NULL AND (SELECT total(count) FROM weights) >= :least
GROUP BY place
ORDER BY 4 DESC, 1;

-- name: reach_share
-- Pauses are the first rows of `stalls`.
SELECT total(min(p.sync_dur, p.dur)) / total(p.dur)
FROM safepoints AS p
CROSS JOIN (SELECT recording_id, pid, ts, stack_id, detail FROM stalls AS s
            WHERE id IN (SELECT stall_id FROM stall_details WHERE operation NOT NULL) AND IN_FILTER(s)
              AND topic_by = :topic_by AND :topic_process IN (0, PROCESS_KEY)) AS s USING (recording_id, pid, ts)
WHERE (ifnull(s.stack_id, 0), detail) IN (SELECT ifnull(stack_id, 0), detail FROM finding_parts
                                          WHERE cause = :cause AND topic_by = :topic_by AND subject IS :subject);

-- name: monitor
SELECT name, line, stack_id FROM stack_frames WHERE stack_id = :id AND holds_monitor ORDER BY depth;
