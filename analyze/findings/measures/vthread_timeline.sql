-- name: gather
-- A row for each mount. `gap` is the time to the next one, and counts only if it was all `watched`.
DROP TABLE IF EXISTS temp.vthread_mounts;
CREATE TEMP TABLE vthread_mounts AS
SELECT m.*, place, place_line,
       m.ts + dur + gap <= ifnull((SELECT to_ts FROM mount_windows
                                   WHERE recording_id = m.recording_id AND pid = m.pid
                                     AND from_ts <= m.ts + dur
                                   ORDER BY from_ts DESC), 0) AS watched
FROM (SELECT recording_id, pid, tid, thread_id, ts, dur, exact, cause, stack_id,
             max(lead(ts) OVER (PARTITION BY recording_id, pid ORDER BY ts) - ts - dur, 0) AS gap
      FROM mounts AS e
      WHERE IN_FILTER(e)) AS m
LEFT JOIN stack_rows ON stack_rows.id = stack_id;

-- name: totals
SELECT count(*), total(dur), count(DISTINCT ifnull(thread_id, -tid)), total(NOT exact),
       total(gap * watched), total(gap * NOT watched), count(DISTINCT recording_id << 32 | pid)
FROM vthread_mounts;

-- name: gaps
-- The line and the stack are those of the longest gap.
SELECT place, place_line, cause, count(*), total(gap), max(gap), stack_id, 0, by_column(ts + dur, gap, 1)
FROM vthread_mounts
WHERE watched
GROUP BY cause, place
ORDER BY 5 DESC, cause, place;

-- name: carriers
SELECT ifnull(thread_id, -tid), ifnull(name, 'tid ' || tid), count(*)
FROM (SELECT thread_id, tid, dur FROM vthread_mounts)
LEFT JOIN (SELECT id, name FROM threads) ON id = thread_id
GROUP BY 1
ORDER BY total(dur) DESC, 1;

-- name: on_carrier
SELECT ts, dur, 'mounted' FROM vthread_mounts WHERE ifnull(thread_id, -tid) = :carrier;

-- name: off_carrier
SELECT ts + dur, gap, iif(watched, ifnull(cause, 'unknown'), 'unwatched') FROM vthread_mounts WHERE gap > 0;

-- name: stalls
SELECT ts, self_dur, cause FROM stalls AS s WHERE IN_FILTER(s);

-- name: steps
SELECT ts, dur, exact, ifnull((SELECT name FROM threads WHERE id = thread_id), 'tid ' || tid),
       gap, watched, cause, place, place_line
FROM vthread_mounts
ORDER BY ts, recording_id, pid;
