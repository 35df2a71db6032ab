-- What overlapping.c reads. A thread and a connection each have their recording in the upper half.

-- name: has_transfers
SELECT 1 FROM transfers;

-- name: transfers
SELECT each_row(:visitor, ts + dur, written, recording_id << 32 | tid, recording_id << 32 | connection, rowid, bytes,
                tls)
FROM transfers
WHERE ts NOT NULL AND dur BETWEEN 0 AND ts;

-- name: rests
-- Each wait for work, its waker, and whether it is known to have been at a socket. A reader also waits for its
-- client. The JVM's own threads take no request, though any thread wakes a compiler.
SELECT each_row(:visitor, ts, dur, recording_id << 32 | tid, iif(waker_pid = pid, recording_id << 32 | waker_tid, 0),
                polls)
FROM (SELECT recording_id, pid, ts, dur, tid, thread_id, waker_pid, waker_tid,
             cause_id = LABEL(net_wait) AS polls
      FROM wait_rows
      WHERE (idle OR peer_id = LABEL(client)) AND NOT unmounted
        AND cause_id IN (SELECT id FROM labels WHERE text IN CAUSES(only_waits))
      UNION ALL
      SELECT recording_id, pid, ts, dur, tid, thread_id, waker_pid, waker_tid, 0 FROM wakeups WHERE idle OR NOT dur)
WHERE ts NOT NULL AND PROCESS_KEY IN (SELECT PROCESS_KEY FROM transfers)
  AND ifnull(thread_id, 0) NOT IN (SELECT id FROM threads WHERE internal);

-- name: mounts
SELECT each_row(:visitor, ts, dur, recording_id << 32 | tid, VTHREAD_KEY, cause_id NOT NULL)
FROM mount_rows
WHERE ts NOT NULL AND vthread > 0 AND PROCESS_KEY IN (SELECT PROCESS_KEY FROM transfers);

-- name: begin
CREATE TEMP TABLE carried (read_id, write_id, reply_ts, reply_bytes);

-- name: add_spans
INSERT INTO server_spans (recording_id, ts, pid, tid, thread_id, vthread, dur, read_after, reply_after, writer_tid,
                          writer_thread_id, writer_vthread, port, connection, request_bytes, reply_bytes,
                          arrival_seen, undivided, protocol, inferred)
SELECT r.recording_id, r.ts, r.pid, r.tid, r.thread_id, r.vthread, w.ts - r.ts, r.dur, reply_ts - r.ts, w.tid,
       w.thread_id, w.vthread, r.port, r.connection, r.bytes, reply_bytes, r.dur > 0, 0, iif(r.tls, 'tls', 'other'), 1
FROM carried
CROSS JOIN transfers AS r ON r.rowid = read_id
CROSS JOIN transfers AS w ON w.rowid = write_id
ORDER BY r.ts;
