-- Who asked for each safepoint and collection, and what made a safepoint slow.

-- name: find_pauses
-- A pause's id is that of its row in `stalls`, where these rows come first.
CREATE TEMP TABLE pauses (
    id INTEGER PRIMARY KEY, safepoint INTEGER, recording_id INTEGER, pid INTEGER, ts INTEGER,
    synced_ts INTEGER, end_ts INTEGER, operation, tid, last_tid, previous_ts, stack_id, collection
);

-- A stop of the process is a pause too, with no safepoint: the time in which any thread was stopped.
INSERT INTO pauses
WITH stops AS (
    SELECT recording_id, pid, ts, ts + dur AS end_ts,
           ifnull(ts > max(ts + dur) OVER (PARTITION BY recording_id, pid ORDER BY ts
                                           ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 1) AS opens
    FROM (SELECT id FROM labels WHERE text = 'stopped') AS label
    CROSS JOIN wait_rows
    WHERE cause_id = label.id AND ts NOT NULL
), numbered AS (
    SELECT *, sum(opens) OVER (PARTITION BY recording_id, pid ORDER BY ts) AS number FROM stops
)
SELECT NULL, rowid, recording_id, pid, ts, ts + min(sync_dur, dur), ts + dur, operation, tid,
       last_tid, lag(ts) OVER (PARTITION BY recording_id, pid, operation ORDER BY ts), stack_id, NULL
FROM safepoints
WHERE ts NOT NULL AND dur >= 0
UNION ALL
SELECT NULL, NULL, recording_id, pid, min(ts), min(ts), max(end_ts), NULL, NULL, NULL, NULL, NULL, NULL
FROM numbered
GROUP BY recording_id, pid, number
ORDER BY 3, 4, 5;
CREATE INDEX temp.pauses_key ON pauses (recording_id, pid, ts);

CREATE TEMP TABLE askers AS
SELECT recording_id, pid, iif(role = 'asked', operation, role) AS wish, ts, stack_id
FROM safepoint_threads
WHERE role IN ('asked', 'System.gc()');
CREATE INDEX temp.askers_key ON askers (recording_id, pid, wish, ts);

-- A request can be withdrawn, so one from before the last such safepoint, or 10 s ago, is not it.
UPDATE pauses
SET stack_id = (SELECT stack_id FROM askers
                WHERE recording_id = pauses.recording_id AND pid = pauses.pid AND wish = operation
                  AND ts BETWEEN max(ifnull(previous_ts, 0), pauses.ts - 10000000000) AND pauses.ts
                ORDER BY ts DESC)
WHERE stack_id IS NULL;

-- A pause belongs to a collection that began in it. A collector's own pause may instead belong to
-- the innermost cycle around it, but not one of ZGC's old generation to a young cycle.
CREATE TEMP TABLE pause_collections AS
SELECT p.id AS pause, c.rowid AS collection, c.ts >= p.ts AS began, p.stack_id,
       row_number() OVER (PARTITION BY p.id
                          ORDER BY c.ts < p.ts, reason IS NULL, abs(c.ts - p.ts)) AS rank
FROM collections AS c
CROSS JOIN pauses AS p
WHERE p.recording_id = c.recording_id AND p.pid = c.pid AND p.ts <= c.ts + c.dur AND p.end_ts > c.ts
  AND p.ts >= ifnull((SELECT max(ts) FROM pauses
                      WHERE recording_id = c.recording_id AND pid = c.pid AND ts <= c.ts), c.ts)
  AND (c.ts >= p.ts AND c.ts + c.dur <= p.end_ts
       OR operation GLOB '[XZ][A-Z]*' OR operation GLOB 'G1*' OR operation GLOB 'Shenandoah*'
       OR operation GLOB 'CMS*' OR operation GLOB 'CGC*' OR operation GLOB '*Collect*')
  AND NOT (operation GLOB 'Z*Old' AND operation NOT GLOB '*Young*'
           AND ifnull(name, '') IN ('ZMinor', 'ZYoung'));
CREATE INDEX temp.pause_collections_key ON pause_collections (collection);

UPDATE collections
SET stack_id = coalesce(
    (SELECT stack_id FROM pause_collections WHERE collection = collections.rowid AND began),
    (SELECT stack_id FROM askers
     WHERE recording_id = collections.recording_id AND pid = collections.pid
       AND reason = 'System.gc()' AND wish = 'System.gc()' AND ts <= collections.ts
     ORDER BY ts DESC))
WHERE stack_id IS NULL;

UPDATE pauses
SET collection = link.collection,
    stack_id = ifnull(pauses.stack_id, iif(reason = 'System.gc()', c.stack_id, NULL))
FROM pause_collections AS link
CROSS JOIN collections AS c ON c.rowid = link.collection
WHERE link.pause = pauses.id AND rank = 1;

UPDATE safepoints SET stack_id = p.stack_id FROM pauses AS p WHERE p.safepoint = safepoints.rowid;

-- Filled by pauses.c.
CREATE TEMP TABLE paused_faults (recording_id, pid, tid, thread_id, ts, end_ts, stack_id, cause);

-- name: pauses
SELECT recording_id, pid, ts, end_ts, synced_ts, id FROM pauses ORDER BY id;

-- name: add_delays
-- Each thread's time in faults, files or without a CPU, in the two phases of each pause of 1 ms or more.
-- An event can have held up only the last pause that it touches: earlier ones ended without it.
CREATE TEMP TABLE holdups AS
WITH events AS (
    SELECT * FROM paused_faults
    UNION ALL
    SELECT recording_id, pid, tid, thread_id, ts, ts + dur, stack_id, cause
    FROM spans
    WHERE EXISTS (SELECT 1 FROM pauses WHERE end_ts - ts >= 1000000)
      AND cause IN ('throttled', 'run_queue', 'file_io') AND NOT unmounted
)
SELECT p.id AS pause, e.tid, thread_id, cause, e.stack_id,
       total(max(min(e.end_ts, synced_ts) - max(e.ts, p.ts), 0)) AS reaching,
       total(max(min(e.end_ts, p.end_ts) - max(e.ts, synced_ts), 0)) AS working,
       max(e.end_ts) FILTER (WHERE e.ts < synced_ts) AS last_end
FROM events AS e
CROSS JOIN pauses AS p
WHERE p.id = (SELECT id FROM pauses
              WHERE recording_id = e.recording_id AND pid = e.pid AND ts < e.end_ts ORDER BY ts DESC)
  AND p.end_ts > e.ts AND p.end_ts - p.ts >= 1000000
GROUP BY 1, 2, 3, 4, 5;
CREATE INDEX temp.holdups_key ON holdups (pause, tid, cause);

CREATE TEMP TABLE suspects AS
SELECT pause, tid, thread_id, cause, total(reaching) AS reaching, total(working) AS working,
       max(last_end) AS last_end,
       total(total(working)) OVER (PARTITION BY pause, tid, cause IN CAUSES(is_fault)) AS all_working,
       thread_id IN (SELECT id FROM threads WHERE internal) AS internal
FROM holdups
GROUP BY pause, tid, thread_id, cause;
CREATE INDEX temp.suspects_key ON suspects (pause, tid);

-- The JVM does not wait for a thread in native code. So where the last thread is not known, a fault
-- counts only if the safepoint was reached just after it ended; and so does a write to the JVM's log.
INSERT INTO safepoint_delays
SELECT pause, 'reach', cause, tid, thread_id,
       (SELECT stack_id FROM holdups WHERE pause = s.pause AND tid = s.tid AND cause = s.cause
        ORDER BY stack_id IS NULL, reaching DESC, stack_id),
       reaching
FROM (SELECT s.*, row_number() OVER (PARTITION BY pause
                                     ORDER BY s.tid IS p.tid, cause NOT IN CAUSES(is_fault),
                                              reaching DESC, s.tid) AS rank
      FROM suspects AS s
      CROSS JOIN pauses AS p ON p.id = pause
      WHERE synced_ts - ts >= 1000000 AND reaching > (synced_ts - ts) / 2
        AND (s.tid = last_tid OR s.tid = p.tid AND cause <> 'run_queue'
             OR last_end BETWEEN synced_ts - 2000000 AND synced_ts
                AND (last_tid IS NULL AND cause IN CAUSES(is_fault) AND NOT ifnull(internal, 0)
                     OR cause = 'file_io' AND EXISTS (SELECT 1 FROM holdups AS h CROSS JOIN stack_frames USING (stack_id)
                                                      WHERE h.pause = s.pause AND h.tid = s.tid AND name GLOB 'LogTagSet::*')))) AS s
WHERE rank = 1;

-- Running code is named by its CPU samples: by the time that it arrives, the thread has left it. Only one
-- that ran Java code is seen to arrive.
INSERT INTO safepoint_delays
SELECT pause, 'reach', iif(site = 'jvm', site, 'loop'), tid, thread_id, stack_id, length
FROM (SELECT l.*, synced_ts - ts AS length,
             row_number() OVER (PARTITION BY pause ORDER BY l.tid IS NOT last_tid, thread_ns DESC, l.stack_id IS NULL,
                                                            place_samples DESC, samples DESC, l.stack_id) AS rank
      FROM (SELECT *, total(ns) OVER one AS thread_ns, max(last_ts) OVER one AS thread_last_ts,
                   sum(samples) OVER (PARTITION BY pause, tid, place) AS place_samples
            FROM spell_samples
            WHERE pause NOT IN (SELECT stall_id FROM safepoint_delays) AND pause NOT NULL
              AND (site IN ('loop', 'jvm') OR tid = (SELECT last_tid FROM pauses WHERE id = pause))
            WINDOW one AS (PARTITION BY pause, tid)) AS l
      CROSS JOIN pauses AS p ON p.id = pause
      WHERE thread_ns > (synced_ts - ts) / 2 AND (l.tid = last_tid OR thread_last_ts > ts + (synced_ts - ts) / 2)
        AND (SELECT total(reaching) FROM suspects WHERE pause = l.pause AND tid IN (l.tid, p.tid)
               AND cause NOT IN CAUSES(is_fault)) < (synced_ts - ts) / 2)
WHERE rank = 1;

-- A short wait for running code often falls between two CPU samples. Where several were sampled, and all
-- show one method, it stands for the shorter ones that nothing else explains.
INSERT INTO safepoint_delays
SELECT p.id, 'reach', late.cause, NULL, NULL, late.stack_id, synced_ts - ts
FROM (SELECT recording_id, pid, d.cause, d.stack_id, max(d.dur) AS longest
      FROM safepoint_delays AS d
      CROSS JOIN pauses AS p ON p.id = d.stall_id
      LEFT JOIN stack_rows AS s ON s.id = d.stack_id
      WHERE d.cause IN ('loop', 'jvm')
      GROUP BY 1, 2
      HAVING count(*) > 1 AND count(DISTINCT ifnull(place, '')) = 1) AS late
CROSS JOIN pauses AS p USING (recording_id, pid)
WHERE synced_ts - ts BETWEEN max(1000000, (end_ts - ts) / 2 + 1) AND longest
  AND p.id NOT IN (SELECT stall_id FROM safepoint_delays)
  AND NOT EXISTS (SELECT 1 FROM suspects WHERE pause = p.id AND reaching > (synced_ts - ts) / 2 AND NOT ifnull(internal, 0));

-- A collection waits for its slowest worker. The JVM's compilers run on meanwhile, and are none.
INSERT INTO safepoint_delays
SELECT pause, 'collect', cause, tid, thread_id,
       (SELECT stack_id FROM holdups WHERE pause = s.pause AND tid = s.tid AND cause = s.cause
        ORDER BY stack_id IS NULL, working DESC, stack_id),
       working
FROM (SELECT s.*, row_number() OVER (PARTITION BY pause ORDER BY working DESC, s.tid) AS rank
      FROM suspects AS s
      CROSS JOIN pauses AS p ON p.id = pause
      CROSS JOIN threads AS t ON t.id = thread_id
      WHERE collection NOT NULL AND end_ts - synced_ts >= 1000000 AND s.internal
        AND cause <> 'run_queue' AND ifnull(name, '') NOT GLOB '*Compiler*'
        AND ifnull(name, '') NOT GLOB 'VM Periodic*' AND ifnull(name, '') NOT GLOB 'G1 Service*'
        AND iif(cause IN CAUSES(is_fault), all_working, working) > (end_ts - synced_ts) / 3) AS s
WHERE rank = 1;

-- name: add_stalls
-- JDK 17 to 19 call a collection preventive also when it makes room for a humongous array.
INSERT INTO stall_details (stall_id, operation, reason)
SELECT id, ifnull(operation, 'unknown operation'),
       (SELECT iif(reason = 'G1 Preventive Collection'
                   AND EXISTS (SELECT 1 FROM stack_frames AS f
                               WHERE f.stack_id = p.stack_id AND f.name GLOB '*::attempt_allocation_humongous*'),
                   'G1 Humongous Allocation', reason)
        FROM collections WHERE rowid = collection)
FROM pauses AS p
WHERE safepoint NOT NULL;

-- What took over half of a pause, and the stall that had it, if that was for a file or in housekeeping.
CREATE TEMP TABLE main_delays (pause INTEGER PRIMARY KEY, phase, cause, stack_id, thread_id, stall_id, file);
INSERT OR IGNORE INTO main_delays
SELECT p.id, phase, cause, d.stack_id, thread_id, NULL, NULL
FROM safepoint_delays AS d
CROSS JOIN pauses AS p ON p.id = d.stall_id
WHERE dur > (end_ts - ts) / 2;

-- The JVM's housekeeping is over at once, unless it lacks a CPU as other threads do.
REPLACE INTO main_delays
SELECT p.id, NULL, s.cause, NULL, s.thread_id, NULL, NULL
FROM suspects AS s
CROSS JOIN pauses AS p ON p.id = s.pause
LEFT JOIN main_delays AS m ON m.pause = p.id
WHERE s.cause = 'run_queue' AND reaching + working > (end_ts - ts) / 2
  AND collection IS NULL AND p.stack_id IS NULL AND ifnull(m.cause, s.cause) = s.cause
  AND s.tid IN (p.tid, (SELECT tid FROM safepoint_delays WHERE stall_id = p.id AND cause = s.cause));

UPDATE main_delays SET stall_id = found.id, file = iif(phase IS NULL, NULL, found.detail)
FROM (SELECT m.pause, s.id, s.detail, max(s.dur)
      FROM (SELECT 1 FROM main_delays WHERE cause = 'file_io' OR cause IN CAUSES(is_fault) OR phase IS NULL LIMIT 1)
      CROSS JOIN stalls AS s
      CROSS JOIN main_delays AS m
      WHERE (s.cause IN ('file_io', 'run_queue') OR s.topic_by = 1) AND s.count = 1
        AND m.pause = (SELECT iif(end_ts > s.ts, id, NULL) FROM pauses
                       WHERE recording_id = s.recording_id AND pid = s.pid AND ts < s.ts + s.dur ORDER BY ts DESC)
        AND m.thread_id = s.thread_id AND m.cause = s.cause AND (s.cause <> 'run_queue' OR phase IS NULL)
      GROUP BY 1) AS found
WHERE main_delays.pause = found.pause;

-- The first of these decides what a pause is a part of: a file that it waited for, the thread that it waited
-- for, the heap's own collections, another reason of the JVM's, and the method that asked for it. The line
-- whose allocation happened to start a collection is no cause, nor is one that met a biased lock.
INSERT INTO stalls (id, recording_id, ts, pid, stack_id, cause, dur, self_dur, count, longest, detail, topic_by)
SELECT id, recording_id, ts, pid, iif(kind = 'late', late_stack_id, stack_id), iif(safepoint, 'safepoint', 'stopped'),
       end_ts - ts, end_ts - ts, 1, end_ts - ts,
       CASE kind WHEN 'file' THEN 'waiting for ' || ifnull(file, 'a file') WHEN 'reason' THEN reason
                 WHEN 'bias' THEN 'RevokeBias' ELSE operation || ifnull(', ' || reason, '') END,
       CASE WHEN kind IN ('late', 'asked') THEN 0 WHEN kind = 'heap' OR safepoint IS NULL THEN 2 ELSE 1 END
FROM (SELECT p.id, recording_id, ts, pid, p.stack_id, safepoint, end_ts, d.operation, reason, file,
             m.stack_id AS late_stack_id,
             CASE WHEN m.cause = 'file_io' OR file NOT NULL THEN 'file'
                  WHEN phase = 'reach' AND m.cause NOT IN CAUSES(lacks_cpu)
                       AND (SELECT place FROM stack_rows WHERE id = m.stack_id) NOT NULL THEN 'late'
                  WHEN reason GLOB 'Metadata*' OR reason GLOB '*Humongous*' OR reason GLOB 'CodeCache*' THEN 'reason'
                  WHEN d.operation GLOB '*RevokeBias' THEN 'bias'
                  WHEN d.operation GLOB '*Metadata*' THEN NULL
                  WHEN reason GLOB '*Alloc*' OR reason GLOB 'G1 * Pause' OR reason GLOB 'CMS *'
                       OR reason IN ('G1 Preventive Collection', 'GCLocker Initiated GC', 'Ergonomics', 'Warmup',
                                     'Proactive', 'High Usage', 'Timer', 'Concurrent GC', 'Upgrade To Full GC', 'No GC')
                       OR reason IS NULL AND (d.operation GLOB '*Alloc*' OR d.operation GLOB 'G1IncCollection*'
                                              OR d.operation GLOB 'G1Pause*' OR d.operation GLOB 'G1Concurrent'
                                              OR d.operation GLOB 'CGC*') THEN 'heap'
                  WHEN (SELECT place FROM stack_rows WHERE id = p.stack_id) NOT NULL THEN 'asked' END AS kind
      FROM pauses AS p
      LEFT JOIN stall_details AS d ON d.stall_id = p.id
      LEFT JOIN main_delays AS m ON pause = p.id);
