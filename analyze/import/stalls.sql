-- How `stalls` is derived. A cause joins by adding its rows to `spans` under "collect", and its
-- rank to reports/causes.c. `thread` is the thread's id, or a stand-in where an event has none.

-- name: collect
CREATE TEMP TABLE spans (
    thread INTEGER, recording_id, ts INTEGER, pid, tid, thread_id, cpu, stack_id, vthread,
    cause, dur INTEGER, detail
);

INSERT INTO spans
SELECT ifnull(thread_id, -(recording_id << 32 | tid & 0xffffffff)), *
FROM (SELECT recording_id, ts, pid, tid, thread_id, cpu, stack_id, vthread, 'compaction', dur,
             result
      FROM compactions
      UNION ALL
      SELECT recording_id, ts, pid, tid, thread_id, cpu, stack_id, vthread, 'reclaim', dur, scope
      FROM reclaims)
WHERE ts NOT NULL;

-- A pinned wait counts even if it is idle, since it still takes a carrier from others.
INSERT INTO spans
SELECT ifnull(thread_id, -(recording_id << 32 | tid & 0xffffffff)), recording_id, ts, pid, tid,
       thread_id, cpu, stack_id, vthread, 'pinned', dur,
       CASE WHEN pinned = 'Object.wait' THEN pinned
            WHEN pinned = 'monitor' AND cause = 'monitor' THEN 'entering a monitor'
            ELSE CASE cause WHEN 'sleep' THEN 'sleep'
                            WHEN 'park' THEN 'park'
                            WHEN 'monitor' THEN 'entering a monitor'
                            WHEN 'file_io' THEN 'file I/O'
                            WHEN 'net_wait' THEN 'network wait'
                            WHEN 'run_queue' THEN 'waiting for a CPU'
                            ELSE 'blocked' END
                 || CASE pinned WHEN 'monitor' THEN ' in synchronized'
                                WHEN 'class initializer' THEN ' in a class initializer'
                                WHEN 'native frame' THEN ' in a native frame'
                                WHEN 'unknown' THEN ', pinned for an unknown reason'
                                ELSE ', pinned by ' || pinned END
       END
FROM waits
WHERE pinned NOT NULL AND ts NOT NULL;

-- Filled by fast_faults.c: the faults that are spans of their own, and the sums of the others,
-- each under the last fault in it. `stack_from` is the fault whose stack stands for the row.
CREATE TEMP TABLE single_faults (fault_id, stack_from);
CREATE TEMP TABLE fault_sums (fault_id, stack_from, dur, count, longest);

-- name: inner_spans
SELECT thread, ts, 0 FROM spans WHERE cause IN ('compaction', 'reclaim') ORDER BY 1, 2;

-- name: weighted_faults
SELECT series, ts, fault_id FROM fault_causes WHERE weight NOT NULL AND fast ORDER BY 1, 2, 3;

-- name: faults
SELECT series, ts, dur, fast, fault_id, coalesce(path_id, region_id), weight, weight_count
FROM fault_causes
WHERE ts NOT NULL;

-- name: add_faults
INSERT INTO spans
SELECT series >> 2, recording_id, ts, pid, tid, thread_id, cpu,
       ifnull(stack_id, (SELECT stack_id FROM fault_rows WHERE rowid = stack_from)), vthread,
       cause, dur, (SELECT text FROM labels WHERE id = ifnull(path_id, region_id))
FROM single_faults
CROSS JOIN fault_causes USING (fault_id);

-- name: ordered_spans
SELECT thread, ts, dur, cause, detail, recording_id, pid, tid, thread_id, cpu, stack_id, vthread
FROM spans
ORDER BY thread, ts, dur DESC, rowid DESC;

-- name: add_fault_sums
INSERT INTO stalls (recording_id, ts, pid, tid, thread_id, cpu, stack_id, vthread, cause, dur,
                    self_dur, count, detail, longest)
SELECT recording_id, ts, pid, tid, thread_id, cpu,
       (SELECT stack_id FROM fault_rows WHERE rowid = stack_from), vthread, cause, s.dur,
       s.dur, s.count, (SELECT text FROM labels WHERE id = ifnull(path_id, region_id)), s.longest
FROM fault_sums AS s
CROSS JOIN fault_causes USING (fault_id);
