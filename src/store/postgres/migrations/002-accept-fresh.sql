-- Drops a routine whose return type changed, which CREATE OR REPLACE cannot do. It locks no table.
DROP FUNCTION IF EXISTS accept_fresh;
