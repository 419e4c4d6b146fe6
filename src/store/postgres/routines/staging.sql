-- Accepts inside a caller's transaction. "stage" predicts the answer from reads and only stages the submission, so the
-- open transaction holds no lock that a write waits for. During the COMMIT, a deferred trigger calls lock_for_write and
-- accepts it, so stream positions follow commit order. If the prediction is wrong by then, the COMMIT fails.

-- Also counts what this transaction has already staged under the same key, number or id.
CREATE OR REPLACE FUNCTION predict_acceptance(s submission, _names text[], _now bigint) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  _earlier record; b bookmarks := survey(bookmark_of(s.task)); _full boolean; j record; o operations; _full_gate gates;
BEGIN
  IF s.max_queued IS NOT NULL THEN
    _full := s.max_queued <= count_queued(b, s.tenant, s.max_queued) + (
      SELECT count(*) FROM staged WHERE xid = pg_current_xact_id() AND (submission).task = s.task
        AND (submission).tenant = s.tenant AND answer ->> 'kind' <> 'existing');
  END IF;
  j := classify_submission(s, _full);
  IF NOT j.known_key AND NOT j.known_number THEN
    SELECT answer, (submission).fingerprint, repeats INTO _earlier FROM (
      SELECT *, 'key' AS repeats FROM staged WHERE names[1] = _names[1]
      UNION ALL SELECT *, 'sender' FROM staged WHERE names[2] = _names[2]
      UNION ALL SELECT *, NULL FROM staged WHERE names[3] = _names[3]) mine LIMIT 1;
    IF FOUND AND _earlier.repeats IS NOT NULL AND _earlier.fingerprint IS DISTINCT FROM s.fingerprint THEN
      RETURN json_build_object('kind', 'refused', 'reason', 'idempotency_mismatch', 'by', _earlier.repeats);
    ELSIF FOUND THEN
      RETURN json_build_object('kind', 'existing', 'operation', _earlier.answer -> 'operation');
    END IF;
  END IF;
  IF j.kind = 'refused' THEN RETURN json_build_object('kind', j.kind, 'reason', j.reason, 'by', j.refused_by); END IF;
  SELECT * INTO o FROM operation(j._seq);
  IF j.kind = 'existing' THEN
    RETURN json_build_object('kind', j.kind, 'operation', read_operation(j._seq, _now, true)::jsonb
      || jsonb_build_object('tags', with_tags(o.tags, CASE WHEN NOT j.known_key AND NOT j.known_number THEN s.tags END)));
  END IF;
  IF j.kind = 'reopened' AND s.if_exists = 'retry' THEN s.delay := NULL; END IF;
  IF s.gates IS NOT NULL AND NOT j.early AND s.delay IS NULL THEN
    SELECT g.id, g.task, g.tenant, g.name, own.width, own.per_ms, g.taken, g.held, g.front_rank, g.front_turn, g.due_at
    INTO _full_gate FROM gates_in(s.gates) own, named_gate(s.task, s.tenant, own.name) g
    WHERE g.taken + g.held >= own.width ORDER BY own.step LIMIT 1;
  END IF;
  RETURN json_build_object('kind', j.kind, 'operation', json_build_object(
    'id', s.id, 'tenant', s.tenant, 'task', s.task, 'status', 'queued', 'policy', s.policy,
    'parent', o.parent, 'folders', with_folder(o.folders, s.folder), 'tags', with_tags(o.tags, s.tags),
    'attempt', coalesce(o.attempt, 0), 'createdAt', coalesce(o.created_at, _now),
    'outlook', json_build_object('now', _now, 'running', b.running, 'meanRunMs', b.mean_run_ms,
      'notBefore', _now + s.delay, 'paused', nullif(is_paused(s.task), false),
      'waitsFor', CASE WHEN j.early THEN 'sender' WHEN s.delay > 0 THEN 'delay' WHEN _full_gate.id IS NOT NULL THEN 'gate' END,
      'gate', CASE WHEN _full_gate.id IS NOT NULL THEN holding_gate(_full_gate) END,
      'ahead', CASE WHEN j.early OR s.delay > 0 THEN 0 WHEN _full_gate.id IS NOT NULL THEN least(_full_gate.held, :AHEAD_CAP)
        ELSE count_ready(b, s.tenant, :AHEAD_CAP) END)));
END $$;

CREATE OR REPLACE FUNCTION stage(_store text, _clock bigint, _submission json) RETURNS json LANGUAGE plpgsql :ENTRY_POINT AS $$
DECLARE
  s submission := json_populate_record(NULL::submission, _submission);
  _names text[] := ARRAY['key ' || lane_name(lane_name(s.task, s.tenant), s.key),
    'number ' || s.number::text || ' ' || lane_name(s.sender, s.tenant),
    CASE WHEN s.if_exists IS NOT NULL THEN 'id ' || s.id END];
  _answer json;
BEGIN
  IF NOT EXISTS (SELECT FROM store WHERE id = _store) THEN RAISE invalid_schema_name; END IF;
  -- With a limit of 0, the submission can only find an operation, and no other commit could change that answer.
  IF current_setting('transaction_isolation') <> 'read committed'
    AND num_nonnulls(s.sender, s.stream, s.max_queued, s.gates) > 0 AND s.max_queued IS DISTINCT FROM 0 THEN
    RAISE 'this submission needs READ COMMITTED' USING ERRCODE = :'WRONG_ISOLATION';
  END IF;
  _answer := predict_acceptance(s, _names, clock(_clock));
  IF _answer ->> 'kind' <> 'refused' THEN
    SET CONSTRAINTS accept_at_commit DEFERRED;
    INSERT INTO staged (names, submission, answer, clock) VALUES (_names, s, _answer, _clock);
  END IF;
  RETURN _answer;
END $$;

-- In ctx.transaction, the operation that settle_within or append_within is about to lock. Otherwise NULL.
CREATE OR REPLACE FUNCTION operation_being_committed() RETURNS bigint LANGUAGE sql STABLE AS $$
  SELECT (coalesce(nullif(current_setting('raincheck.settlement', true), ''),
    nullif(current_setting('raincheck.append', true), ''))::json ->> 'seq')::bigint
$$;

-- The first row's trigger accepts them all, so that their locks are taken in order.
CREATE OR REPLACE FUNCTION accept_staged() RETURNS trigger LANGUAGE plpgsql :ENTRY_POINT AS $$
DECLARE
  _batch submission[]; _promised text[]; _outcome json; s submission; _row staged; _has_gates boolean; _own bigint[];
BEGIN
  IF NOT EXISTS (SELECT FROM staged WHERE n = NEW.n) THEN RETURN NULL; END IF;
  FOR _row IN WITH mine AS (DELETE FROM staged WHERE xid = NEW.xid RETURNING *) SELECT * FROM mine ORDER BY n LOOP
    s := _row.submission;
    s.n := coalesce(cardinality(_batch), 0) + 1;
    s.repeats := _row.answer ->> 'kind' = 'existing';
    _batch := _batch || s;
    _has_gates := _has_gates OR s.gates IS NOT NULL;
    _promised := _promised || (_row.answer -> 'operation' ->> 'id');
  END LOOP;
  -- Operations are locked before gates, so the handler's own cannot be left until later.
  IF _has_gates THEN _own := array_remove(ARRAY[operation_being_committed()], NULL); END IF;
  PERFORM commit_durably(), lock_for_write(_batch, _own, _own);
  _outcome := accept_batch(_batch, clock(NEW.clock));
  PERFORM save_tallies();
  IF EXISTS (
    SELECT FROM unnest(_batch) item LEFT JOIN (
      SELECT jsonb_object_agg(pair ->> 0, pair -> 1) AS answers FROM json_array_elements(_outcome -> 'answers') pair) a ON true
    WHERE _promised[item.n] IS DISTINCT FROM
      CASE WHEN answers ? item.n::text THEN answers -> item.n::text -> 'operation' ->> 'id' ELSE item.id END)
  THEN RAISE unique_violation; END IF;
  RETURN NULL;
EXCEPTION WHEN unique_violation OR serialization_failure THEN
  RAISE serialization_failure USING MESSAGE = 'Raincheck: while this transaction was open, another submit took the same '
    || 'idempotency key, sender number or identity, or filled the queue. Nothing was committed. Run the transaction again.';
END $$;

DROP TRIGGER IF EXISTS accept_at_commit ON staged;
CREATE CONSTRAINT TRIGGER accept_at_commit AFTER INSERT ON staged DEFERRABLE INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION accept_staged();
ALTER TABLE staged ENABLE ALWAYS TRIGGER accept_at_commit;
