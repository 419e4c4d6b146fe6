-- Leases queued operations. Tasks, and the tenants within each, are served in rounds of equal shares, and one that
-- cannot use its share drops out. _bytes is what is left of CLAIM_BYTES. Overdue operations are left for the sweep.
-- A claim waits for the advisory locks of tasks with a maxRunning or a rateLimit. It skips any row that is locked.

-- Leases up to _count operations from the front of one tenant's queue.
CREATE OR REPLACE FUNCTION lease_front(b bookmarks, _tenant text, _count int, _worker text, _lease_ms bigint, _now bigint,
  _progress text, INOUT _bytes bigint, OUT _claimed json[]) LANGUAGE plpgsql AS $$
DECLARE
  f front; _expiring bigint[]; _rated bigint[];
  -- A copy of the store gives out the same numbers. The salt keeps its attempts' folders apart from this store's.
  _salt text := '-' || left(gen_random_uuid()::text, 8);
BEGIN
  _claimed := '{}';
  FOREACH f IN ARRAY fronts_of(b, _tenant) LOOP
    EXIT WHEN cardinality(_claimed) = _count OR _bytes <= 0;
    WITH locked AS (
      SELECT ctid, turn, bytes FROM queue WHERE task = b.task AND tenant = _tenant AND rank = f.rank AND turn >= f.turn
        AND (expires_at IS NULL OR expires_at > _now)
      ORDER BY turn LIMIT _count - cardinality(_claimed) FOR UPDATE SKIP LOCKED
    ), taken AS (
      DELETE FROM queue WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM (SELECT ctid, sum(bytes) OVER (ORDER BY turn) - bytes AS before FROM locked) sized
        WHERE before < _bytes))
      RETURNING seq, turn, bytes, expires_at
    ), started AS MATERIALIZED (
      SELECT t.*, o.id, o.input, o.policy, o.attempt + 1 AS attempt, o.failures, o.alone, o.serial, o.stream,
        o.uncharged, o.lineage, o.journal, o.output_journal, o.gates,
        num_nonnulls(o.uncharged, o.lineage, o.journal, o.output_journal, o.gates, t.expires_at) = 0 AS is_plain,
        t.seq::text || '-' || (o.attempt + 1)::text || _salt AS fence,
        greatest(0, _now - coalesce(o.not_before, o.created_at)) AS "waitedMs"
      FROM taken t, operation(t.seq) o ORDER BY t.turn
    ), leased AS (
      INSERT INTO leases (seq, id, fence, task, worker, attempt, started_at, until, stream, progress)
      SELECT seq, id, fence, b.task, _worker, attempt, _now, _now + _lease_ms, stream, _progress FROM started
    )
    SELECT _claimed || array_agg(CASE WHEN is_plain THEN to_json(plain) ELSE to_json(whole) END),
      _bytes - coalesce(sum(bytes), 0),
      array_agg(seq) FILTER (WHERE expires_at IS NOT NULL), array_agg(seq) FILTER (WHERE started.gates @? '$[*].perMs')
    INTO _claimed, _bytes, _expiring, _rated
    FROM started, LATERAL (
      SELECT id, fence, _tenant AS tenant, b.task, input, policy, attempt, failures, alone, serial, "waitedMs") plain,
      LATERAL (SELECT plain.*, uncharged, lineage, nullif(journal IS NOT NULL, false) AS "hasJournal",
        nullif(output_journal IS NOT NULL, false) AS "hasOutput", nullif(gates, '[]') AS gates,
        CASE WHEN _progress = '' THEN expires_at END AS "expiresAt") whole;

    IF _rated IS NOT NULL THEN PERFORM spend_places(_rated, _now); END IF;
    CONTINUE WHEN _expiring IS NULL;
    UPDATE operations SET expires_at = NULL
    WHERE seq = ANY (ARRAY(SELECT seq FROM operations WHERE seq = ANY (_expiring) FOR UPDATE SKIP LOCKED));
  END LOOP;
END $$;

-- The tenants that have work, beginning after _last and wrapping round. If the bookmark has no fronts, at most _count.
CREATE OR REPLACE FUNCTION tenants_after(b bookmarks, _last text, _count int) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  _tenants text[] := '{}'::text[]; _next text;
BEGIN
  IF b.fronts IS NOT NULL THEN
    RETURN ARRAY(SELECT tenant FROM unnest(b.fronts) GROUP BY tenant ORDER BY tenant <= _last, tenant);
  END IF;
  WHILE cardinality(_tenants) < _count LOOP
    _next := coalesce(
      (SELECT tenant FROM queue WHERE task = b.task AND tenant > _last AND turn IS NOT NULL ORDER BY tenant LIMIT 1),
      (SELECT tenant FROM queue WHERE task = b.task AND turn IS NOT NULL ORDER BY tenant LIMIT 1));
    EXIT WHEN _next IS NULL OR _next = ANY (_tenants);
    _tenants := _tenants || _next;
    _last := _next;
  END LOOP;
  RETURN _tenants;
END $$;

CREATE OR REPLACE FUNCTION lease_task(b bookmarks, _count int, _worker text, _lease_ms bigint, _now bigint,
  _progress text, INOUT _last text, INOUT _bytes bigint, OUT _claimed json[]) LANGUAGE plpgsql AS $$
DECLARE
  -- The 32 spare tenants make up for those whose work another claim is taking.
  _round text[] := tenants_after(b, _last, _count + 32); _next text[]; _tenant text; _share int; _got record;
BEGIN
  _claimed := '{}';
  WHILE _round <> '{}' LOOP
    _share := greatest(1, (_count - cardinality(_claimed)) / cardinality(_round));
    _next := '{}';
    FOREACH _tenant IN ARRAY _round LOOP
      _got := lease_front(b, _tenant, _share, _worker, _lease_ms, _now, _progress, _bytes);
      CONTINUE WHEN cardinality(_got._claimed) = 0;
      _claimed := _claimed || _got._claimed; _bytes := _got._bytes; _last := _tenant;
      IF cardinality(_claimed) = _count THEN RETURN; END IF;
      IF cardinality(_got._claimed) = _share THEN _next := _next || _tenant; END IF;
    END LOOP;
    _round := _next;
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION starts_since(_task text, _since bigint, OUT started bigint, OUT oldest bigint)
LANGUAGE plpgsql STABLE AS $$
BEGIN
  SELECT latest.total - first.total + first.count, first.at INTO started, oldest
  FROM (SELECT * FROM starts WHERE task = _task AND at > _since ORDER BY at, total LIMIT 1) first,
    (SELECT total FROM starts WHERE task = _task ORDER BY at DESC, total DESC LIMIT 1) latest;
  started := coalesce(started, 0);
END $$;

-- How many more attempts a task's maxRunning and rate limit allow now. Null if it has neither.
CREATE OR REPLACE FUNCTION room_under_limits(t jsonb, b bookmarks, _now bigint) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN least((t -> 'maxRunning')::bigint - b.running,
    CASE WHEN t ? 'max' THEN (t -> 'max')::bigint - (starts_since(b.task, _now - (t -> 'perMs')::bigint)).started END);
END $$;

-- Logs a claim's starts. If the rate limit leaves work waiting, it returns the time until another start is allowed.
CREATE OR REPLACE FUNCTION log_starts(_task text, _count int, _max bigint, _per_ms bigint, _now bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
  _latest starts; _window record;
BEGIN
  IF _count > 0 THEN
    SELECT * INTO _latest FROM starts WHERE task = _task ORDER BY at DESC, total DESC LIMIT 1;
    INSERT INTO starts VALUES (_task, greatest(_now, _latest.at), coalesce(_latest.total, 0) + _count, _count);
    -- The previous claim deleted the older rows. The lower bound skips their dead index entries.
    DELETE FROM starts WHERE task = _task AND at > _latest.at - _per_ms AND at <= _now - _per_ms;
  END IF;
  _window := starts_since(_task, _now - _per_ms);
  IF _window.started < _max OR (survey(bookmark_of(_task))).fronts = '{}' THEN RETURN NULL; END IF;
  RETURN _window.oldest + _per_ms - _now;
END $$;

-- Those of a claim's tasks that have something in the queue, in the same order.
CREATE OR REPLACE FUNCTION with_ready_work(_tasks jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  _ready jsonb;
BEGIN
  PERFORM save_tallies();
  SELECT jsonb_object_agg(task, true) INTO _ready FROM read_tallies() WHERE ready > 0;
  RETURN (SELECT coalesce(jsonb_agg(task), '[]') FROM jsonb_array_elements(_tasks) task WHERE _ready ? (task ->> 'name'));
END $$;

-- The request lists tasks in the order of their turns, each with the tenant that it served last.
CREATE OR REPLACE FUNCTION claim(_request jsonb, _clock bigint) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  _tasks jsonb := _request -> 'tasks'; _left int := (_request -> 'limit')::int; _bytes bigint := :CLAIM_BYTES;
  _now bigint; t jsonb; b bookmarks; i int; _share int; _got record; _again bigint; _claimed json[] := '{}'::json[];
  _marks bookmarks[]; _last text[]; _room bigint[]; _started int[]; _round int[] := '{}'::int[]; _next int[];
BEGIN
  IF _tasks @? '$[*] ? (exists(@.maxRunning) || exists(@.max))' THEN
    PERFORM lock_names(array_agg('task ' || (task ->> 'name'))) FROM jsonb_array_elements(_tasks) task
    WHERE task ?| '{maxRunning,max}';
  END IF;
  _now := clock(_clock);
  -- A survey costs as much as leasing five operations, so of many tasks only those that can get a turn are surveyed.
  IF jsonb_array_length(_tasks) > :FEW_TASKS THEN _tasks := with_ready_work(_tasks); END IF;
  FOR i IN 1..jsonb_array_length(_tasks) LOOP
    EXIT WHEN cardinality(_round) >= _left + :FEW_TASKS;
    t := _tasks -> (i - 1);
    b := move_bookmark(t ->> 'name', false);
    CONTINUE WHEN b.fronts = '{}';
    CONTINUE WHEN is_paused(b.task);
    _marks[i] := b; _last[i] := t ->> 'last'; _started[i] := 0;
    _room[i] := least(_left, (t -> 'limit')::bigint);
    IF t ?| '{maxRunning,max}' THEN _room[i] := least(_room[i], room_under_limits(t, b, _now)); END IF;
    IF _room[i] > 0 THEN _round := _round || i; END IF;
  END LOOP;

  WHILE _round <> '{}' AND _left > 0 LOOP
    _share := greatest(1, _left / cardinality(_round));
    _next := '{}';
    FOREACH i IN ARRAY _round LOOP
      EXIT WHEN _left = 0;
      _got := lease_task(_marks[i], least(_share, _room[i] - _started[i])::int, _request ->> 'worker',
        (_request -> 'leaseMs')::bigint, _now, CASE WHEN _request ->> 'provisional' = 'true' THEN '' END, _last[i], _bytes);
      _claimed := _claimed || _got._claimed; _bytes := _got._bytes; _last[i] := _got._last;
      _left := _left - cardinality(_got._claimed);
      _started[i] := _started[i] + cardinality(_got._claimed);
      IF cardinality(_got._claimed) = _share AND _started[i] < _room[i] THEN _next := _next || i; END IF;
    END LOOP;
    _round := _next;
  END LOOP;

  FOR i IN 1..coalesce(array_upper(_started, 1), 0) LOOP
    t := _tasks -> (i - 1);
    IF _started[i] > 0 THEN PERFORM tally(t ->> 'name', 0, -_started[i], 0); END IF;
    CONTINUE WHEN _started[i] IS NULL OR NOT t ? 'max';
    _again := least(_again, log_starts(t ->> 'name', _started[i], (t -> 'max')::bigint, (t -> 'perMs')::bigint, _now));
  END LOOP;
  RETURN json_build_object('claimed', _claimed, 'claimAgainInMs', CASE WHEN _bytes <= 0 THEN 0 ELSE _again END,
    'storeId', CASE WHEN cardinality(_claimed) > 0 THEN (SELECT id FROM store) END);
END $$;
