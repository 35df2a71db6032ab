-- One scan gives every fault with the ids of all groupings, and each has a query that names an :id.
-- Ids of the same name are one group.

-- name: faults
SELECT each_row(:visitor, FAULT_SERIES, dur, region_id, ts, stack_id, recording_id)
FROM fault_rows AS f
WHERE IN_FILTER(f);

-- name: faults_without_stacks
SELECT each_row(:visitor, FAULT_SERIES, dur, region_id) FROM fault_rows AS f WHERE IN_FILTER(f);

-- name: fault_thresholds
SELECT id, fault_threshold FROM recordings WHERE fault_threshold > 0;

-- name: name_cause
SELECT CASE :id WHEN 0 THEN 'minor_fault' WHEN 1 THEN 'major_fault' ELSE 'thp_fault' END;

-- name: other_causes
-- The wait inside a query, a lookup or a file operation is that call itself.
SELECT dur, cause, ts
FROM stalls AS s
WHERE cause NOT IN CAUSES(is_fault) AND IN_FILTER(s)
  AND (parent_id IS NULL OR self_dur > 0
       OR (SELECT cause FROM stalls WHERE id = s.parent_id) NOT IN CAUSES(holds_waits));

-- name: queries
SELECT dur, cause, ts FROM stalls AS s WHERE cause = 'sql' AND IN_FILTER(s);

-- name: all_queries
-- The kernel's counts know no thread, and a process only where no other was recorded.
SELECT max(min_ns, 0), total(count), total(total_ns)
FROM trace_totals
WHERE source = 'sql' AND count > 0 AND ts >= :from AND ts < :to AND :thread IS NULL
  AND :vthread IS NULL AND NOT EXISTS (SELECT 1 FROM threads WHERE pid <> :pid)
GROUP BY 1;

-- name: waits
-- As `enum fault_key`, and then the duration and the time. Unmounted virtual threads are the thread -1.
SELECT 0, iif(unmounted, -1, thread_id), 0, stack_id, dur, ts
FROM stalls AS s
WHERE cause NOT IN CAUSES(is_of_memory) AND cause <> 'starved'
  AND tid NOT NULL AND IN_FILTER(s)
  AND (parent_id IS NULL
       OR (SELECT cause FROM stalls WHERE id = s.parent_id) NOT IN CAUSES(holds_waits));

-- name: name_thread
SELECT ifnull(name, 'tid ' || tid) FROM threads WHERE id = :id
UNION ALL
SELECT '(virtual threads)' WHERE :id = -1;

-- name: name_pool
SELECT pool FROM threads WHERE id = :id
UNION ALL
SELECT '(virtual threads)' WHERE :id = -1;

-- name: name_label
SELECT text FROM labels WHERE id = :id;

-- name: name_route
SELECT name FROM routes WHERE id = :id;

-- name: name_port
SELECT nullif(:id, 0);

-- name: name_host
SELECT host FROM recordings WHERE id = :id;

-- name: name_method
SELECT place FROM stack_rows WHERE id = :id;

-- name: weighted_faults
SELECT FAULT_SERIES, f.ts, stack_id
FROM notable_faults AS f
CROSS JOIN recordings AS r ON r.id = f.recording_id
WHERE weight NOT NULL AND f.dur < r.fault_threshold
ORDER BY 1, 2, 3;

-- name: threshold
-- Without rows of safepoints, those stalls are the threads' waits. Without waits, file I/O is
-- known from the source files alone.
SELECT max(threshold)
FROM sources
WHERE source <> 'faults'
  AND source = CASE WHEN :source = 'jvm' AND NOT EXISTS (SELECT 1 FROM safepoints) THEN 'waits'
                    WHEN :source = 'waits' AND NOT EXISTS (SELECT 1 FROM wait_rows) THEN 'files'
                    ELSE :source END;

-- name: lost
SELECT total(count) FROM losses WHERE source IN (:source, :other) AND ts < :to AND ts + dur >= :from;
