-- name: begin
CREATE TEMP TABLE suspect_starts (ts INTEGER PRIMARY KEY);

-- name: starts
SELECT ifnull(thread_id, -(recording_id << 32 | tid & 0xffffffff)), ts FROM mount_rows;

-- name: add_suspect
INSERT OR IGNORE INTO suspect_starts VALUES (:ts);

-- name: keep_longest
DELETE FROM mount_rows
WHERE rowid IN (
    SELECT id
    FROM (SELECT rowid AS id,
                 row_number() OVER (PARTITION BY recording_id, thread_id, tid, ts
                                    ORDER BY dur DESC, exact DESC, rowid DESC) AS rank
          FROM mount_rows
          WHERE EXISTS (SELECT 1 FROM suspect_starts) AND ts IN suspect_starts)
    WHERE rank > 1);

-- name: add_windows
-- Rows of `sources` that touch or overlap are one window. One without an end lasts to the end.
INSERT INTO mount_windows
WITH watched AS (
    SELECT recording_id, pid, from_ts, ifnull(to_ts, r.ts + r.dur) AS to_ts
    FROM sources
    JOIN recordings AS r ON r.id = recording_id
    WHERE source = 'mounts' AND state IN ('on', 'partial') AND pid NOT NULL
      AND from_ts < ifnull(to_ts, r.ts + r.dur)
), marked AS (
    SELECT *, ifnull(from_ts > max(to_ts) OVER (PARTITION BY recording_id, pid ORDER BY from_ts
                         ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 1) AS opens
    FROM watched
), numbered AS (
    SELECT *, sum(opens) OVER (PARTITION BY recording_id, pid ORDER BY from_ts) AS number
    FROM marked
)
SELECT recording_id, pid, min(from_ts), max(to_ts) FROM numbered GROUP BY recording_id, pid, number;
