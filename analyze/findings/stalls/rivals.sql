-- name: all_waits
SELECT recording_id, pid, rival_tid, rival_id, rival_cgroup_id, dur AS ns
FROM wait_rows AS w
WHERE cause_id = LABEL(run_queue) AND IN_FILTER(w) AND :topic_process IN (0, PROCESS_KEY)
  AND NOT (idle AND unmounted) AND ifnull(thread_id, 0) NOT IN (SELECT id FROM threads WHERE internal);

-- name: make_blamed
-- They are kept for the next finding, since no table can be dropped while a query is open.
CREATE TEMP TABLE IF NOT EXISTS blamed_stalls (
    process INTEGER, thread_id INTEGER, ts INTEGER, dur INTEGER, unmounted INTEGER, ns INTEGER
);
CREATE INDEX IF NOT EXISTS temp.blamed_stalls_key ON blamed_stalls (ts, thread_id);
CREATE TEMP TABLE IF NOT EXISTS nearby_waits (
    process INTEGER, end_ts INTEGER, ts INTEGER, recording_id, pid, rival_tid, rival_id, rival_cgroup_id
);
CREATE INDEX IF NOT EXISTS temp.nearby_waits_key ON nearby_waits (process, end_ts);
DELETE FROM blamed_stalls;
DELETE FROM nearby_waits;

-- name: add_blamed
INSERT INTO blamed_stalls SELECT PROCESS_KEY, thread_id, ts, dur, unmounted, :ns FROM main.stalls WHERE id = :id;

-- name: gather_nearby
-- A virtual thread that is ready is on no CPU's queue. Its rivals are those of the real threads that were
-- waiting meanwhile, such as its carriers.
INSERT INTO nearby_waits
SELECT PROCESS_KEY, ts + dur, ts, recording_id, pid, rival_tid, rival_id, rival_cgroup_id
FROM (SELECT 1 FROM blamed_stalls WHERE unmounted LIMIT 1)
CROSS JOIN main.wait_rows
WHERE cause_id = LABEL(run_queue) AND ifnull(rival_tid, rival_id) NOT NULL
  AND thread_id NOT IN (SELECT id FROM main.threads WHERE internal);

-- name: blamed_waits
SELECT recording_id, pid, rival_tid, rival_id, rival_cgroup_id, ns
FROM main.wait_rows AS w
CROSS JOIN blamed_stalls AS b ON b.ts = w.ts AND b.thread_id = w.thread_id
WHERE cause_id = LABEL(run_queue) AND NOT b.unmounted
UNION ALL
SELECT recording_id, pid, rival_tid, rival_id, rival_cgroup_id, ns * min(covered / dur, 1)
FROM (SELECT *, total(overlap) AS covered, max(overlap)
      FROM (SELECT b.rowid AS id, b.ns, b.dur, w.*, min(end_ts, b.ts + b.dur) - max(w.ts, b.ts) AS overlap
            FROM blamed_stalls AS b
            CROSS JOIN nearby_waits AS w
                ON w.process = b.process AND end_ts BETWEEN b.ts AND b.ts + 2 * b.dur AND w.ts < b.ts + b.dur
            WHERE unmounted)
      GROUP BY id);

-- name: rivals
-- As `enum column`, with the numbers of `enum rival_kind`. HotSpot's threads are known by their names.
WITH sums AS MATERIALIZED (
    SELECT recording_id, pid, rival_tid, rival_id, rival_cgroup_id, total(ns) AS ns
    FROM INNER
    GROUP BY 1, 2, 3, 4, 5
), named AS (
    SELECT CASE WHEN rival_tid = -1 THEN 5
                WHEN t.tid IS NULL THEN iif(rival_id IS NULL, 4, 0)
                WHEN t.pid <> s.pid THEN 0
                WHEN name GLOB 'C[12] CompilerThre*' OR name GLOB 'JVMCI*' THEN 2
                WHEN name GLOB 'GC *' OR name GLOB 'G1 *' OR name GLOB 'Gang worker*'
                     OR name GLOB '[XZ]Worker*' OR name GLOB '[XZ]Driver*' OR name GLOB 'Shenandoah*'
                     OR name GLOB 'Concurrent Mark*' OR name GLOB 'CMS *' OR name = 'VM Thread' THEN 3
                ELSE 1 END AS kind,
           coalesce((SELECT text FROM labels WHERE id = rival_id),
                    iif(t.pid <> s.pid,
                        ifnull((SELECT value || ' ' FROM main.facts
                                WHERE recording_id = t.recording_id AND pid = t.pid AND key = 'process.name'), '')
                        || t.pid, pool),
                    'tid ' || t.tid) AS name,
           (SELECT text FROM labels WHERE id = rival_cgroup_id) AS cgroup, ns
    FROM sums AS s
    LEFT JOIN (SELECT recording_id, tid, pid, name, pool, max(id) FROM main.threads GROUP BY 1, 2) AS t
        ON t.recording_id = s.recording_id AND t.tid = rival_tid
)
SELECT kind, CASE kind WHEN 2 THEN 'JIT compiler' WHEN 3 THEN 'garbage collector' WHEN 5 THEN 'hypervisor' ELSE name END,
       cgroup, total(ns), total(total(ns) * (kind <> 4)) OVER (), total(total(ns)) OVER ()
FROM named
GROUP BY 1, 2, 3
ORDER BY 4 DESC, 1, 2, 3;
