-- Carriers are shared, so the chart and the holders follow only the filters of time and process.

-- name: processes
-- Without the +, the column's affinity would rule out the index of `facts`.
SELECT p.recording_id, p.pid, CAST(value AS INTEGER), count(*) OVER (), ON_HOST(p.recording_id)
FROM (SELECT recording_id, pid, total(dur) AS pinned_ns
      FROM (SELECT recording_id, pid, 0 AS dur FROM mount_windows
            UNION ALL
            SELECT recording_id, pid, dur FROM wait_rows WHERE pinned_id NOT NULL)
      GROUP BY 1, 2) AS p
LEFT JOIN facts AS f
    ON f.recording_id = p.recording_id AND ifnull(f.pid, 0) = +p.pid AND key = 'jvm.carriers'
WHERE p.pid = ifnull(:pid, p.pid)
ORDER BY pinned_ns DESC, value IS NULL, 1, 2
LIMIT :limit;

-- name: mounted
SELECT ts, dur FROM mount_rows WHERE recording_id = :recording AND pid = :process;

-- name: watched
SELECT from_ts, to_ts - from_ts FROM mount_windows WHERE recording_id = :recording AND pid = :process;

-- name: pinned
SELECT ts, dur FROM wait_rows
WHERE pinned_id NOT NULL AND recording_id = :recording AND pid = :process;

-- name: starved
SELECT ts, dur FROM starvations CROSS JOIN stalls ON id = stall_id
WHERE NOT harmless AND recording_id = :recording AND pid = :process;

-- name: pinning
-- Like "holders": as `enum place_column`.
SELECT place, place_line, detail, count(*), total(dur), max(dur), stack_id, vthread, by_column(ts, dur, 1)
FROM stalls AS s
LEFT JOIN stack_rows ON stack_rows.id = stack_id
WHERE cause = 'pinned' AND IN_FILTER(s)
GROUP BY place, detail
ORDER BY 5 DESC, 1, 3;

-- name: holders
SELECT place, place_line, how, count(*), total(h.dur), max(h.dur), h.stack_id, h.vthread, by_column(s.ts, h.dur, 1)
FROM starvations
CROSS JOIN stalls AS s ON s.id = starvations.stall_id
CROSS JOIN starvation_holders AS h ON h.stall_id = s.id
LEFT JOIN stack_rows ON stack_rows.id = h.stack_id
WHERE NOT harmless AND s.ts >= :from AND s.ts < :to AND s.pid = ifnull(:pid, s.pid)
GROUP BY place, how
ORDER BY 5 DESC, 1, 3;

-- name: harmless
SELECT total(dur)
FROM starvations CROSS JOIN stalls ON id = stall_id
WHERE harmless AND ts >= :from AND ts < :to AND pid = ifnull(:pid, pid);
