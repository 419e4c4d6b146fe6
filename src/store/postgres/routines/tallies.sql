-- A task's counts are the sum of its rows in "tallies". A write gathers its changes in a setting, and ends by inserting
-- one row for each task, so writers share no row and take no lock. Sweeps fold the rows into one for each task.
--
-- A fold records its snapshot, as a bookmark does. That snapshot could not see the transaction of any row that is still
-- live, so xids find the live rows and dead rows are never read. A fold only tries its advisory lock.

CREATE OR REPLACE FUNCTION tally(_task text, _live bigint, _ready bigint, _failed bigint, _waiting bigint = 0)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _all jsonb := coalesce(nullif(current_setting('raincheck.tallies', true), ''), '{}')::jsonb;
  _was jsonb := coalesce(_all -> _task, '[0, 0, 0, 0]'); _ignored text;
BEGIN
  _all[_task] := to_jsonb(ARRAY[_was[0]::bigint + _live, _was[1]::bigint + _ready, _was[2]::bigint + _failed,
    _was[3]::bigint + _waiting]);
  _ignored := set_config('raincheck.tallies', _all::text, true);
END $$;

CREATE OR REPLACE FUNCTION save_tallies() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _all jsonb := nullif(current_setting('raincheck.tallies', true), '')::jsonb;
BEGIN
  IF _all IS NULL THEN RETURN; END IF;
  INSERT INTO tallies (task, live, ready, failed, waiting)
  SELECT key, value[0]::bigint, value[1]::bigint, value[2]::bigint, coalesce(value[3]::bigint, 0)
  FROM jsonb_each(_all) WHERE value <> '[0, 0, 0, 0]';
  PERFORM set_config('raincheck.tallies', '', true);
END $$;

CREATE OR REPLACE FUNCTION latest_fold() RETURNS folds LANGUAGE plpgsql STABLE AS $$
DECLARE
  f folds;
BEGIN
  SELECT * INTO f FROM folds ORDER BY n DESC LIMIT 1;
  -- After a restore into another server, the transaction ids mean nothing.
  IF f.server_start IS DISTINCT FROM pg_postmaster_start_time() THEN f.next_xid := '0'; END IF;
  RETURN f;
END $$;

CREATE OR REPLACE FUNCTION tallies_since(f folds)
RETURNS TABLE (place tid, task text, live bigint, ready bigint, failed bigint, waiting bigint) LANGUAGE sql STABLE AS $$
  SELECT t.* FROM (SELECT DISTINCT known FROM unnest(f.open_xids) known WHERE known < f.next_xid) xids,
    LATERAL (SELECT ctid, task, live, ready, failed, waiting FROM tallies WHERE xid = known OFFSET 0) t
  UNION ALL SELECT ctid, task, live, ready, failed, waiting FROM tallies WHERE xid >= f.next_xid
$$;

CREATE OR REPLACE FUNCTION read_tallies() RETURNS TABLE (task text, live bigint, ready bigint, failed bigint, waiting bigint)
LANGUAGE plpgsql STABLE AS $$
DECLARE
  f folds := latest_fold();
BEGIN
  RETURN QUERY SELECT t.task, sum(t.live)::bigint, sum(t.ready)::bigint, sum(t.failed)::bigint, sum(t.waiting)::bigint
  FROM tallies_since(f) t GROUP BY 1;
END $$;

-- Folds once enough rows have gathered.
CREATE OR REPLACE FUNCTION fold_tallies() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  f folds; _snapshot pg_snapshot; _folded bigint;
BEGIN
  IF NOT pg_try_advisory_xact_lock(lock_key('fold')) THEN RETURN; END IF;
  f := latest_fold();
  IF (SELECT count(*) - count(DISTINCT task) FROM (SELECT task FROM tallies_since(f) LIMIT :MAX_FOLDED) t) < :SPARE_TALLIES
  THEN RETURN; END IF;
  WITH gone AS (
    DELETE FROM tallies WHERE ctid = ANY (ARRAY(SELECT place FROM tallies_since(f) LIMIT :MAX_FOLDED)) RETURNING *
  ), summed AS (
    INSERT INTO tallies (task, live, ready, failed, waiting)
    SELECT task, sum(live), sum(ready), sum(failed), sum(waiting) FROM gone GROUP BY task
    HAVING (sum(live), sum(ready), sum(failed), sum(waiting)) <> (0, 0, 0, 0)
  )
  SELECT count(*), pg_current_snapshot() INTO _folded, _snapshot FROM gone;
  -- Some rows may be left, and only the old snapshot finds those.
  IF _folded = :MAX_FOLDED THEN RETURN; END IF;
  DELETE FROM folds WHERE n = f.n;
  INSERT INTO folds VALUES (nextval('counter'), pg_postmaster_start_time(), pg_snapshot_xmax(_snapshot),
    ARRAY(SELECT pg_snapshot_xip(_snapshot)) || pg_current_xact_id());
END $$;
