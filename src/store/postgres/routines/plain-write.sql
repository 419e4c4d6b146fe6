-- A short form of "write", for a batch that needs none of its rules: see plain-writes.ts. It has a few statements where
-- "write" has dozens. It locks only rows of "operations", in order, and then whatever the claim does.

-- Locks those of the operations whose success would affect nothing else, and returns true if that is all of them. None
-- has a canceled lease, since its operation would have ended, or be waiting for that lease.
CREATE OR REPLACE FUNCTION lock_if_plain(_seqs bigint[]) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN cardinality(_seqs) = (SELECT count(*) FROM (
    SELECT FROM operations WHERE seq = ANY (_seqs)
      AND num_nonnulls(finished_at, waits_for, stream, follow_ups, journal, awaited, gates) = 0
    ORDER BY seq FOR UPDATE) locked);
END $$;

-- The operations are locked. Returns the places in the batch of those whose leases held.
CREATE OR REPLACE FUNCTION succeed_plain(s successes, _now bigint) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
  _applied bigint[]; t record;
BEGIN
  FOR t IN
    WITH gone AS (
      DELETE FROM leases l USING unnest(s.seqs, s.ids, s.fences, s.results) WITH ORDINALITY given (seq, id, fence, result, n)
      WHERE l.seq = ANY (ARRAY[given.seq]) AND l.fence = given.fence AND l.id = given.id
      RETURNING l.seq, l.task, l.fence, l.worker, l.attempt, l.started_at, given.result, given.n
    ), ended AS (
      UPDATE operations o SET status = 'succeeded', result = g.result, fence = g.fence, worker = g.worker,
        attempt = g.attempt, started_at = g.started_at, finished_at = _now, expires_at = NULL, kept_until = _now + o.keep_for
      FROM gone g WHERE o.seq = ANY (ARRAY[g.seq])
    )
    SELECT task, array_agg(n) AS places, avg((_now - started_at)::float8) AS mean_ms FROM gone GROUP BY task
  LOOP
    _applied := _applied || t.places;
    INSERT INTO tallies (task, live, ready, failed) VALUES (t.task, -cardinality(t.places), 0, 0);
    PERFORM record_run_time(t.task, cardinality(t.places), t.mean_ms);
  END LOOP;
  RETURN _applied;
END $$;

-- True if a claim would take new operations of _new at once: those tasks are not paused, and none of its own has work.
CREATE OR REPLACE FUNCTION has_nothing_to_claim(_tasks jsonb, _new text[]) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  _task text;
BEGIN
  IF jsonb_array_length(_tasks) > :FEW_TASKS THEN _tasks := with_ready_work(_tasks); END IF;
  FOR _task IN SELECT unnest(_new) UNION SELECT task ->> 'name' FROM jsonb_array_elements(_tasks) task LOOP
    IF (move_bookmark(_task, false)).fronts IS DISTINCT FROM '{}' OR (_task = ANY (_new) AND is_paused(_task)) THEN
      RETURN false;
    END IF;
  END LOOP;
  RETURN true;
END $$;

-- With _claim, each operation gets a lease and never enters the queue. This then returns their fences.
CREATE OR REPLACE FUNCTION accept_plain(a plain_submissions, _claim jsonb, _now bigint) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  _fences text[];
  -- As in lease_front.
  _ending text := CASE WHEN _claim IS NOT NULL THEN '-1-' || left(gen_random_uuid()::text, 8) END;
BEGIN
  PERFORM shut_out_old_processes() FROM unnest(a.inputs) input WHERE starts_with(input, :'INPUT_MARK') LIMIT 1;
  WITH s AS MATERIALIZED (
    SELECT nextval('counter') AS seq, * FROM unnest(a.ids, a.tenants, a.tasks, a.inputs, a.policies, a.keep_fors,
      a.keep_failed_fors, a.keys, a.fingerprints) item (id, tenant, task, input, policy, keep_for, keep_failed_for, key, fingerprint)
  ), stored AS (
    INSERT INTO operations (seq, turn, id, tenant, task, priority, policy, keep_for, keep_failed_for, created_at, input)
    SELECT seq, seq, id, tenant, task, 0, policy, keep_for, keep_failed_for, _now, input FROM s
  ), bound AS (
    INSERT INTO keys SELECT tenant COLLATE "C", task COLLATE "C", key COLLATE "C", seq, fingerprint FROM s
    WHERE key IS NOT NULL ORDER BY 1, 2, 3
  ), queued AS (
    INSERT INTO queue (seq, turn, rank, bytes, task, tenant)
    SELECT seq, seq, 0, octet_length(input), task, tenant FROM s WHERE _claim IS NULL
  ), leased AS (
    INSERT INTO leases (seq, id, fence, task, worker, attempt, started_at, until, progress)
    SELECT seq, id, seq::text || _ending, task, _claim ->> 'worker', 1, _now, _now + (_claim -> 'leaseMs')::bigint,
      CASE WHEN _claim ->> 'provisional' = 'true' THEN '' END
    FROM s WHERE _claim IS NOT NULL
    RETURNING seq, fence
  ), counted AS (
    INSERT INTO tallies (task, live, ready, failed)
    SELECT task, count(*), CASE WHEN _claim IS NULL THEN count(*) ELSE 0 END, 0 FROM s GROUP BY task
  )
  SELECT array_agg(fence ORDER BY seq) INTO _fences FROM leased;
  RETURN _fences;
END $$;

-- If a key is in use, or ending an operation would affect anything else, this changes nothing, and answers "needsRules".
-- _lanes are those to survey. _startable names the tasks of the submissions, if the claim has room for them all.
CREATE OR REPLACE FUNCTION write_plain(_deadline bigint, _clock bigint, _accept json, _lanes json, _startable text[],
  _settle json, _claim jsonb) RETURNS json LANGUAGE plpgsql :ENTRY_POINT AS $$
DECLARE
  a plain_submissions; s successes; _is_plain boolean := true; _now bigint; _surveyed json[]; _applied bigint[];
  _fences text[]; _claimed json;
BEGIN
  PERFORM begin_verb(_deadline);
  IF _settle IS NOT NULL THEN
    s := json_populate_record(NULL::successes, _settle);
    _is_plain := lock_if_plain(s.seqs);
  END IF;
  IF _accept IS NOT NULL THEN a := json_populate_record(NULL::plain_submissions, _accept); END IF;
  IF _is_plain AND a.keys IS NOT NULL THEN
    _is_plain := NOT EXISTS (SELECT FROM unnest(a.tenants, a.tasks, a.keys) item (tenant, task, key)
      WHERE (SELECT true FROM keys WHERE tenant = item.tenant AND task = item.task AND key = item.key));
  END IF;
  IF NOT _is_plain THEN RETURN json_build_object('needsRules', true, 'serverTime', check_deadline(_deadline)); END IF;

  _now := clock(_clock);
  IF _lanes IS NOT NULL THEN
    _surveyed := (survey_lanes(ARRAY(SELECT lane FROM json_populate_recordset(NULL::submission, _lanes) lane)))._lanes;
  END IF;
  IF _settle IS NOT NULL THEN _applied := succeed_plain(s, _now); END IF;
  IF _accept IS NOT NULL THEN
    _fences := accept_plain(a,
      CASE WHEN _startable IS NOT NULL AND has_nothing_to_claim(_claim -> 'tasks', _startable) THEN _claim END, _now);
  END IF;
  IF _claim IS NOT NULL AND _fences IS NULL THEN
    _claimed := claim(_claim, _clock);
    PERFORM save_tallies();
  END IF;
  RETURN json_build_object('now', _now, 'lanes', _surveyed, 'applied', _applied, 'fences', _fences, 'claimed', _claimed,
    'storeId', (SELECT id FROM store), 'gateDueInMs', nullif(current_setting('raincheck.gate_due', true), '')::bigint,
    'madeWork', current_setting('raincheck.made_work', true) = 'on', 'serverTime', check_deadline(_deadline));
END $$;
