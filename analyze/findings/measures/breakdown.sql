-- Each kind of event is first made the view `events`, so that the queries at the end fit them all.
-- `shape` and `outcome` are the text and the result as they are grouped.

-- name: begin
DROP VIEW IF EXISTS temp.events;

-- name: traces
-- Linux's numbers, which are the same on x86-64 and arm64 whatever this machine's are.
CREATE TEMP TABLE IF NOT EXISTS errnos (result INTEGER PRIMARY KEY, name TEXT);
INSERT OR IGNORE INTO errnos
SELECT -1 - key, value
FROM json_each('["EPERM", "ENOENT", "ESRCH", "EINTR", "EIO", "ENXIO", "E2BIG", "ENOEXEC", "EBADF",
    "ECHILD", "EAGAIN", "ENOMEM", "EACCES", "EFAULT", "ENOTBLK", "EBUSY", "EEXIST", "EXDEV",
    "ENODEV", "ENOTDIR", "EISDIR", "EINVAL", "ENFILE", "EMFILE", "ENOTTY", "ETXTBSY", "EFBIG",
    "ENOSPC", "ESPIPE", "EROFS", "EMLINK", "EPIPE", "EDOM", "ERANGE", "EDEADLK", "ENAMETOOLONG",
    "ENOLCK", "ENOSYS", "ENOTEMPTY", "ELOOP", null, "ENOMSG", "EIDRM", "ECHRNG", "EL2NSYNC",
    "EL3HLT", "EL3RST", "ELNRNG", "EUNATCH", "ENOCSI", "EL2HLT", "EBADE", "EBADR", "EXFULL",
    "ENOANO", "EBADRQC", "EBADSLT", null, "EBFONT", "ENOSTR", "ENODATA", "ETIME", "ENOSR",
    "ENONET", "ENOPKG", "EREMOTE", "ENOLINK", "EADV", "ESRMNT", "ECOMM", "EPROTO", "EMULTIHOP",
    "EDOTDOT", "EBADMSG", "EOVERFLOW", "ENOTUNIQ", "EBADFD", "EREMCHG", "ELIBACC", "ELIBBAD",
    "ELIBSCN", "ELIBMAX", "ELIBEXEC", "EILSEQ", "ERESTART", "ESTRPIPE", "EUSERS", "ENOTSOCK",
    "EDESTADDRREQ", "EMSGSIZE", "EPROTOTYPE", "ENOPROTOOPT", "EPROTONOSUPPORT", "ESOCKTNOSUPPORT",
    "EOPNOTSUPP", "EPFNOSUPPORT", "EAFNOSUPPORT", "EADDRINUSE", "EADDRNOTAVAIL", "ENETDOWN",
    "ENETUNREACH", "ENETRESET", "ECONNABORTED", "ECONNRESET", "ENOBUFS", "EISCONN", "ENOTCONN",
    "ESHUTDOWN", "ETOOMANYREFS", "ETIMEDOUT", "ECONNREFUSED", "EHOSTDOWN", "EHOSTUNREACH",
    "EALREADY", "EINPROGRESS", "ESTALE", "EUCLEAN", "ENOTNAM", "ENAVAIL", "EISNAM", "EREMOTEIO",
    "EDQUOT", "ENOMEDIUM", "EMEDIUMTYPE", "ECANCELED", "ENOKEY", "EKEYEXPIRED", "EKEYREVOKED",
    "EKEYREJECTED", "EOWNERDEAD", "ENOTRECOVERABLE", "ERFKILL", "EHWPOISON"]')
WHERE value NOT NULL
UNION ALL
VALUES (-512, 'ERESTARTSYS'), (-513, 'ERESTARTNOINTR'), (-514, 'ERESTARTNOHAND'),
       (-516, 'ERESTART_RESTARTBLOCK');

CREATE TEMP VIEW events AS
SELECT recording_id, ts, pid, tid, thread_id, vthread, stack_id, source, name, text, shape,
       ifnull(errno, result) AS result, failed,
       CASE WHEN failed THEN ifnull(errno, result) WHEN result NOT NULL THEN 'ok' END AS outcome,
       count, dur, NULL AS bytes
FROM (SELECT *, (SELECT name FROM errnos WHERE errnos.result = traces.result) AS errno,
             iif(source IN CAUSES(is_call), result <> 0, result BETWEEN -4095 AND -1) AS failed
      FROM traces);

-- name: locks
CREATE TEMP VIEW events AS
SELECT recording_id, ts, pid, tid, thread_id, vthread, stack_id, NULL AS source, NULL AS name,
       class AS text, class AS shape, NULL AS result, 0 AS failed, NULL AS outcome, 1 AS count,
       dur, NULL AS bytes
FROM locks;

-- name: allocs
CREATE TEMP VIEW events AS
SELECT recording_id, ts, pid, tid, thread_id, vthread, stack_id, NULL AS source, NULL AS name,
       class AS text, class AS shape, NULL AS result, 0 AS failed, NULL AS outcome, 1 AS count,
       NULL AS dur, max(bytes, 0) AS bytes
FROM allocs;

-- name: classes
CREATE TEMP VIEW events AS
SELECT recording_id, ts, pid, tid, thread_id, vthread, stack_id, NULL AS source,
       iif(loaded, 'load', 'unload') AS name, class AS text, class AS shape, NULL AS result,
       0 AS failed, NULL AS outcome, 1 AS count, NULL AS dur, NULL AS bytes
FROM classes;

-- name: groups
-- :keys has a bit for each column, in their order. Beside the one max(), the other columns are
-- those of the part with the longest event, or without times, of the largest part.
WITH parts AS MATERIALIZED (
    SELECT source, name, outcome, shape, stack_id, iif(vthread > 0, -1, thread_id) AS thread_id,
           tid, total(count) AS count, sum(dur + 0.0) AS ns, max(dur) AS longest,
           sum(bytes + 0.0) AS bytes, ts
    FROM events AS e
    WHERE IN_FILTER(e) AND (:source IS NULL OR source = :source)
      AND (:name IS NULL OR name GLOB :name)
      AND (:text IS NULL OR text GLOB :text OR shape GLOB :text) AND (failed OR NOT :only_failed)
      AND (NOT :only_slow OR dur >= (SELECT ifnull(min(threshold), 0) FROM sources
                                     WHERE source = :source))
    GROUP BY 1, 2, 3, 4, 5, 6, (ts - :columns_from) / nullif(:column_ns, 0)
), places AS MATERIALIZED (
    SELECT id, place, place_line,
           iif(:keys & 4,
               (SELECT name || ifnull(':' || line, '') FROM stack_frames
                WHERE stack_id = s.id AND kind NOT IN ('native', 'kernel')
                  AND depth > (SELECT min(depth) FROM stack_frames
                               WHERE stack_id = s.id AND name = s.place)
                ORDER BY depth), NULL) AS caller,
           iif(:keys & 512, (SELECT text FROM stacks WHERE id = s.id), NULL) AS stack
    FROM stack_rows AS s
    WHERE id IN (SELECT stack_id FROM parts)
), named AS (
    SELECT parts.*, place, place_line, caller, stack,
           iif(thread_id = -1, '(virtual threads)', ifnull(t.name, 'tid ' || parts.tid)) AS thread,
           iif(thread_id = -1, '(virtual threads)', t.pool) AS pool
    FROM parts
    LEFT JOIN places ON places.id = stack_id
    LEFT JOIN threads AS t ON t.id = thread_id
)
SELECT place, place_line, caller, thread, pool, source, name, outcome, shape, stack, total(count),
       sum(ns), longest, sum(bytes), sum(bytes) / total(sum(bytes)) OVER (), stack_id,
       count(*) OVER (), by_column(ts, ifnull(bytes, ns), count), max(ifnull(longest, -1.0 / (ifnull(bytes, count) + 1)))
FROM named
GROUP BY iif(:keys & 1, place, 0), iif(:keys & 2, place_line, 0), caller,
         iif(:keys & 8, thread, 0), iif(:keys & 16, pool, 0), iif(:keys & 32, source, 0),
         iif(:keys & 64, name, 0), iif(:keys & 128, outcome, 0), iif(:keys & 256, shape, 0), stack
ORDER BY sum(bytes) DESC, iif(:only_failed, NULL, sum(ns)) DESC, total(count) DESC, 1, 2, 9, 7, 8
LIMIT :limit;

-- name: each
-- Laid out like "groups".
SELECT place, place_line, NULL, ifnull(t.name, 'tid ' || e.tid), NULL, source, e.name, result, text,
       NULL, count, dur, NULL, bytes, NULL, stack_id, ts, e.pid, e.tid, vthread
FROM events AS e
LEFT JOIN stack_rows ON stack_rows.id = stack_id
LEFT JOIN threads AS t ON t.id = thread_id
WHERE IN_FILTER(e) AND (:source IS NULL OR source = :source)
  AND (:name IS NULL OR e.name GLOB :name)
  AND (:text IS NULL OR text GLOB :text OR shape GLOB :text) AND (failed OR NOT :only_failed)
ORDER BY ts, e.tid;

-- name: tried
-- A source of traces that was asked for, or any where the input is a log alone.
SELECT source FROM sources WHERE source IN ('trace', 'files') OR source IN CAUSES(is_call)
UNION ALL
SELECT 'trace' WHERE NOT EXISTS (SELECT 1 FROM recordings);

-- name: gaps
SELECT 'threshold', max(threshold), NULL
FROM sources
WHERE source = :source AND state <> 'unavailable'
HAVING max(threshold) > 0
UNION ALL
SELECT DISTINCT state, NULL, ifnull(reason, 'no reason was recorded')
FROM sources
WHERE source = :source AND state <> 'on' AND ifnull(pid = :pid, 1)
UNION ALL
SELECT 'lost', total(count), ifnull(reason, 'no reason was recorded')
FROM losses
WHERE source = :source AND count > 0 AND ts < :to AND ts + dur >= :from
GROUP BY reason;
