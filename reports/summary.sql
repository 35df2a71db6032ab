-- name: subject
SELECT (SELECT group_concat(host, ', ') FROM (SELECT DISTINCT host FROM recordings ORDER BY 1)),
       count(*), min(pid),
       min((SELECT value FROM facts AS f
            WHERE f.recording_id = p.recording_id AND f.pid = p.pid AND key = 'process.name'))
FROM (SELECT DISTINCT recording_id, pid FROM threads WHERE pid = ifnull(:pid, pid)) AS p;
