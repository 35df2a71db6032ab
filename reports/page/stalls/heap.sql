-- name: processes
-- Those whose collectors paused longest come first.
SELECT recording_id, pid, (SELECT value FROM facts WHERE recording_id = r.recording_id AND pid = r.pid AND key = 'jvm.flag.MaxHeapSize'),
       count(*) OVER ()
FROM jvm_readings AS r
WHERE heap_committed > 0 AND pid = ifnull(:pid, pid) AND ts >= :from AND ts < :to
GROUP BY 1, 2
ORDER BY (SELECT total(dur) FROM safepoints WHERE recording_id = r.recording_id AND pid = r.pid) DESC, 1, 2;

-- name: readings
-- The least since a collection is what that left.
SELECT ts, heap_committed, min(heap_kept) OVER (PARTITION BY collections) FROM jvm_readings
WHERE recording_id = :recording AND pid = :process AND ts >= :from AND ts < :to
ORDER BY ts;

-- name: rates
SELECT ts, dur, total(bytes) * 1e9 / dur FROM alloc_totals
WHERE recording_id = :recording AND pid = :process AND ts + dur > :from AND ts < :to AND dur > 0
GROUP BY ts, dur;
