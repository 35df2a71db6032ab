-- name: damage
SELECT DISTINCT reason FROM losses WHERE source = 'recording'
UNION ALL
SELECT DISTINCT 'its end is missing (the recorder was killed, or is still running)'
FROM recordings
WHERE NOT complete AND id NOT IN (SELECT recording_id FROM losses WHERE source = 'recording')
LIMIT 5;

-- name: losses
SELECT source, reason, total(count)
FROM losses
WHERE ts < :to AND ts + dur >= :from
GROUP BY source, reason
ORDER BY 3 DESC, 1, 2;

-- name: gaps
-- Processes with the same gap share one row, without a pid.
SELECT source, ifnull(reason, 'no reason was recorded'),
       CASE WHEN count(pid) = count(*) AND min(pid) = max(pid) THEN pid END, state = 'partial'
FROM sources
WHERE state IN ('partial', 'unavailable') AND (pid IS NULL OR :pid IS NULL OR pid = :pid)
GROUP BY source, reason, state
ORDER BY 4, 1, 2;

-- name: stacks
SELECT count(*), total(stack_id IN (SELECT id FROM stack_rows WHERE state <> 'whole'))
FROM (SELECT stack_id FROM sample_rows AS e WHERE stack_id NOT NULL AND IN_FILTER(e)
      UNION ALL
      SELECT stack_id FROM stalls AS e WHERE stack_id NOT NULL AND IN_FILTER(e));

-- name: totals
SELECT (SELECT min(complete) FROM recordings),
       (SELECT total(dur) FROM recordings),
       (SELECT sum(CAST(value AS REAL)) FROM facts WHERE key = 'recorder.cpu_ns'),
       (SELECT max(CAST(value AS INTEGER)) FROM facts WHERE key = 'recorder.max_rss_bytes'),
       (SELECT total(value) FROM facts WHERE key = 'faults.prefaulted'),
       (SELECT total(value) FROM facts WHERE key = 'cpu.skipped_ticks');

-- name: source
-- Its best state. Where the rows of `sources` were lost to damage, its events still tell.
SELECT state IS NOT 'unavailable', reason FROM sources WHERE source = :source
UNION ALL
SELECT 1, NULL WHERE :source = 'faults' AND EXISTS (SELECT 1 FROM fault_rows)
UNION ALL
SELECT 1, NULL WHERE :source = 'cpu' AND EXISTS (SELECT 1 FROM samples WHERE event = 'cpu')
ORDER BY 1 DESC, 2
LIMIT 1;
