-- What routes.c asks, and how routes get their names.

-- name: begin
CREATE TEMP TABLE last_numbers (key INTEGER PRIMARY KEY, same_key, opaque, template);
INSERT OR REPLACE INTO last_numbers
SELECT recording_id << 32 | number, recording_id << 32 | same_as, opaque, template
FROM route_numbers
WHERE number BETWEEN 1 AND 0xffffffff AND same_as BETWEEN 1 AND 0xffffffff
ORDER BY rowid;

-- name: label
SELECT text FROM labels WHERE id = :id;

-- name: describe
-- As `enum description`, for the key :id. A number's name is only to tell it from others.
SELECT CASE WHEN :id < 0 THEN 'pool' WHEN :id >> 32 = 0 THEN 'port' WHEN template NOT NULL THEN 'template'
            WHEN opaque THEN 'opaque' ELSE 'number' END,
       CASE WHEN :id < 0 THEN 'work' || ifnull((SELECT ' of ' || pool FROM threads WHERE id = -:id), '')
            WHEN :id = 1 THEN 'Unix socket'
            WHEN :id >> 32 = 0 THEN 'port ' || (:id - 1)
            ELSE ifnull(template, char(1) || ifnull(same_key, :id)) END,
       ifnull(same_key, :id)
FROM (SELECT 1)
LEFT JOIN last_numbers ON key = :id;

-- name: keep_threshold
-- That of all requests.
CREATE TEMP TABLE common_threshold AS SELECT :slow_from AS slow_from;

-- name: sample
-- Of many requests, some will do.
CREATE TEMP TABLE route_sample (id INTEGER PRIMARY KEY, route_id, dur, slow);
INSERT INTO route_sample
WITH RECURSIVE sample (id) AS (
    SELECT 1 WHERE EXISTS (SELECT 1 FROM routes) AND EXISTS (SELECT 1 FROM server_spans)
    UNION ALL
    SELECT id + 1 + (id * 2654435761 >> 8) % (last / 20000 + 1)
    FROM sample, (SELECT max(id) AS last FROM request_rows)
    WHERE id < last
)
SELECT id, route_id, dur, slow FROM sample CROSS JOIN request_rows USING (id) WHERE route_id NOT NULL;

-- Filled by handled.c, from their own parts: a stack that tells of their code, or a wait for memory or a CPU.
CREATE TEMP TABLE sampled_parts (id INTEGER, stack_id, afflicted_ns);

-- name: sampled_requests
SELECT id FROM route_sample ORDER BY id;

-- name: find_afflicted
-- Nobody designs a route to wait for its memory or for a CPU. One whose ordinary requests mostly do is judged
-- beside all others.
UPDATE routes SET judged_as = NULL
WHERE (SELECT count(*) FROM routes WHERE judged_as = id) > 1
  AND id IN (SELECT route_id
             FROM route_sample
             LEFT JOIN (SELECT id, total(afflicted_ns) AS ns FROM sampled_parts WHERE afflicted_ns GROUP BY 1) USING (id)
             WHERE NOT slow
             GROUP BY 1
             HAVING 2 * total(ns) > total(dur));

UPDATE request_rows AS r SET slow = CLIENTS_TIME >= (SELECT slow_from FROM common_threshold)
WHERE EXISTS (SELECT 1 FROM routes WHERE judged_as IS NULL)
  AND route_id IN (SELECT id FROM routes WHERE judged_as IS NULL) AND answered AND NOT is_call AND NOT streaming;

-- name: find_stacks
CREATE TEMP TABLE route_stacks AS
SELECT route_id, stack_id, count(*) AS uses FROM sampled_parts CROSS JOIN route_sample USING (id)
WHERE stack_id NOT NULL
GROUP BY 1, 2;

-- Filled by stack_methods.c. The outermost frame has the height 0, and its callees less. An entry is a method of the
-- application that a library has called.
CREATE TEMP TABLE stack_methods (stack_id INTEGER, name TEXT, height INTEGER, is_entry INTEGER);

-- name: stacks
SELECT id, frame_ids FROM stack_rows WHERE id IN (SELECT stack_id FROM route_stacks);

-- name: find_handlers
-- A route's handler is the application's method that most of its stacks have and those of other routes
-- lack; of equals, the outermost that has a name of its own. One or two samples can strike in any code.
CREATE INDEX temp.stack_methods_key ON stack_methods (stack_id);

CREATE TEMP TABLE route_methods AS
SELECT route_id, name, total(uses) / whole AS share, total(uses) AS uses, max(height) AS height
FROM (SELECT *, total(uses) OVER (PARTITION BY route_id) AS whole
      FROM route_stacks
      WHERE stack_id IN (SELECT stack_id FROM stack_methods))
CROSS JOIN stack_methods USING (stack_id)
GROUP BY 1, 2;

UPDATE routes SET handler = best.name
FROM (SELECT route_id, name,
             row_number() OVER (PARTITION BY route_id
                                ORDER BY round(share - elsewhere, 1) DESC, name GLOB '*.lambda$*', height DESC, name) AS place
      FROM (SELECT m.*, (total(share) OVER (PARTITION BY m.name) - share)
                        / max((SELECT count(DISTINCT route_id) FROM route_methods) - 1, 1) AS elsewhere
            FROM route_methods AS m)
      WHERE share >= 0.5 AND elsewhere < 0.9 AND uses >= 3) AS best
WHERE id = route_id AND place = 1;

-- name: split_ports
-- Where nothing shows the path, a request that has a stack goes by its outermost entry, unless nearly all
-- have that one, as they would a filter. A fast request seldom has a stack, so such a route cannot show
-- what is normal for it.
CREATE TEMP TABLE entries AS
SELECT route_id, stack_id, name, max(m.height)
FROM route_stacks
CROSS JOIN stack_methods AS m USING (stack_id)
CROSS JOIN route_methods USING (route_id, name)
WHERE is_entry AND share < 0.9 AND route_id IN (SELECT id FROM routes WHERE basis = 'port')
GROUP BY 1, 2;

INSERT INTO routes (name, handler, basis, judged_as)
SELECT DISTINCT r.name, e.name, 'handler', route_id FROM entries AS e CROSS JOIN routes AS r ON r.id = route_id
ORDER BY route_id, e.name;
UPDATE routes SET handler = NULL WHERE id IN (SELECT route_id FROM entries);

-- name: entry_routes
-- This and the next are for handled.c.
SELECT each_row(:visitor, route_id, stack_id, h.id)
FROM entries AS e JOIN routes AS h ON h.judged_as = e.route_id AND h.basis = 'handler' AND h.handler = e.name
WHERE stack_id BETWEEN 0 AND 0xffffffff;

-- name: set_handlers
UPDATE request_rows SET route_id = handler_route(id) WHERE handler_route(id);

-- name: name
-- Each connection has its own numbers for fields from before the recording, and each recording has its
-- own for paths. Their handlers show which are one route.
CREATE TEMP TABLE same_routes (id INTEGER PRIMARY KEY, same_as);
INSERT INTO same_routes
SELECT * FROM (
    SELECT id, min(id) OVER (PARTITION BY handler, place) AS same_as
    FROM (SELECT id, handler,
                 iif(basis = 'opaque', 1,
                     row_number() OVER (PARTITION BY handler, basis, substr(name, 2) >> 32 ORDER BY id)) AS place
          FROM routes
          WHERE basis IN ('number', 'opaque') AND handler NOT NULL))
WHERE same_as <> id;

UPDATE request_rows SET route_id = (SELECT same_as FROM same_routes WHERE id = route_id)
WHERE EXISTS (SELECT 1 FROM same_routes) AND route_id IN (SELECT id FROM same_routes);
DELETE FROM routes WHERE id IN (SELECT id FROM same_routes);

UPDATE routes SET name = iif(basis IN ('number', 'opaque'), 'route ' || id, name)
                         || ifnull(' (' || short_method(handler) || ')', '')
WHERE basis NOT IN ('template', 'label');
