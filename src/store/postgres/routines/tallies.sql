-- A task's counts are the sum of its rows in "tallies". A write gathers its changes in a setting, and ends by inserting
-- one row for each task, so writers share no row and take no lock. Sweeps fold the rows into one for each task.
--
-- A fold records its snapshot, as a bookmark does. That snapshot could not see the transaction of any row that is still
-- live, so xids find the live rows and dead rows are never read. A fold only tries its advisory lock.

CREATE OR REPLACE FUNCTION tally(_task text, _live bigint, _ready bigint, _failed bigint, _waiting bigint = 0)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _ignored text;
BEGIN
  _ignored := set_config('raincheck.tallies', concat(current_setting('raincheck.tallies', true), ',[', to_json(_task), ',',
    _live, ',', _ready, ',', _failed, ',', _waiting, ']'), true);
END $$;

CREATE OR REPLACE FUNCTION save_tallies() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _changes text := nullif(current_setting('raincheck.tallies', true), '');
BEGIN
  IF _changes IS NULL THEN RETURN; END IF;
  INSERT INTO tallies (task, live, ready, failed, waiting)
  SELECT * FROM (
    SELECT c ->> 0, sum(c[1]::int), sum(c[2]::int), sum(c[3]::int), sum(c[4]::int)
    FROM jsonb_array_elements(('[' || substr(_changes, 2) || ']')::jsonb) c GROUP BY 1) sums (task, a, b, c, d)
  WHERE (a, b, c, d) <> (0, 0, 0, 0);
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
