-- name: gather
-- A row for each fault that compacted, and for each compaction outside a fault.
CREATE TEMP TABLE IF NOT EXISTS compacting AS
SELECT part.*, k.place, k.place_line, t.name AS thread,
       CASE WHEN fault IS NULL THEN 'Outside a fault'
            WHEN fault = 'thp_fault' THEN 'Got a huge page'
            ELSE 'Got no huge page' END AS outcome
FROM (SELECT min(c.id) AS id, ifnull(f.ts, c.ts) AS ts, c.tid, c.thread_id, c.vthread,
             ifnull(f.stack_id, c.stack_id) AS stack_id, f.cause AS fault, f.dur AS fault_ns,
             f.detail AS region, total(c.dur) AS ns, count(*) AS count,
             replace(group_concat(DISTINCT ifnull(c.detail, 'unknown')), ',', ', ') AS results
      FROM stalls AS c
      LEFT JOIN stalls AS f ON f.id = c.parent_id AND f.cause IN CAUSES(is_fault)
      WHERE c.cause = 'compaction' AND IN_FILTER(c)
      GROUP BY ifnull(f.id, c.id)) AS part
LEFT JOIN stack_rows AS k ON k.id = stack_id
LEFT JOIN threads AS t ON t.id = thread_id;

-- name: outcomes
SELECT outcome || ' (' || results || ')', count(*), total(ns), max(ns), by_column(ts, ns, 1)
FROM compacting
GROUP BY 1
ORDER BY 3 DESC, 1;

-- name: settings
SELECT key, group_concat(value, ', ')
FROM (SELECT DISTINCT key, value
      FROM facts
      WHERE (key GLOB 'thp.*' OR key IN ('vm.compaction_proactiveness', 'jvm.flag.AlwaysPreTouch',
                                         'jvm.flag.UseTransparentHugePages', 'jvm.flag.UseLargePages'))
        AND (pid IS NULL OR pid = ifnull(:pid, pid))
      ORDER BY 1, 2)
GROUP BY key
ORDER BY key NOT GLOB 'thp.*', key
LIMIT 12;

-- name: methods
-- Beside max(), the other columns are those of the longest.
SELECT place, place_line, ifnull(thread, 'thread ' || tid)
           || iif(count(DISTINCT tid) > 1, ' +' || (count(DISTINCT tid) - 1), ''),
       count(*), total(ns), max(ns), stack_id, vthread, by_column(ts, ns, 1)
FROM compacting
GROUP BY place
ORDER BY 5 DESC, 1;

-- name: longest
SELECT ns, outcome, place, place_line, ifnull(thread, 'thread ' || tid), ts, results, count,
       fault_ns, region, stack_id
FROM compacting
ORDER BY ns DESC, id;
