-- What is worked out from the waits and locks before they become stalls.

-- name: name_pools
UPDATE threads SET pool = pool_name(name);

-- name: find_wakers
CREATE TEMP TABLE recordings_with_wakers AS
SELECT id FROM recordings AS r
WHERE LABEL(timer) + LABEL(thread) + LABEL(network) > -3
  AND EXISTS (SELECT 1 FROM wait_rows WHERE recording_id = r.id AND waker_kind_id NOT NULL);

-- name: join_locks
CREATE TEMP TABLE joined_locks AS
SELECT recording_id, ts, pid, tid, thread_id, min(cpu), max(stack_id), max(vthread), max(dur),
       max(class), max(owner_tid)
FROM locks
GROUP BY recording_id, pid, tid, thread_id, ts;
DELETE FROM locks;
INSERT INTO locks SELECT * FROM joined_locks ORDER BY recording_id, ts;

-- From JDK 24 a virtual thread has already unmounted when its lock is seen, and left its stack there.
CREATE TEMP TABLE monitor_unmounts AS
SELECT recording_id, pid, tid, vthread, ts + dur AS ts, stack_id
FROM mounts
WHERE cause = 'monitor'
LIMIT iif(EXISTS (SELECT 1 FROM locks WHERE vthread > 0), -1, 0);
CREATE INDEX temp.monitor_unmounts_key ON monitor_unmounts (recording_id, pid, tid, vthread, ts);

UPDATE locks
SET stack_id = ifnull((SELECT stack_id FROM monitor_unmounts
                       WHERE recording_id = locks.recording_id AND pid = locks.pid
                         AND tid = locks.tid AND vthread = locks.vthread
                         AND ts BETWEEN locks.ts - 100000000 AND locks.ts
                       ORDER BY ts DESC), stack_id)
WHERE vthread > 0 AND NOT EXISTS (SELECT 1 FROM stack_rows WHERE id = stack_id AND method NOT NULL);

-- name: join_monitor_waits
-- One of the threads before a monitor wakes itself after 1, 8, 64, 512 and then every 1,000 ms, to
-- look and sleep again. Those sleeps are one wait.
CREATE TEMP TABLE monitor_runs AS
WITH entering AS MATERIALIZED (
    SELECT id FROM (SELECT DISTINCT stack_id AS id FROM wait_rows
                    WHERE cause_id = (SELECT id FROM labels WHERE text = 'monitor') AND NOT idle) AS s
    WHERE NOT EXISTS (SELECT 1 FROM stack_frames
                      WHERE stack_id = s.id AND name GLOB 'java.lang.Object.wait*')
), pieces AS (
    SELECT rowid AS id, thread_id, ts, dur, lag(dur) OVER thread AS earlier_dur,
           stack_id = lag(stack_id) OVER thread AND ts - lag(ts + dur) OVER thread < 1000000 AS follows
    FROM wait_rows
    WHERE stack_id IN entering AND cause_id = (SELECT id FROM labels WHERE text = 'monitor')
    WINDOW thread AS (PARTITION BY thread_id ORDER BY ts)
), timeouts (ns) AS (
    VALUES (1000000), (8000000), (64000000), (512000000), (1000000000)
), numbered AS (
    SELECT id, thread_id, ts, dur,
           sum(NOT (ifnull(follows, 0)
                    AND EXISTS (SELECT 1 FROM timeouts
                                WHERE earlier_dur BETWEEN ns - 100000 AND ns + 500000 + ns / 100)))
               OVER (PARTITION BY thread_id ORDER BY ts) AS run
    FROM pieces
)
SELECT id, ts = min(ts) OVER whole AS is_first, max(ts + dur) OVER whole - ts AS dur,
       first_value(id) OVER (whole ORDER BY ts DESC) AS last_id
FROM numbered
WINDOW whole AS (PARTITION BY thread_id, run);

UPDATE wait_rows
SET dur = run.dur, waker_pid = last.waker_pid, waker_tid = last.waker_tid,
    waker_vthread = last.waker_vthread, waker_kind_id = last.waker_kind_id
FROM monitor_runs AS run
CROSS JOIN wait_rows AS last ON last.rowid = last_id
WHERE wait_rows.rowid = run.id AND is_first AND last_id <> run.id;
DELETE FROM wait_rows WHERE rowid IN (SELECT id FROM monitor_runs WHERE NOT is_first);

-- name: name_virtual_owners
-- Until JDK 24 a monitor names the carrier, on which its owner is pinned.
CREATE TEMP TABLE owned_waits AS
SELECT rowid AS id, recording_id, owner_tid AS tid, ts
FROM (SELECT 1 FROM mount_rows LIMIT 1)
CROSS JOIN (SELECT rowid, * FROM wait_rows)
WHERE owner_tid NOT NULL AND cause_id = LABEL(monitor);

CREATE TEMP TABLE owners_mounts AS
SELECT recording_id, tid, ts + dur AS end_ts, vthread
FROM (SELECT 1 FROM owned_waits LIMIT 1)
CROSS JOIN mount_rows
WHERE tid IN (SELECT tid FROM owned_waits);
CREATE INDEX temp.owners_mounts_key ON owners_mounts (recording_id, tid, end_ts);

UPDATE wait_rows
SET owner_vthread = (SELECT nullif(max(vthread, 0), 0) FROM owners_mounts AS m
                     WHERE m.recording_id = w.recording_id AND m.tid = w.tid AND end_ts >= w.ts
                     ORDER BY end_ts)
FROM owned_waits AS w
WHERE wait_rows.rowid = w.id;

-- name: causes_of_unmounts
SELECT LABEL(yield), LABEL(sleep), LABEL(net_wait);

-- name: begin_unmounted
CREATE TEMP TABLE blind_spans AS
SELECT recording_id, ts,
       max(ts + ifnull(dur, 0)) OVER (PARTITION BY recording_id ORDER BY ts) AS blind_until
FROM losses
WHERE source IN ('mounts', 'recording', 'keep') AND count > 0 AND ts NOT NULL;

-- Filled by unmounted.c, from the five queries below: the mounts that a wait follows.
CREATE TEMP TABLE gaps (
    mount_id INTEGER, ready_ts INTEGER, end_ts INTEGER, waker_pid, waker_tid, waker_vthread, is_inferred
);

-- name: carrier_events
-- As `struct carrier_event`: each time that a thread woke a carrier, and each wait for a CPU or a pause.
-- One that always found the work taken has no mount, and is known by its pool.
WITH mounting AS MATERIALIZED (SELECT DISTINCT thread_id FROM mount_rows),
carriers AS MATERIALIZED (
    SELECT id FROM threads
    WHERE id IN mounting
       OR (recording_id, pid, pool) IN (SELECT recording_id, pid, pool FROM threads WHERE id IN mounting))
SELECT each_row(:visitor, PROCESS_KEY, ts + dur, tid, cpu_wait, waker_pid, waker_tid, waker_vthread,
                (recording_id << 32 | waker_tid) IN (
                    SELECT recording_id << 32 | tid FROM threads
                    WHERE name GLOB 'VirtualThread-unparker*' OR name GLOB 'ForkJoinPool-*-delayScheduler'
                       OR name IN ('Read-Poller', 'Write-Poller', 'MasterPoller')))
FROM (SELECT recording_id, pid, ts, dur, tid, iif(idle, 0, dur) AS cpu_wait, waker_pid, waker_tid, waker_vthread
      FROM wait_rows
      WHERE idle AND waker_tid NOT NULL AND thread_id IN carriers
         OR cause_id IN (SELECT id FROM labels WHERE text IN CAUSES(lacks_cpu) OR text IN CAUSES(stops_process)) AND NOT idle
      UNION ALL
      SELECT recording_id, pid, ts, dur, tid, 0, waker_pid, waker_tid, waker_vthread
      FROM wakeups
      WHERE vthread IS NULL AND thread_id IN carriers);

-- name: has_wakers
SELECT 1 FROM recordings_with_wakers;

-- name: thresholds
SELECT recording_id, 0, max(ifnull(max(threshold), 0), 1)
FROM sources
WHERE source = 'waits' AND state <> 'unavailable'
GROUP BY 1
ORDER BY 1;

-- name: windows_back
SELECT PROCESS_KEY, -from_ts, to_ts FROM mount_windows ORDER BY 1, 2;

-- name: blind_spans_back
SELECT recording_id, -ts, blind_until FROM blind_spans ORDER BY 1, 2;

-- name: blind_spans
SELECT recording_id, ts, ts FROM blind_spans ORDER BY 1, 2;

-- name: unnamed_mounts
SELECT PROCESS_KEY, ts, ts
FROM mount_rows
WHERE ifnull(vthread, -1) < 0 AND ts NOT NULL
ORDER BY 1, 2;

-- name: add_unmounted
-- A thread that is pinned after it tried to unmount never left.
CREATE TEMP TABLE pinned_starts AS
SELECT recording_id, pid, vthread, ts FROM wait_rows WHERE pinned_id NOT NULL;
CREATE INDEX temp.pinned_starts_key ON pinned_starts (recording_id, pid, vthread, ts);

INSERT INTO labels (text)
SELECT column1 FROM (VALUES ('run_queue'), ('thread'), ('timer'), ('network'), ('unknown'))
WHERE column1 NOT IN (SELECT text FROM labels);

DELETE FROM gaps
WHERE EXISTS (SELECT 1 FROM pinned_starts)
  AND EXISTS (SELECT 1 FROM mount_rows AS m
              CROSS JOIN pinned_starts AS p USING (recording_id, pid, vthread)
              WHERE m.rowid = mount_id AND p.ts >= m.ts + m.dur AND p.ts < end_ts);

-- The thread that keeps the timers, or polls the sockets, only passes on what woke it.
INSERT INTO wait_rows (recording_id, ts, pid, tid, cpu, stack_id, vthread, dur, cause_id, idle,
                       unmounted, awaits_id, lock, owner_tid, owner_vthread, waker_kind_id, waker_pid,
                       waker_tid, waker_vthread)
SELECT recording_id, ts + dur, pid, tid, cpu, stack_id, vthread, ready_ts - (ts + dur),
       iif(cause_id = LABEL(yield), LABEL(run_queue), cause_id), idle, 1, awaits_id, lock, owner_tid,
       owner_vthread,
       CASE WHEN recording_id NOT IN recordings_with_wakers OR cause_id = LABEL(yield) THEN NULL
            WHEN cause_id = LABEL(sleep) THEN LABEL(timer)
            WHEN cause_id = LABEL(net_wait) THEN LABEL(network)
            WHEN waker_tid IS NULL OR is_inferred THEN LABEL(unknown)
            ELSE LABEL(thread) END,
       iif(is_passed_on, NULL, waker_pid), iif(is_passed_on, NULL, waker_tid),
       iif(is_passed_on, NULL, waker_vthread)
FROM gaps
CROSS JOIN (SELECT rowid AS id, *, cause_id IN (LABEL(sleep), LABEL(net_wait)) AS is_passed_on FROM mount_rows)
    ON id = mount_id
WHERE ready_ts > ts + dur;

INSERT INTO wait_rows (recording_id, ts, pid, tid, cpu, stack_id, vthread, dur, cause_id, idle, unmounted)
SELECT recording_id, ready_ts, pid, tid, cpu, stack_id, vthread, end_ts - ready_ts, LABEL(run_queue), 0, 1
FROM gaps
CROSS JOIN mount_rows AS m ON m.rowid = mount_id
WHERE end_ts - ready_ts >= (SELECT max(ifnull(min(threshold), 0), 1) FROM sources WHERE source = 'waits');

-- name: begin_thread_kinds
CREATE TEMP TABLE thread_kinds (id INTEGER PRIMARY KEY, ran_java, has_whole_stack);

-- name: mark_internal_threads
CREATE TEMP TABLE java_threads AS
SELECT id, recording_id, pid FROM threads JOIN thread_kinds USING (id) WHERE ran_java;

UPDATE threads SET internal = 1
WHERE name GLOB 'C[12] CompilerThre*'
   OR id IN (SELECT thread_id FROM safepoints)
   OR id NOT IN (SELECT id FROM java_threads)
      AND (recording_id, pid) IN (SELECT recording_id, pid FROM java_threads
                                  UNION
                                  SELECT recording_id, pid FROM safepoints)
      AND id IN (SELECT id FROM thread_kinds WHERE has_whole_stack)
      -- A thread with a short life may have been seen only as it started, but only Java code unparks.
      AND (recording_id << 32 | tid) NOT IN (SELECT recording_id << 32 | waker_tid FROM wait_rows
                                             WHERE waker_tid NOT NULL AND cause_id = LABEL(park));
