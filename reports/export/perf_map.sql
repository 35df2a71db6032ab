-- name: processes
-- A pid that is in several recordings of one host is taken from the last of them.
SELECT p.pid, r.id, max(r.ts)
FROM (SELECT DISTINCT recording_id, pid FROM jit_code
      WHERE pid = ifnull(:pid, pid) AND from_ts <= :to) AS p
JOIN recordings AS r ON r.id = p.recording_id
WHERE r.ts + r.dur >= :from
GROUP BY p.pid, r.host
ORDER BY p.pid;

-- name: live_code
SELECT address, size, from_ts, name
FROM jit_code
WHERE recording_id = :recording AND pid = :process AND size > 0 AND name <> ''
  AND from_ts <= :to AND (to_ts IS NULL OR to_ts > :to)
ORDER BY address, from_ts;
