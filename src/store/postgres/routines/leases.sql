-- Renews and settles leases, whose operations the caller has locked through lock_rows. "renew" and "settle" each return
-- the batch's "n" values, grouped by outcome. A lease that is in no group was lost.
-- A provisional lease has the empty text as its progress. A column for it would make an upgrade lock one more busy table.

CREATE OR REPLACE FUNCTION renew(_batch renewal[], _now bigint) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  r renewal; _canceled boolean; _held int[]; _stopped int[];
BEGIN
  FOREACH r IN ARRAY _batch LOOP
    UPDATE leases SET until = _now + r.lease_ms, progress = coalesce(r.progress, nullif(progress, ''))
    WHERE seq = r.seq AND fence = r.fence AND id = r.id RETURNING canceled INTO _canceled;
    IF _canceled THEN _stopped := _stopped || r.n; ELSIF FOUND THEN _held := _held || r.n; END IF;
  END LOOP;
  RETURN json_build_object('held', _held, 'canceled', _stopped);
END $$;

-- A settlement with no error is a release.
CREATE OR REPLACE FUNCTION requeue(s settlement, l leases, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF s.error IS NOT NULL THEN
    INSERT INTO attempts VALUES (l.seq, l.attempt, l.worker, l.started_at, _now, s.error);
    UPDATE operations SET attempt = l.attempt, started_at = l.started_at, failures = failures + s.charged::int,
      alone = alone OR s.alone, not_before = _now + s.delay, expires_at = NULL WHERE seq = l.seq;
  ELSIF s.expires_at IS NOT NULL THEN
    UPDATE operations SET expires_at = s.expires_at WHERE seq = l.seq;
  END IF;
  PERFORM schedule(l.seq, _now);
END $$;

-- Releases what waited for a canceled handler to stop: its places at gates, its serial key, and its own operation if that was retried.
CREATE OR REPLACE FUNCTION after_canceled_handler(l leases, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM leave_gates(NULL, ARRAY[l.seq], _now);
  IF l.stream IS NOT NULL THEN
    UPDATE streams SET stopping = stopping - 1 WHERE stream = l.stream;
    PERFORM advance_stream(l.stream, _now);
  END IF;
  PERFORM admit(seq, _now) FROM operation(l.seq) WHERE waits_for = 'lease';
END $$;

-- The mean is only an estimate, so it skips attempts that end while another writer has locked the bookmark.
CREATE OR REPLACE FUNCTION record_run_time(_task text, _count bigint, _mean_ms float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  b bookmarks; _mean float8;
BEGIN
  IF NOT may_move_bookmark(_task) THEN RETURN; END IF;
  b := bookmark_of(_task);
  _mean := round((_mean_ms + coalesce(b.mean_run_ms - _mean_ms, 0) * (1 - :RUN_TIME_SMOOTHING) ^ least(_count, 100))
    * 1000) / 1000;
  UPDATE bookmarks SET mean_run_ms = _mean WHERE task = _task AND n = b.n;
END $$;

CREATE OR REPLACE FUNCTION settle(_batch settlement[], _now bigint) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  _applied int[]; _canceled int[]; _endings ending[]; _others settlement[]; _their_leases leases[]; _run_times json;
  _folders text[]; _suspensions settlement[]; _given_up leases[];
BEGIN
  WITH gone AS (
    DELETE FROM leases l USING unnest(_batch) s
    WHERE l.seq = ANY (ARRAY[s.seq]) AND l.fence = s.fence AND l.id = s.id AND (s.if_lapsed IS NOT TRUE OR l.until <= _now)
      AND (s.if_provisional IS NOT TRUE OR l.progress = '')
    RETURNING s.n, l.task, l.started_at, l.canceled, s.status,
      CASE WHEN (s.has_files OR s.if_lapsed) AND (l.canceled OR s.status <> 'succeeded')
        THEN l.id || '.' || l.fence END AS folder,
      CASE WHEN l.canceled OR s.status IN ('queued', 'running') THEN s END AS other,
      CASE WHEN l.canceled OR s.status IN ('queued', 'running') THEN l END AS lease,
      (l.seq, s.status, s.result, s.files, s.code, s.error, l.fence, l.worker, l.attempt, l.started_at)::ending AS ending
  )
  SELECT array_agg(n) FILTER (WHERE NOT canceled), array_agg(n) FILTER (WHERE canceled),
    array_agg(ending) FILTER (WHERE NOT canceled AND status IN ('succeeded', 'failed')),
    array_agg(other) FILTER (WHERE canceled OR status = 'queued'),
    array_agg(lease) FILTER (WHERE canceled OR status = 'queued'),
    array_agg(other) FILTER (WHERE NOT canceled AND status = 'running'),
    array_agg(lease) FILTER (WHERE NOT canceled AND status = 'running'),
    array_agg(folder) FILTER (WHERE folder IS NOT NULL),
    (SELECT json_agg(t) FROM (
      SELECT task, count(*), avg((_now - started_at)::float8) FROM gone
      WHERE status = 'succeeded' AND NOT canceled GROUP BY 1) t)
  INTO _applied, _canceled, _endings, _others, _their_leases, _suspensions, _given_up, _folders, _run_times FROM gone;

  IF _folders IS NOT NULL THEN PERFORM record_folders(:'ABANDONED_FILES_RECORDS', _folders, _now); END IF;
  IF _endings IS NOT NULL THEN PERFORM end_operations(_endings, _now); END IF;
  PERFORM record_run_time(task, count, avg) FROM json_to_recordset(_run_times) AS (task text, count bigint, avg float8);
  FOR i IN 1..coalesce(cardinality(_others), 0) LOOP
    IF _their_leases[i].canceled THEN PERFORM after_canceled_handler(_their_leases[i], _now);
    ELSE PERFORM requeue(_others[i], _their_leases[i], _now);
    END IF;
  END LOOP;
  IF _suspensions IS NOT NULL THEN PERFORM suspend(_suspensions, _given_up, _now); END IF;
  RETURN json_build_object('applied', _applied, 'canceled', _canceled);
END $$;
