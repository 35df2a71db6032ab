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
