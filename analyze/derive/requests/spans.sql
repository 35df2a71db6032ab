-- Which spans are requests. The others keep their rows, with the reason in `left_out`.

-- name: keep_last_look
-- A silent span has no reply. An open one counts only from the last look, and only if it got no reply
-- afterwards. One that was then closed without a reply, as when its process is killed, stays open.
CREATE TEMP TABLE silent_spans AS
SELECT rowid AS id, *, iif(vthread > 0, -vthread, tid) AS reader
FROM server_spans
WHERE reply_after IS NULL AND streaming IS NULL;
CREATE INDEX temp.silent_spans_key ON silent_spans (ts);

CREATE TEMP TABLE stale_spans AS
SELECT id FROM silent_spans AS s
WHERE open NOT NULL
  AND NOT EXISTS (SELECT 1 FROM last_looks AS l
                  WHERE l.recording_id = s.recording_id AND l.pid = s.pid
                    AND s.ts + s.dur BETWEEN l.ts AND l.ts + l.dur)
UNION
SELECT s.id
FROM (SELECT 1 FROM silent_spans WHERE open NOT NULL LIMIT 1)
CROSS JOIN server_spans AS ended
CROSS JOIN silent_spans AS s USING (ts, recording_id, connection)
WHERE (ended.reply_after NOT NULL OR ended.streaming) AND s.open NOT NULL;
INSERT INTO stale_spans
SELECT closed.id
FROM silent_spans AS closed
CROSS JOIN silent_spans AS s USING (ts, recording_id, connection)
WHERE closed.open IS NULL AND s.open NOT NULL AND s.id NOT IN stale_spans;
DELETE FROM server_spans WHERE rowid IN stale_spans;
DELETE FROM silent_spans WHERE id IN stale_spans;

-- A request stays with its reader until that thread reads another.
CREATE TEMP TABLE last_reads AS
SELECT recording_id, pid, iif(vthread > 0, -vthread, tid) AS reader, max(ts + read_after) AS ts
FROM (SELECT 1 FROM silent_spans WHERE open = 'read' LIMIT 1)
CROSS JOIN server_spans
WHERE iif(vthread > 0, -vthread, tid) IN (SELECT reader FROM silent_spans WHERE open = 'read')
GROUP BY 1, 2, 3;
CREATE INDEX temp.last_reads_key ON last_reads (recording_id, pid, reader, ts);

UPDATE server_spans SET undivided = 1, brief_blocked = NULL, brief_runnable = NULL
WHERE rowid IN (SELECT id FROM silent_spans AS s
                CROSS JOIN last_reads AS l USING (recording_id, pid, reader)
                WHERE open = 'read' AND l.ts = s.ts + read_after);
UPDATE server_spans SET tid = NULL, cpu = NULL
WHERE rowid IN (SELECT id FROM silent_spans WHERE open NOT NULL AND open <> 'read');

-- name: find_pushes
-- See bpf/lib/prompts.h. A write is unprompted if a thread that had been resting set it off: one that
-- was idle, or asleep and the only thread that ever does. A virtual thread has no prompt, so its own
-- sleep stands in. Under TLS a thread that reads and writes is left alone: its replies are HTTP's
-- far more often, which an event loop can put off with a timer.
CREATE TEMP TABLE prompted AS
SELECT rowid AS id, recording_id, pid, connection, port, ts + read_after AS read_ts,
       iif(writer_vthread > 0, -writer_vthread, prompt_tid) AS prompter,
       ts + iif(writer_vthread > 0, reply_after, prompt_after) AS prompt_ts
FROM server_spans
WHERE protocol IN ('tls', 'other') AND inferred IS NULL
  AND iif(writer_vthread > 0, writer_vthread IS NOT vthread,
          prompt_tid NOT NULL AND (protocol = 'other' OR writer_tid <> tid));

CREATE TEMP TABLE rests AS
SELECT recording_id, pid, iif(unmounted, -vthread, tid) AS prompter, ts + dur AS end_ts,
       idle AND NOT unmounted AS is_idle, waker_kind_id IN (LABEL(timer), LABEL(unknown)) AS may_have_timed_out
FROM (SELECT 1 FROM prompted LIMIT 1)
CROSS JOIN wait_rows
WHERE iif(unmounted, -vthread, tid) IN (SELECT prompter FROM prompted)
  AND (idle AND NOT unmounted OR cause_id IN (SELECT id FROM labels WHERE text = 'sleep'));
CREATE INDEX temp.rests_key ON rests (recording_id, pid, prompter, end_ts);

CREATE TEMP TABLE unprompted (id INTEGER PRIMARY KEY);
INSERT INTO unprompted
SELECT id
FROM (SELECT *, min(prompter) OVER one = max(prompter) OVER one AND count(*) OVER one > 1 AS is_alone
      FROM prompted
      WINDOW one AS (PARTITION BY recording_id, connection)) AS p
WHERE (SELECT end_ts > read_ts AND (is_idle OR is_alone) FROM rests AS r
       WHERE r.recording_id = p.recording_id AND r.pid = p.pid AND r.prompter = p.prompter
         AND end_ts <= prompt_ts + 1000000
       ORDER BY end_ts DESC);

-- One span proves nothing. A connection, or a writer, pushes if nine tenths of at least five are so.
CREATE TEMP TABLE push_candidates AS
SELECT s.rowid AS id, recording_id, pid, connection, port, ts, read_after, reply_after,
       s.rowid IN unprompted AS is_unprompted,
       lag(ts + dur) OVER (PARTITION BY recording_id, connection ORDER BY ts) AS written_ts,
       iif(writer_vthread > 0, -writer_vthread, writer_tid) AS writer
FROM (SELECT 1 FROM unprompted LIMIT 1)
CROSS JOIN server_spans AS s
WHERE protocol IN ('tls', 'other') AND inferred IS NULL;

CREATE TEMP TABLE pushing_connections AS
SELECT recording_id, connection FROM push_candidates WHERE reply_after NOT NULL
GROUP BY 1, 2 HAVING count(*) >= 5 AND avg(is_unprompted) >= 0.9
UNION
SELECT recording_id, connection
FROM (SELECT *, count(*) OVER one AS spans, avg(is_unprompted) OVER one AS share
      FROM push_candidates WHERE reply_after NOT NULL
      WINDOW one AS (PARTITION BY recording_id, port, writer))
WHERE spans >= 5 AND share >= 0.9;

-- A reader may wake the writer by chance, over a lock, so that the read seems to prompt the next push.
-- On such a connection, it did not if the writer lay idle until its timer was due, and had not written
-- since. That can be just before the read.
UPDATE server_spans SET left_out = 'push'
WHERE rowid IN (SELECT id FROM push_candidates AS c
                WHERE (recording_id, connection) IN pushing_connections
                  AND (reply_after IS NULL OR id IN (SELECT id FROM prompted)
                       OR (SELECT end_ts > ifnull(written_ts, c.ts) AND is_idle AND may_have_timed_out FROM rests AS r
                           WHERE r.recording_id = c.recording_id AND r.pid = c.pid AND r.prompter = c.writer
                             AND end_ts <= c.ts + reply_after
                           ORDER BY end_ts DESC)));

-- name: wait_threshold
-- No row unless there are both waits and spans.
SELECT threshold FROM sources
WHERE source = 'waits' AND threshold NOT NULL AND EXISTS (SELECT 1 FROM server_spans)
ORDER BY 1;

-- name: begin_waits_inside
-- Filled by waits_inside.c.
CREATE TEMP TABLE waits_inside (id, cause_id, stack_id, expects_reply);
CREATE TEMP TABLE waits_outside (cause_id, stack_id, count);

-- name: mark_waits_inside
-- A thread that hands a request on goes back to where it always waits for work, and may still write
-- the reply. Such a place is also seen outside requests. A blocking read is too, and is no hand-off;
-- but where no reply need be due, it is the wait for the next message. A consumer polls and commits
-- from one method, so its polls say nothing of that place's other waits.
CREATE TEMP TABLE idle_places AS
SELECT cause_id, stack_id, k.place, total(inside) AS inside, total(outside) AS outside,
       (SELECT text = 'net_wait' FROM labels WHERE id = cause_id)
       AND NOT EXISTS (SELECT 1 FROM stack_frames AS f
                       WHERE f.stack_id = k.id AND (lower(name) GLOB '*epoll*' OR name GLOB '*io_uring*'))
           AS is_read
FROM (SELECT cause_id, stack_id, 1 AS inside, 0 AS outside FROM waits_inside
      UNION ALL
      SELECT cause_id, stack_id, 0, count FROM waits_outside
      WHERE stack_id NOT IN (SELECT id FROM poll_stacks WHERE kind = 'stepped'))
JOIN stack_rows AS k ON k.id = stack_id
GROUP BY 1, 2;

UPDATE wait_rows SET idle = 0
WHERE rowid IN (SELECT w.id
                FROM waits_inside AS w
                JOIN (SELECT cause_id, stack_id, is_read,
                             total(inside) OVER one > 4 * total(outside) OVER one AS is_of_requests
                      FROM idle_places
                      WINDOW one AS (PARTITION BY cause_id, place)) USING (cause_id, stack_id)
                WHERE iif(is_read, expects_reply, is_of_requests));

-- name: judge_unanswered
-- A client can speak last without asking: an acknowledgement, a stream of metrics, HTTP/2's own
-- frames. So a message without a reply needs a sign that one is due. It has one if it is unread, is
-- HTTP, is TLS on a port that replies, or if its reader has not gone back to waiting for work.
CREATE TEMP TABLE reader_rests AS
SELECT recording_id, pid, iif(vthread > 0, -vthread, tid) AS reader, ts
FROM (SELECT 1 FROM silent_spans WHERE protocol NOT NULL LIMIT 1)
CROSS JOIN wait_rows
WHERE idle AND iif(vthread > 0, -vthread, tid) IN (SELECT reader FROM silent_spans);
CREATE INDEX temp.reader_rests_key ON reader_rests (recording_id, pid, reader, ts);

CREATE TEMP TABLE replying_ports AS
SELECT DISTINCT recording_id, port
FROM (SELECT 1 FROM silent_spans WHERE protocol = 'tls' LIMIT 1)
CROSS JOIN server_spans
WHERE reply_after NOT NULL AND left_out IS NULL;

CREATE TEMP TABLE open_spans AS
SELECT u.id, s.recording_id, s.pid, s.port, s.ts, s.dur, s.open, reader, s.left_out,
       s.undivided AND NOT rested AS is_with_reader,
       CASE WHEN s.protocol IS NULL THEN s.open IS NOT 'read unseen'
            ELSE s.protocol IN ('http', 'http2', 'grpc') OR NOT rested AND (s.undivided OR s.open IS NULL)
                 OR s.protocol = 'tls' AND (s.recording_id, s.port) IN replying_ports
       END AS is_due
FROM (SELECT id, reader,
             EXISTS (SELECT 1 FROM reader_rests AS r
                     WHERE r.recording_id = u.recording_id AND r.pid = u.pid AND r.reader = u.reader
                       AND r.ts BETWEEN u.ts + read_after AND u.ts + dur) AS rested
      FROM silent_spans AS u) AS u
CROSS JOIN server_spans AS s ON s.rowid = u.id;

-- The rest count on a port with such a request that is old, or where a thread got stuck just after
-- one came, or in a process whose threads are stuck at locks. Some virtual threads may be of any age.
CREATE TEMP TABLE stuck_starts AS
SELECT recording_id, pid, ts, awaits = 'lock' OR pinned NOT NULL OR cause IN CAUSES(stops_process)
           OR unmounted AND ts IN (SELECT from_ts FROM mount_windows) AS suits_any
FROM open_waits
WHERE NOT idle AND dur >= STUCK_TIME;
CREATE INDEX temp.stuck_starts_key ON stuck_starts (recording_id, pid, ts);

CREATE TEMP TABLE stuck_ports AS
SELECT DISTINCT recording_id, port
FROM open_spans AS s
WHERE open NOT NULL AND left_out IS NULL AND dur >= STUCK_TIME
  AND (is_due OR (recording_id, pid) IN (SELECT recording_id, pid FROM stuck_starts WHERE suits_any)
       OR EXISTS (SELECT 1 FROM stuck_starts AS w
                  WHERE w.recording_id = s.recording_id AND w.pid = s.pid
                    AND w.ts BETWEEN s.ts - 50000000 AND s.ts + STUCK_TIME + s.dur / 100));

UPDATE open_spans SET left_out = 'no reply due'
WHERE left_out IS NULL AND NOT is_due
  AND ((recording_id, port) NOT IN stuck_ports
       OR open = 'read unseen' AND (recording_id, port) IN (SELECT recording_id, port FROM overlaps));

-- Under load some request is always under way. Open ones are unanswered only if they are unlike the
-- answered: the Nth oldest is older than the Nth longest reply took, and than a pause of 100 ms.
CREATE TEMP TABLE ranked_open AS
SELECT recording_id, pid, dur, row_number() OVER (PARTITION BY recording_id, pid ORDER BY dur DESC) AS rank
FROM open_spans
WHERE open NOT NULL AND left_out IS NULL AND dur >= 100000000;

CREATE TEMP TABLE ranked_replies AS
SELECT recording_id, pid, dur, row_number() OVER (PARTITION BY recording_id, pid ORDER BY dur DESC) AS rank
FROM (SELECT recording_id, pid, max(dur) AS dur
      FROM (SELECT 1 FROM ranked_open LIMIT 1)
      CROSS JOIN server_spans
      WHERE reply_after NOT NULL AND left_out IS NULL AND dur >= 100000000
      GROUP BY recording_id, pid, connection, ts);
CREATE INDEX temp.ranked_replies_key ON ranked_replies (recording_id, pid, rank);

-- Nothing is under way in a process that stays stopped, however long earlier replies took.
UPDATE open_spans SET left_out = 'in flight'
WHERE open NOT NULL AND left_out IS NULL
  AND PROCESS_KEY NOT IN (SELECT PROCESS_KEY FROM open_waits
                          WHERE dur >= STUCK_TIME AND cause IN CAUSES(stops_process))
  AND PROCESS_KEY NOT IN (SELECT PROCESS_KEY
                          FROM ranked_open AS o
                          LEFT JOIN ranked_replies AS r USING (recording_id, pid, rank)
                          WHERE o.dur > ifnull(r.dur, 0));

UPDATE server_spans SET left_out = s.left_out
FROM open_spans AS s
WHERE server_spans.rowid = s.id AND s.left_out NOT NULL;
DELETE FROM open_spans WHERE open IS NULL;
CREATE INDEX temp.open_spans_key ON open_spans (recording_id, pid, reader);

-- name: pair_with_callers
-- A span is a call if its client is another recorded process that serves requests itself. Two hashes
-- are now and then equal by chance, but not for half of a connection's spans.
CREATE TEMP TABLE asked AS
SELECT rowid AS id, recording_id, pid, ts, exchange
FROM client_spans
WHERE (SELECT count(*) FROM (SELECT DISTINCT recording_id, pid FROM threads)) > 1 AND exchange NOT NULL
  AND PROCESS_KEY IN (SELECT PROCESS_KEY FROM server_spans WHERE left_out IS NULL);
CREATE INDEX temp.asked_key ON asked (exchange);

CREATE TEMP TABLE paired_spans (client_span_id INTEGER PRIMARY KEY, span_id INTEGER);
INSERT OR REPLACE INTO paired_spans
SELECT client_span_id, id
FROM (SELECT *, avg(client_span_id NOT NULL) OVER (PARTITION BY recording_id, connection) AS share
      FROM (SELECT s.rowid AS id, recording_id, connection, dur,
                   (SELECT id FROM asked AS a
                    WHERE a.exchange = s.exchange AND (a.recording_id <> s.recording_id OR a.pid <> s.pid)
                      AND a.ts BETWEEN s.ts - MAX_CLOCK_DIFFERENCE AND s.ts + MAX_CLOCK_DIFFERENCE)
                       AS client_span_id
            FROM (SELECT 1 FROM asked LIMIT 1)
            CROSS JOIN server_spans AS s
            WHERE left_out IS NULL AND exchange NOT NULL))
WHERE client_span_id NOT NULL AND share >= 0.5
ORDER BY dur, id;

UPDATE server_spans SET client_span_id = p.client_span_id
FROM paired_spans AS p
WHERE server_spans.rowid = p.span_id;
