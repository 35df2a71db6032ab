-- `twin` tells apart the rows that began in the same nanosecond.

-- name: hosts
SELECT count(DISTINCT host) FROM recordings WHERE ts > 0;

-- name: begin
CREATE TEMP TABLE exported_findings (
    ts, end_ts, topic, rank, pid, cause, method, line, detail, route, total_ns, requests, each_ns, tail_share,
    inferred, rule, change);
CREATE TEMP TABLE exported_stacks (id INTEGER PRIMARY KEY, digest, frames, method, line, state);

-- name: next_part
SELECT ts FROM request_rows AS r WHERE IN_FILTER(r) AND ts > :from ORDER BY id LIMIT 1 OFFSET 250000;

-- name: add_finding
INSERT INTO exported_findings
SELECT max(min(ts), :from), min(max(ts + dur), :to), digest(printf('%s %d %s', :cause, :process, :subject)), :rank,
       nullif(:process, 0), :cause, :method, nullif(:line, 0), :detail, :its_route, :total, :requests, :each,
       :millionths / 1e6, :inferred, :rule, :change
FROM recordings;

-- name: name_stacks
WITH texts AS MATERIALIZED (
    SELECT s.*, ifnull((SELECT group_concat(frame, ';')
                        FROM (SELECT name || ifnull(':' || line, '') AS frame FROM stack_frames
                              WHERE stack_id = s.id ORDER BY depth DESC)), '') AS frames
    FROM stack_rows AS s
    WHERE id IN (SELECT stack_id FROM stalls AS s WHERE IN_FILTER(s)
                 UNION
                 SELECT c.stack_id FROM request_rows AS r CROSS JOIN request_root_rows AS c ON request_id = r.id
                 WHERE IN_FILTER(r)))
INSERT INTO exported_stacks
SELECT id, substr(digest(state || frames), 17), frames, place, place_line, state FROM texts;

-- name: recordings
SELECT (SELECT max(host) FROM recordings) AS "host String", :service AS "service String", :version AS "version String",
       max(ts, :from) AS "ts Int64", min(ts + dur, :to) - max(ts, :from) AS "dur Int64", kernel AS "kernel String",
       (SELECT max(value) FROM facts WHERE recording_id = r.id AND key = 'jvm.version') AS "java String",
       complete AS "complete UInt8",
       (SELECT total(count) FROM losses WHERE recording_id = r.id AND ts < :to AND ts + dur >= :from) AS "lost Int64",
       (SELECT group_concat(DISTINCT source) FROM sources WHERE recording_id = r.id AND state <> 'unavailable')
           AS "sources String"
FROM recordings AS r
WHERE ts < :to AND ts + dur > :from;

-- name: findings
SELECT (SELECT max(host) FROM recordings) AS "host String", :service AS "service String", :version AS "version String",
       ts AS "ts Int64", end_ts - ts AS "dur Int64", topic AS "topic String", rank AS "rank UInt32",
       pid AS "pid Nullable(Int64)", cause AS "cause String", method AS "method String", line AS "line Nullable(Int64)",
       detail AS "detail String", route AS "route String", total_ns AS "total_ns Nullable(Int64)",
       requests AS "requests Nullable(Int64)", each_ns AS "each_ns Nullable(Int64)",
       tail_share AS "tail_share Nullable(Float64)", inferred AS "inferred UInt8", rule AS "rule String",
       change AS "advice String"
FROM exported_findings;

-- name: requests
SELECT (SELECT max(host) FROM recordings) AS "host String", :service AS "service String", :version AS "version String",
       ts AS "ts Int64", row_number() OVER (PARTITION BY ts ORDER BY id) AS "twin UInt32", dur AS "dur Int64",
       client_dur AS "client_dur Nullable(Int64)", pid AS "pid Nullable(Int64)", port AS "port Nullable(Int64)",
       route AS "route String", protocol AS "protocol String", slow AS "slow UInt8", ok AS "ok Nullable(UInt8)",
       answered AS "answered UInt8", is_call AS "is_call UInt8", streaming AS "streaming UInt8",
       inferred AS "inferred UInt8", trace_id AS "trace_id String"
FROM requests AS r
WHERE IN_FILTER(r);

-- name: request_causes
WITH chosen AS (
    SELECT id, ts, dur, slow, route_id, row_number() OVER (PARTITION BY ts ORDER BY id) AS twin
    FROM request_rows AS r
    WHERE IN_FILTER(r))
SELECT (SELECT max(host) FROM recordings) AS "host String", :service AS "service String", :version AS "version String",
       r.ts AS "ts Int64", twin AS "twin UInt32",
       row_number() OVER (PARTITION BY r.id ORDER BY c.dur DESC, cause, c.from_ts) AS "rank UInt32",
       (SELECT name FROM routes WHERE id = route_id) AS "route String", slow AS "slow UInt8",
       ifnull(cause, 'unexplained') AS "cause String", ifnull(c.dur, r.dur) AS "dur Int64",
       method AS "method String", line AS "line Nullable(Int64)",
       (SELECT detail FROM main.stalls WHERE id = stall_id) AS "detail String",
       inferred AS "inferred UInt8", behind AS "behind UInt8", k.digest AS "stack String"
FROM chosen AS r
LEFT JOIN request_part_rows AS c ON c.request_id = r.id AND is_root
LEFT JOIN exported_stacks AS k ON k.id = c.stack_id;

-- name: stalls
SELECT (SELECT max(host) FROM recordings) AS "host String", :service AS "service String", :version AS "version String",
       ts AS "ts Int64", pid AS "pid Int64", row_number() OVER (PARTITION BY ts, pid ORDER BY s.id) AS "twin UInt32",
       cause AS "cause String", dur AS "dur Int64", self_dur AS "self_dur Int64", count AS "count Int64",
       method AS "method String", line AS "line Nullable(Int64)", detail AS "detail String",
       (SELECT name FROM threads WHERE id = thread_id) AS "thread String",
       (SELECT pool FROM threads WHERE id = thread_id) AS "pool String",
       nullif(vthread, 0) AS "vthread Nullable(Int64)", k.digest AS "stack String"
FROM stalls AS s
LEFT JOIN exported_stacks AS k ON k.id = s.stack_id
WHERE IN_FILTER(s);

-- name: stacks
SELECT (SELECT max(host) FROM recordings) AS "host String", digest AS "stack String", frames AS "frames String",
       state AS "state String"
FROM exported_stacks;
