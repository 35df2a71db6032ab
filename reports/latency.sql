-- One scan gives every fault with the ids of all groupings, and each has a query that names an :id.
-- Ids of the same name are one group.

-- name: faults
SELECT (huge <> 0) * 2 + (major <> 0), thread_id, region_id, stack_id, dur, fast, series, ts
FROM fault_causes AS f
WHERE IN_FILTER(f);

-- name: faults_without_stacks
SELECT (huge <> 0) * 2 + (major <> 0), thread_id, region_id, 0, dur
FROM fault_rows AS f
WHERE IN_FILTER(f);

-- name: name_cause
SELECT CASE :id WHEN 0 THEN 'minor_fault' WHEN 1 THEN 'major_fault' ELSE 'thp_fault' END;

-- name: other_causes
SELECT dur, cause FROM stalls AS s WHERE cause NOT GLOB '*_fault' AND IN_FILTER(s);

-- name: waits
-- Laid out like "faults". Unmounted virtual threads are the thread -1.
SELECT 0, iif(unmounted, -1, thread_id), 0, stack_id, dur
FROM stalls AS s
WHERE cause NOT GLOB '*_fault' AND cause NOT IN ('compaction', 'reclaim', 'starved')
  AND tid NOT NULL AND IN_FILTER(s);

-- name: name_thread
SELECT ifnull(name, 'tid ' || tid) FROM threads WHERE id = :id
UNION ALL
SELECT '(virtual threads)' WHERE :id = -1;

-- name: name_pool
SELECT pool FROM threads WHERE id = :id
UNION ALL
SELECT '(virtual threads)' WHERE :id = -1;

-- name: name_region
SELECT text FROM labels WHERE id = :id;

-- name: name_label
SELECT text FROM labels WHERE id = :id;

-- name: name_port
SELECT nullif(:id, 0);

-- name: name_method
SELECT place FROM stack_rows WHERE id = :id;

-- name: weighted_faults
SELECT series, ts, stack_id FROM fault_causes WHERE weight NOT NULL AND fast ORDER BY 1, 2, 3;

-- name: threshold
-- Without rows of safepoints, those stalls are the threads' waits.
SELECT max(threshold)
FROM sources
WHERE source <> 'faults'
  AND source = iif(:source = 'jvm' AND NOT EXISTS (SELECT 1 FROM safepoints), 'waits', :source);

-- name: lost
SELECT total(count) FROM losses WHERE source IN (:source, :other) AND ts < :to AND ts + dur >= :from;
