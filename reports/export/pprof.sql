-- The events themselves come from flame.sql.

-- name: frames
-- Leaf first.
SELECT f.name, f.file, f.line, f.kind, k.state = 'whole'
FROM stack_rows AS k
CROSS JOIN json_each(k.frame_ids) AS each
LEFT JOIN frames AS f ON f.id = each.value
WHERE k.id = :id
ORDER BY each.key;

-- name: labels
-- The columns are named as the labels.
SELECT (SELECT host FROM recordings WHERE id = :recording) AS host,
       nullif(:process, 0) AS pid,
       (SELECT name FROM threads WHERE id = :thread_id) AS thread,
       nullif(:tid, 0) AS tid,
       CASE WHEN :virtual > 0 THEN :virtual WHEN :virtual < 0 THEN 'unknown' END AS vthread,
       (SELECT text FROM labels WHERE id = :subject) AS subject;
