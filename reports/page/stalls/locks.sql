-- name: classes
SELECT ifnull(class, '(unknown class)'), count(*), total(dur), max(dur),
       count(DISTINCT iif(vthread > 0, -vthread, thread_id)), by_column(ts, dur, 1)
FROM locks AS l
WHERE IN_FILTER(l)
GROUP BY 1
ORDER BY 3 DESC, 1;

-- name: places
-- Beside max(), the other columns are those of the longest wait.
SELECT p.place, p.place_line, ifnull(p.class, '(unknown class)'), p.count, p.total_ns, p.longest,
       p.stack_id, p.vthread, p.sums,
       ifnull((SELECT name FROM threads WHERE id = p.thread_id), 'thread ' || p.tid),
       ifnull((SELECT name
               FROM threads AS t
               WHERE t.recording_id = p.recording_id AND t.tid = p.owner_tid
                 AND ifnull(t.from_ts, p.ts) <= p.ts
               ORDER BY t.from_ts DESC), 'thread ' || p.owner_tid),
       p.ts
FROM (SELECT l.*, k.place, k.place_line, count(*) AS count, total(l.dur) AS total_ns,
             max(l.dur) AS longest, by_column(l.ts, l.dur, 1) AS sums
      FROM locks AS l
      LEFT JOIN stack_rows AS k ON k.id = l.stack_id
      WHERE IN_FILTER(l)
      GROUP BY k.place, l.class) AS p
ORDER BY p.total_ns DESC, p.place, p.class;
