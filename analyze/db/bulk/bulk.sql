-- name: columns
WITH given AS (SELECT key, value FROM json_each('["' || replace(:columns, ', ', '","') || '"]'))
SELECT (SELECT key FROM given WHERE value = name), pk, dflt_value, (SELECT count(*) FROM given)
FROM pragma_table_info(:table)
ORDER BY cid;

-- name: roots
SELECT rootpage, type = 'index' FROM sqlite_schema WHERE tbl_name = :table AND rootpage;

-- name: scanned_columns
-- Where each is stored, with -1 for the rowid; and the table's first page.
SELECT key, iif(value = 'rowid' OR pk, -1, cid), (SELECT rootpage FROM sqlite_schema WHERE name = :table)
FROM json_each('["' || replace(:columns, ', ', '","') || '"]')
LEFT JOIN pragma_table_info(:table) ON name = value;
