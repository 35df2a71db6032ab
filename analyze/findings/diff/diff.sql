-- name: requests
SELECT count(*), total(ok = 0), count(span_id),
       total(span_id NOT NULL
             AND dur < 2 * (SELECT total(c.dur) FROM request_cause_rows AS c
                            WHERE request_id = r.id AND NOT inferred AND cause <> 'unexplained')),
       count(client_dur), min(r.ts), max(r.ts), total(NOT answered), EXISTS (SELECT 1 FROM looks),
       EXISTS (SELECT 1 FROM hangs WHERE ts < :to AND ts + dur >= :from AND pid = ifnull(:pid, pid)),
       EXISTS (SELECT 1 FROM wait_rows WHERE waker_kind_id NOT NULL) OR NOT EXISTS (SELECT 1 FROM wait_rows)
FROM request_rows AS r
WHERE IS_JUDGED(r);

-- name: server_times
SELECT each_row(:visitor, ts, dur, route_id) FROM request_rows AS r WHERE span_id NOT NULL AND IS_JUDGED(r);

-- name: client_times
SELECT each_row(:visitor, ts, client_dur, route_id)
FROM request_rows AS r
WHERE client_dur NOT NULL AND IS_JUDGED(r);

-- name: routes
-- The busiest, each with what it is called in any run. A number is not the same in two, nor need a port be.
SELECT id, name, key
FROM (SELECT id, name, iif(basis IN ('number', 'opaque', 'handler'), handler, name) AS key, requests
      FROM routes
      CROSS JOIN (SELECT route_id AS id, count(*) AS requests FROM request_rows AS r WHERE IS_JUDGED(r) GROUP BY 1)
          USING (id)
      WHERE basis <> 'port' AND (SELECT count(*) FROM routes) > 1)
WHERE key NOT NULL
GROUP BY key HAVING count(*) = 1
ORDER BY requests DESC, id
LIMIT :limit;

-- name: all_times
SELECT each_row(:visitor, ts, dur) FROM request_rows AS r WHERE IS_JUDGED(r);

-- name: settings
-- Left out: what differs in every run, and what was measured rather than set. Where processes or
-- hosts differ, a key has all of their values.
SELECT key, group_concat(value, ', ')
FROM (SELECT key, value
      FROM facts
      WHERE (pid IS NULL OR :pid IS NULL OR pid = :pid) AND key NOT NULL AND value NOT NULL
        AND key NOT GLOB 'recorder.*' AND key NOT GLOB 'process.*'
        AND key NOT GLOB 'jvm.safepoint*' AND key NOT GLOB 'faults.*'
        AND key NOT GLOB '*.beside_heap_bytes'
        AND key NOT IN ('cgroup.path', 'cpu.skipped_ticks', 'cpu.stolen_percent', 'jvm.heap_live_bytes')
      UNION
      SELECT 'kernel.release', kernel FROM recordings WHERE kernel NOT NULL
      ORDER BY 1, 2)
GROUP BY key
ORDER BY key;

-- name: commands
SELECT value FROM facts WHERE key = 'process.command' AND pid = ifnull(:pid, pid);

-- name: in_requests
-- This and the next two give enum column of slices.c. A pause has a stack only if its topic goes by
-- the method.
SELECT each_row(:visitor, r.ts, cause_number(ifnull(c.cause, 'unexplained')),
                iif(c.stack_id AND c.cause = 'safepoint',
                    (SELECT c.stack_id FROM main.stalls WHERE id = c.stall_id AND topic_by = 0), c.stack_id),
                ifnull(c.dur, r.dur), iif(c.cause IN CAUSES(is_running), c.weight, c.dur))
FROM request_rows AS r
LEFT JOIN request_part_rows AS c ON c.request_id = r.id AND iif(:by_roots, is_root, is_own)
WHERE IS_JUDGED(r);

-- name: in_threads
-- The waits of the JVM's own threads hold up nobody.
SELECT each_row(:visitor, ts, cause_number(cause), iif(topic_by, NULL, stack_id), self_dur, self_dur)
FROM stalls AS s
WHERE IN_FILTER(s) AND cause NOT NULL
  AND (cause IN CAUSES(hurts_in_jvm)
       OR thread_id IS NULL OR thread_id NOT IN (SELECT id FROM threads WHERE internal));

-- name: on_cpu
SELECT each_row(:visitor, ts, cause_number(SAMPLE_CAUSE), stack_id, period, period)
FROM sample_rows AS s
WHERE event_id IN (SELECT id FROM labels WHERE text = 'cpu') AND IN_FILTER(s);

-- name: method
SELECT place FROM stack_rows WHERE id = :id AND place NOT NULL;

-- name: watch
-- Of one source: its threshold, why it saw only a part (if that can hide time), its losses, and
-- whether it was tried.
-- A JVM without symbols still gives its safepoints, unless it could only count them.
SELECT (SELECT max(threshold) FROM sources WHERE source = :source),
       (SELECT ifnull(reason, 'no reason was recorded')
        FROM sources
        WHERE source = :source AND state = 'partial' AND (pid IS NULL OR :pid IS NULL OR pid = :pid)
          AND (source = 'mounts' OR source = 'jvm' AND NOT EXISTS (SELECT 1 FROM safepoints))),
       (SELECT total(count) FROM losses WHERE source = :source AND ts < :to AND ts + dur >= :from),
       EXISTS (SELECT 1 FROM sources WHERE source = :source);

-- name: kept
SELECT CASE :source
       WHEN 'faults' THEN (SELECT count(*) FROM fault_rows WHERE ts >= :from AND ts < :to)
       WHEN 'waits' THEN (SELECT count(*) FROM wait_rows WHERE ts >= :from AND ts < :to)
       WHEN 'jvm' THEN (SELECT count(*) FROM safepoints WHERE ts >= :from AND ts < :to)
       WHEN 'mounts' THEN (SELECT count(*) FROM mount_rows WHERE ts >= :from AND ts < :to)
       WHEN 'cpu' THEN (SELECT count(*) FROM sample_rows WHERE ts >= :from AND ts < :to)
       WHEN 'requests' THEN (SELECT count(*) FROM server_spans WHERE ts >= :from AND ts < :to)
       ELSE (SELECT count(*) FROM stalls WHERE stack_id NOT NULL AND ts >= :from AND ts < :to)
       END;

-- name: stalls_of_cause
SELECT total(count), ifnull(max(longest), 0)
FROM stalls AS s
WHERE cause = :cause AND IN_FILTER(s)
  AND (cause <> 'starved' OR id NOT IN (SELECT stall_id FROM starvations WHERE harmless));
