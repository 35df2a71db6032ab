-- name: identity
SELECT application_id, user_version FROM pragma_application_id, pragma_user_version;

-- name: begin
-- The file has a temporary name until it is whole, so nothing needs to be rolled back.
PRAGMA page_size = 16384;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA cache_size = -16384;
PRAGMA temp.journal_mode = OFF;
BEGIN;

-- name: tables
SELECT name FROM sqlite_schema WHERE type = 'table';

-- name: columns
SELECT name FROM pragma_table_info(:table);

-- name: has_column
-- Only a stored column of a plain table: anything else would run the file's own SQL.
SELECT 1 FROM sqlite_schema AS s, pragma_table_info(:table) AS c
WHERE s.type = 'table' AND s.name = :table AND s.rootpage > 0 AND c.name = :column;
