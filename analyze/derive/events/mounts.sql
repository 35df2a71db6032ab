-- name: begin
CREATE TEMP TABLE suspect_starts (ts INTEGER PRIMARY KEY);

-- name: add_suspect
INSERT OR IGNORE INTO suspect_starts VALUES (:ts);

-- name: keep_longest
-- An event in the middle of an unmount looks as if the thread had stayed, and adds a longer row
-- without an end. If the thread mounts again and was not pinned meanwhile, the unmount did happen.
CREATE TEMP TABLE twins AS
SELECT rowid AS id, * FROM mount_rows WHERE ts IN suspect_starts;
CREATE INDEX temp.twins_key ON twins (ts);

CREATE TEMP TABLE last_mounts AS
SELECT recording_id, pid, vthread, max(ts) AS ts
FROM mount_rows
WHERE EXISTS (SELECT 1 FROM twins) AND vthread IN (SELECT vthread FROM twins WHERE vthread > 0)
GROUP BY 1, 2, 3;
CREATE INDEX temp.last_mounts_key ON last_mounts (recording_id, pid, vthread);

CREATE TEMP TABLE pins AS SELECT thread_id, ts FROM wait_rows WHERE pinned_id NOT NULL;
CREATE INDEX temp.pins_key ON pins (thread_id, ts);

DELETE FROM mount_rows
WHERE rowid IN (
    SELECT open.id
    FROM twins AS open
    CROSS JOIN twins AS closed USING (ts, recording_id, pid, thread_id, vthread)
    CROSS JOIN last_mounts AS last USING (recording_id, pid, vthread)
    WHERE NOT open.exact AND open.cause_id IS NULL AND closed.cause_id NOT NULL AND last.ts > open.ts
      AND NOT EXISTS (SELECT 1 FROM pins
                      WHERE thread_id = open.thread_id
                        AND ts BETWEEN closed.ts + closed.dur AND open.ts + open.dur));

DELETE FROM mount_rows
WHERE rowid IN (
    SELECT id
    FROM (SELECT rowid AS id,
                 row_number() OVER (PARTITION BY recording_id, thread_id, tid, ts
                                    ORDER BY dur DESC, exact DESC, rowid DESC) AS rank
          FROM mount_rows
          WHERE ts IN suspect_starts)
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
