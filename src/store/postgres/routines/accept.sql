-- Accepts submissions: finds repeats, applies maxQueued, and creates or reopens operations. The caller holds the locks
-- of lock_for_write. accept_one also locks an existing operation that lock_for_write did not know of.

-- Decides, from reads alone, what accepting a submission would do. "kind" is that of an Acceptance. _seq is the
-- existing operation, if there is one, and "fresh" has the follow-ups that the submission would add to it.
CREATE OR REPLACE FUNCTION classify_submission(s submission, _full boolean, OUT kind text, OUT reason text,
  OUT refused_by text, OUT _seq bigint, OUT known_key boolean, OUT known_number boolean, OUT early boolean,
  OUT fresh follow_up[]) LANGUAGE plpgsql STABLE AS $$
DECLARE
  _bound record; _sender senders; _status text; _kept follow_up[];
BEGIN
  kind := 'refused'; known_key := false; known_number := false; early := false;
  IF s.key IS NOT NULL THEN
    SELECT seq, fingerprint INTO _bound FROM keys WHERE tenant = s.tenant AND task = s.task AND key = s.key;
    known_key := FOUND;
    IF known_key THEN
      _seq := _bound.seq; refused_by := 'key'; reason := refuse_repeat(_bound.seq, _bound.fingerprint, s.fingerprint);
      IF reason IS NOT NULL THEN RETURN; END IF;
    END IF;
  END IF;
  IF s.sender IS NOT NULL THEN
    SELECT * INTO _sender FROM senders WHERE tenant = s.tenant AND name = s.sender;
    SELECT seq, fingerprint INTO _bound FROM numbers WHERE sender = _sender.sender AND number = s.number;
    known_number := FOUND OR coalesce(s.number <= _sender.through AND NOT _sender.missing @> s.number, false);
    early := s.number > coalesce(_sender.through, 0) + 1;
    IF known_number THEN
      _seq := coalesce(_seq, _bound.seq); refused_by := 'sender';
      reason := refuse_repeat(_bound.seq, _bound.fingerprint, s.fingerprint);
      IF reason IS NOT NULL THEN RETURN; END IF;
    END IF;
  END IF;
  IF _seq IS NULL AND s.if_exists IS NOT NULL THEN
    SELECT seq, status INTO _seq, _status FROM operations WHERE id = s.id;
  END IF;
  kind := CASE WHEN _seq IS NULL THEN 'created'
    WHEN s.if_exists IN ('reopen', 'retry') AND _status IN ('failed', 'canceled') THEN 'reopened' ELSE 'existing' END;
  IF _full AND kind <> 'existing' THEN kind := 'refused'; reason := 'queue_full'; refused_by := 'limit'; END IF;
  IF s.follow_ups IS NULL OR kind NOT IN ('existing', 'reopened') THEN RETURN; END IF;
  SELECT status, coalesce(follow_ups, '{}') INTO _status, _kept FROM operations WHERE seq = _seq;
  SELECT array_agg(f) INTO fresh FROM unnest(s.follow_ups) f
  -- As in isSameFollowUp.
  WHERE NOT EXISTS (SELECT FROM unnest(_kept) k WHERE k.task = f.task
    AND regexp_replace(k.address, ',"baseUrl":.*', '}') = regexp_replace(f.address, ',"baseUrl":.*', '}'));
  -- A child is never refused, so add_follow_ups drops those of its follow-ups that do not fit.
  IF cardinality(_kept || fresh) > :MAX_FOLLOW_UPS AND (kind = 'reopened' OR _status IN ('queued', 'running'))
    AND s.parent IS NULL
  THEN
    kind := 'refused'; reason := 'queue_full'; refused_by := 'followUps';
  END IF;
END $$;

CREATE OR REPLACE FUNCTION refuse_repeat(_seq bigint, _first text, _repeat text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
  SELECT CASE WHEN _seq IS NULL THEN 'already_processed' WHEN _first IS DISTINCT FROM _repeat THEN 'idempotency_mismatch' END
$$;

CREATE OR REPLACE FUNCTION with_folder(_folders text[], _folder text) RETURNS text[] LANGUAGE sql IMMUTABLE AS $$
  SELECT CASE WHEN _folder IS NULL OR _folder = ANY (_folders) THEN _folders ELSE _folders || _folder END
$$;

-- Inserts an operation with its hold or its turn already set, so that the row is written only once.
CREATE OR REPLACE FUNCTION create_operation(s submission, _held boolean, _now bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  _seq bigint := nextval('counter');
  _expires_at bigint := _now + coalesce(s.delay, 0) + s.start_within;
  _stream bigint; _position bigint; _may_start boolean; _hold text;
BEGIN
  IF s.stream IS NOT NULL THEN
    SELECT stream INTO STRICT _stream FROM streams WHERE tenant = s.tenant AND name = s.stream;
    IF NOT _held THEN SELECT * INTO _position, _may_start FROM take_position(_stream, _seq); END IF;
  END IF;
  _hold := CASE WHEN _held THEN 'sender' WHEN s.serial AND NOT _may_start THEN 'stream' WHEN s.delay > 0 THEN 'delay' END;
  INSERT INTO operations (seq, id, tenant, task, waits_for, priority, turn, policy, keep_for, keep_failed_for,
    start_within, created_at, not_before, expires_at, stream, position, serial, block, input, follow_ups,
    parent, lineage, awaited, gates, tags, folders)
  VALUES (_seq, s.id, s.tenant, s.task, _hold, s.priority, CASE WHEN _hold IS NULL THEN _seq END, s.policy, s.keep_for,
    s.keep_failed_for, s.start_within, _now, _now + s.delay, _expires_at, _stream, _position,
    coalesce(s.serial, false), coalesce(s.block, false), s.input, s.follow_ups, s.parent, s.lineage,
    CASE WHEN s.child_index IS NOT NULL THEN true END, s.gates, s.tags, with_folder(NULL, s.folder));
  IF s.tags IS NOT NULL OR s.parent IS NOT NULL THEN PERFORM index_for_lists(ARRAY[s], ARRAY[_seq]); END IF;
  IF s.gates IS NOT NULL THEN PERFORM resize_as_submitted(ARRAY[s], _now); END IF;
  IF _hold IS NULL AND s.gates IS NOT NULL THEN
    PERFORM arrive_at_gates(ARRAY[_seq], false);
  ELSIF _hold IS NULL THEN
    INSERT INTO queue (seq, turn, rank, bytes, task, tenant, expires_at)
    VALUES (_seq, _seq, -s.priority, octet_length(s.input), s.task, s.tenant, _expires_at);
  END IF;
  PERFORM tally(s.task, 1, (_hold IS NULL AND s.gates IS NULL)::int, 0);
  RETURN _seq;
END $$;

-- Accepts one submission of any kind. For a new operation, writer.ts completes the outlook. A child gets no answer.
CREATE OR REPLACE FUNCTION accept_one(s submission, _full boolean, _now bigint, OUT _kind text, OUT _answer json)
LANGUAGE plpgsql AS $$
DECLARE
  j record := classify_submission(s, _full);
  _binds_key boolean := s.key IS NOT NULL AND NOT j.known_key;
  _binds_number boolean := s.sender IS NOT NULL AND NOT j.known_number;
  _awaits_fetch boolean := s.awaits_fetch AND NOT j.known_key AND NOT j.known_number;
  _adds_tags boolean := s.tags IS NOT NULL AND NOT j.known_key AND NOT j.known_number;
  _finds_child boolean;
BEGIN
  _kind := j.kind;
  IF _kind = 'refused' THEN
    _answer := json_build_object('kind', _kind, 'reason', j.reason, 'by', j.refused_by);
    RETURN;
  ELSIF _kind = 'created' THEN
    j._seq := create_operation(s, j.early, _now);
  ELSE
    _finds_child := EXISTS (SELECT FROM operation(j._seq) WHERE awaited AND finished_at IS NULL);
    -- The operation is not locked yet if a key or a number found it, or if it is newer than the locks.
    IF _kind = 'reopened' OR _binds_key OR _binds_number OR _awaits_fetch OR cardinality(j.fresh) > 0 OR _finds_child
      OR s.child_index IS NOT NULL OR _adds_tags
    THEN
      PERFORM lock_operation(j._seq);
      -- It may have joined a group while this waited.
      _finds_child := _finds_child OR s.child_index IS NOT NULL;
    END IF;
    IF classify_submission(s, _full)::text <> j::text THEN RAISE serialization_failure; END IF;
    IF _kind = 'reopened' THEN PERFORM reopen(j._seq, s, j.early, _now); END IF;
    IF _kind = 'existing' AND _finds_child THEN PERFORM share_child(j._seq, s.child_index IS NULL, _now); END IF;
    IF _awaits_fetch THEN PERFORM await_fetch(j._seq); END IF;
    IF _adds_tags THEN PERFORM add_tags(j._seq, s.tags); END IF;
  END IF;
  IF _binds_key THEN INSERT INTO keys VALUES (s.tenant, s.task, s.key, j._seq, s.fingerprint); END IF;
  IF _binds_number THEN PERFORM bind_number(s, j._seq, _now); END IF;
  IF cardinality(j.fresh) > 0 THEN PERFORM add_follow_ups(j._seq, j.fresh, _now); END IF;
  IF s.parent IS NOT NULL THEN RETURN; END IF;
  _answer := json_build_object('kind', _kind, 'operation', read_operation(j._seq, _now, _kind <> 'created'));
  IF _answer ->> 'operation' IS NULL THEN RAISE serialization_failure; END IF;
END $$;

CREATE OR REPLACE FUNCTION count_queued(b bookmarks, _tenant text, _cap bigint) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN count_ready(b, _tenant, _cap) + (SELECT count(*) FROM (
    SELECT FROM operations WHERE task = b.task AND tenant = _tenant AND waits_for IS NOT NULL AND finished_at IS NULL
    UNION ALL SELECT FROM gate_holds WHERE task = b.task AND tenant = _tenant
    LIMIT _cap) waiting);
END $$;

-- Reads each lane of a batch once, unless nothing needs it: see outlooks.ts. _tight maps each lane that the batch could
-- fill to its count of queued operations.
CREATE OR REPLACE FUNCTION survey_lanes(_batch submission[], OUT _lanes json[], OUT _tight jsonb) LANGUAGE plpgsql AS $$
DECLARE
  l record; b bookmarks; _queued bigint;
BEGIN
  _tight := '{}';
  FOR l IN SELECT task, tenant, count(*) AS size, min(max_queued) AS lowest, max(max_queued) AS highest
    FROM unnest(_batch) GROUP BY 1, 2 HAVING bool_or(unsurveyed IS NULL OR max_queued IS NOT NULL) ORDER BY 1, 2
  LOOP
    IF b.task IS DISTINCT FROM l.task THEN b := move_bookmark(l.task, true); END IF;
    _lanes := _lanes || json_build_object('task', l.task, 'tenant', l.tenant,
      'ready', count_ready(b, l.tenant, :AHEAD_CAP), 'running', b.running, 'meanRunMs', b.mean_run_ms,
      'paused', is_paused(l.task));
    CONTINUE WHEN l.lowest IS NULL;
    _queued := count_queued(b, l.tenant, l.highest);
    IF _queued + l.size > l.lowest THEN _tight := _tight || jsonb_build_object(lane_name(l.task, l.tenant), _queued); END IF;
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION lane_name(_task text, _tenant text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
  SELECT length(_task)::text || ' ' || _task || _tenant
$$;

-- Accepts in order: runs of fresh submissions together, and the rest one by one. Each answer is [n, Acceptance].
-- A fresh submission that is in the queue and has no stream gets none, and writer.ts builds its Acceptance.
CREATE OR REPLACE FUNCTION accept_batch(_batch submission[], _now bigint) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  _lanes json[]; _tight jsonb; _answers json[] := '{}'::json[]; _from int := 1; s submission; _lane text; _one record;
BEGIN
  PERFORM shut_out_old_processes() FROM unnest(_batch)
  WHERE num_nonnulls(gates, tags, folder) > 0 OR starts_with(input, :'INPUT_MARK') LIMIT 1;
  SELECT * INTO _lanes, _tight FROM survey_lanes(_batch);
  FOREACH s IN ARRAY ARRAY(
    SELECT item FROM (
      SELECT item, item.n, item.sender IS NOT NULL OR item.delay IS NOT NULL
        OR (_tight <> '{}' AND _tight ? lane_name(item.task, item.tenant)) OR item.repeats
        OR (item.key IS NOT NULL AND
          (SELECT true FROM keys WHERE tenant = item.tenant AND task = item.task AND key = item.key))
        OR (item.if_exists IS NOT NULL AND (SELECT true FROM operations WHERE id = item.id)) AS singly
      FROM unnest(_batch) item) sorted
    WHERE singly ORDER BY n)
  LOOP
    IF s.n > _from THEN _answers := _answers || accept_fresh(_batch[_from : s.n - 1], _now); END IF;
    _from := s.n + 1;
    _lane := lane_name(s.task, s.tenant);
    _one := accept_one(s, (_tight -> _lane)::bigint >= s.max_queued, _now);
    _answers := _answers || json_build_array(s.n, _one._answer);
    IF _tight ? _lane AND _one._kind IN ('created', 'reopened') THEN
      _tight := _tight || jsonb_build_object(_lane, (_tight -> _lane)::bigint + 1);
    END IF;
  END LOOP;
  IF _from <= cardinality(_batch) THEN _answers := _answers || accept_fresh(_batch[_from :], _now); END IF;
  RETURN json_build_object('now', _now, 'lanes', _lanes, 'answers', _answers);
END $$;
