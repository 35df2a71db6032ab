-- name: gather
-- One pass over `stalls`; the queries below read only this. total() cannot overflow, unlike sum().
DROP TABLE IF EXISTS temp.finding_parts;
CREATE TEMP TABLE finding_parts AS
SELECT part.*, stack.place, stack.place_line
FROM (SELECT cause, stack_id, recording_id, pid, thread_id, detail, total(self_dur) AS ns,
             total(count) AS count, max(min(longest, self_dur)) AS longest
      FROM stalls AS s
      WHERE IN_FILTER(s)
      GROUP BY cause, stack_id, recording_id, pid, thread_id, detail) AS part
LEFT JOIN stack_rows AS stack ON stack.id = part.stack_id;
CREATE INDEX temp.finding_parts_key ON finding_parts (cause, place);

-- name: findings
SELECT cause, place, total(count), total(ns), max(longest), total(total(ns)) OVER ()
FROM finding_parts
GROUP BY cause, place
ORDER BY 4 DESC, 1, 2;

-- name: worst
-- Of one finding, the line, detail and stack that have the most time.
WITH parts AS (SELECT * FROM finding_parts WHERE cause = :cause AND place IS :method)
SELECT (SELECT place_line FROM parts GROUP BY 1 ORDER BY total(ns) DESC, 1),
       (SELECT detail FROM parts GROUP BY 1 ORDER BY total(ns) DESC, 1),
       (SELECT stack_id FROM parts GROUP BY 1 ORDER BY total(ns) DESC, 1),
       recording_id, pid
FROM parts
GROUP BY recording_id, pid
ORDER BY total(ns) DESC, 4, 5
LIMIT 1;

-- name: pools
SELECT pool, count(DISTINCT thread_id), min(name)
FROM finding_parts
JOIN threads ON threads.id = thread_id
WHERE cause = :cause AND place IS :method AND name NOT NULL
GROUP BY pool
ORDER BY total(ns) DESC, 1;

-- name: facts
SELECT key, value FROM facts WHERE recording_id = :recording AND ifnull(pid, :process) = :process;
