-- name: has_key
SELECT 1 FROM pragma_index_list(:table) WHERE "unique"
UNION ALL
SELECT 1 FROM pragma_table_info(:table) WHERE pk;

-- name: add_recording
INSERT INTO recordings (id, host, kernel, ts, dur, complete, fault_threshold)
SELECT :recording, :host, :kernel, :ts, :dur, :complete, ifnull(max(threshold), 0)
FROM sources
WHERE recording_id = :recording AND source = 'faults';

-- name: add_loss
INSERT INTO losses (recording_id, ts, dur, source, count, reason)
VALUES (:recording, :ts, :dur, 'recording', :count, :reason);

-- name: name_pools
UPDATE threads SET pool = pool_name(name);
