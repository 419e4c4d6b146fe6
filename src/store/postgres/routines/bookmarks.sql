-- Finds a task's live rows in "queue" and "leases". While any transaction in the database stays open, deleted rows stay
-- in the indexes, so a scan from the start would read every row that was ever claimed. A task's bookmark records:
--
--   fronts               the first turn of each tenant and priority, or NULL if there are too many;
--   lease_xids           the transactions whose leases remain;
--   next_xid, open_xids  the snapshot in which both were read.
--
-- Any other live row is an "arrival": that snapshot could not see its transaction, so its xid finds it. An old bookmark
-- is thus still correct. A writer only tries the bookmark's advisory lock, and without it saves nothing. Saving inserts
-- a row with a higher "n" and deletes the old one, so that a scan meets the live row first.

CREATE OR REPLACE FUNCTION bookmark_of(_task text) RETURNS bookmarks LANGUAGE plpgsql STABLE AS $$
DECLARE
  b bookmarks;
BEGIN
  SELECT * INTO b FROM bookmarks WHERE task = _task ORDER BY n DESC LIMIT 1;
  -- After a restore into another server, the transaction ids mean nothing.
  IF b.server_start IS DISTINCT FROM pg_postmaster_start_time() THEN
    b := (_task, b.n, pg_postmaster_start_time(), '0', '{}', NULL, '{}', 0, b.mean_run_ms, 0)::bookmarks;
  END IF;
  RETURN b;
END $$;

CREATE OR REPLACE FUNCTION leases_of(b bookmarks) RETURNS SETOF leases LANGUAGE sql STABLE AS $$
  SELECT l.* FROM (SELECT DISTINCT known FROM unnest(b.lease_xids || b.open_xids) known WHERE known < b.next_xid) xids,
    LATERAL (SELECT * FROM leases WHERE task = b.task AND xid = known OFFSET 0) l
  UNION ALL SELECT * FROM leases WHERE task = b.task AND xid >= b.next_xid
$$;

-- The fronts from one tenant on, found by a skip scan of the queue's index.
CREATE OR REPLACE FUNCTION scan_fronts(_task text, _tenant text) RETURNS SETOF front LANGUAGE sql STABLE AS $$
  WITH RECURSIVE hop AS (
    (SELECT tenant, rank, turn FROM queue WHERE task = _task AND tenant >= _tenant AND turn IS NOT NULL
     ORDER BY tenant, rank, turn LIMIT 1)
    UNION ALL SELECT next.* FROM hop, LATERAL (
      SELECT * FROM (
        (SELECT tenant, rank, turn FROM queue
         WHERE task = _task AND tenant = hop.tenant AND rank > hop.rank AND turn IS NOT NULL ORDER BY rank, turn LIMIT 1)
        UNION ALL (SELECT tenant, rank, turn FROM queue
         WHERE task = _task AND tenant > hop.tenant AND turn IS NOT NULL ORDER BY tenant, rank, turn LIMIT 1)) either
      LIMIT 1) next)
  SELECT * FROM hop
$$;

-- Brings a bookmark up to date, in one snapshot, without saving it. From 5000 arrivals on, it is cheaper to scan for
-- the fronts afresh. More than 200 fronts are not kept, since every write would have to check them all.
CREATE OR REPLACE FUNCTION survey(b bookmarks) RETURNS bookmarks LANGUAGE plpgsql STABLE AS $$
DECLARE
  _snapshot pg_snapshot := pg_current_snapshot();
BEGIN
  WITH arrivals AS (
    SELECT q.* FROM unnest(b.open_xids) known,
      LATERAL (SELECT tenant, rank, turn FROM queue WHERE task = b.task AND xid = known OFFSET 0) q
    UNION ALL SELECT tenant, rank, turn FROM queue WHERE task = b.task AND xid >= b.next_xid LIMIT :MAX_ARRIVALS
  ), arrived AS (
    SELECT count(*) FROM arrivals
  ), floors AS (
    SELECT tenant, rank, min(turn) AS turn FROM (TABLE arrivals UNION ALL SELECT * FROM unnest(b.fronts)) known GROUP BY 1, 2
  )
  SELECT count(*), coalesce(array_agg(DISTINCT xid), '{}'), ARRAY(SELECT pg_snapshot_xip(_snapshot)),
    (SELECT count FROM arrived),
    CASE WHEN b.fronts IS NOT NULL AND (SELECT count FROM arrived) < :MAX_ARRIVALS
    THEN ARRAY(
      SELECT (f.tenant, f.rank, first.turn)::front FROM floors f, LATERAL (
        SELECT turn FROM queue WHERE task = b.task AND tenant = f.tenant AND rank = f.rank AND turn >= f.turn
        ORDER BY turn LIMIT 1) first
      ORDER BY f.tenant, f.rank)
    ELSE ARRAY(SELECT (tenant, rank, turn)::front FROM scan_fronts(b.task, '') LIMIT :MAX_FRONTS + 1) END
  INTO b.running, b.lease_xids, b.open_xids, b.arrivals, b.fronts FROM leases_of(b);
  IF cardinality(b.fronts) > :MAX_FRONTS THEN b.fronts := NULL; END IF;
  b.next_xid := pg_snapshot_xmax(_snapshot);
  RETURN b;
END $$;

-- At a stricter isolation level, changing a bookmark could fail a caller's transaction.
CREATE OR REPLACE FUNCTION may_move_bookmark(_task text) RETURNS boolean LANGUAGE sql AS $$
  SELECT current_setting('transaction_isolation') = 'read committed'
    AND pg_try_advisory_xact_lock(lock_key('bookmark ' || _task))
$$;

CREATE OR REPLACE FUNCTION save_bookmark(b bookmarks) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  -- A snapshot does not list its own transaction, which may yet write more.
  WITH old AS (DELETE FROM bookmarks WHERE task = b.task AND n >= b.n)
  INSERT INTO bookmarks VALUES (b.task, nextval('counter'), b.server_start, b.next_xid,
    b.open_xids || pg_current_xact_id(), b.fronts, b.lease_xids, b.running, b.mean_run_ms);
END $$;

-- Surveys a task, and saves the bookmark if it has moved, or has many arrivals that the next survey would reread.
-- A task's first bookmark is always saved, since sweeps find its leases through it.
CREATE OR REPLACE FUNCTION move_bookmark(_task text, _adding boolean) RETURNS bookmarks LANGUAGE plpgsql AS $$
DECLARE
  _old bookmarks := bookmark_of(_task);
  b bookmarks := survey(_old);
  _stale boolean := _adding OR b.arrivals > :MANY_ARRIVALS
    OR (b.fronts, b.lease_xids) IS DISTINCT FROM (_old.fronts, _old.lease_xids);
BEGIN
  IF b.n IS NULL OR (_stale AND may_move_bookmark(_task)) THEN PERFORM save_bookmark(b); END IF;
  RETURN b;
END $$;

-- One tenant's fronts, the highest priority first.
CREATE OR REPLACE FUNCTION fronts_of(b bookmarks, _tenant text) RETURNS front[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  _fronts front[] := '{}'::front[]; f front;
BEGIN
  IF b.fronts IS NOT NULL THEN
    FOREACH f IN ARRAY b.fronts LOOP
      IF f.tenant = _tenant THEN _fronts := _fronts || f; END IF;
    END LOOP;
    RETURN _fronts;
  END IF;
  f.rank := -2147483648;
  LOOP
    SELECT tenant, rank, turn INTO f FROM queue
    WHERE task = b.task AND tenant = _tenant AND rank > f.rank AND turn IS NOT NULL ORDER BY rank, turn LIMIT 1;
    EXIT WHEN NOT FOUND;
    _fronts := _fronts || f;
  END LOOP;
  RETURN _fronts;
END $$;

-- Counts a tenant's claimable operations, up to _cap: those ahead of _rank and _turn, or by default all of them.
CREATE OR REPLACE FUNCTION count_ready(b bookmarks, _tenant text, _cap bigint, _rank int = NULL, _turn bigint = NULL)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
  _count bigint := 0; f front;
BEGIN
  FOREACH f IN ARRAY fronts_of(b, _tenant) LOOP
    EXIT WHEN f.rank > _rank OR _count = _cap;
    SELECT _count + count(*) INTO _count FROM (
      SELECT FROM queue WHERE task = b.task AND tenant = _tenant AND rank = f.rank
        AND turn >= f.turn AND turn < CASE WHEN f.rank = _rank THEN _turn ELSE 9223372036854775807 END
      LIMIT _cap - _count) ahead;
  END LOOP;
  RETURN _count;
END $$;
