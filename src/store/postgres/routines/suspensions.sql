-- Suspends and wakes operations, which the caller has locked. A signal and a suspension both hold that lock, so
-- whichever comes second sees the first. A suspended operation has the status "running" and no "waits_for", which keeps
-- it out of every index that a claim, a count or a maxQueued reads.

-- Queues suspended operations. _on_time is set when their timers wake them, so that they have been due since then.
CREATE OR REPLACE FUNCTION wake(_seqs bigint[], _on_time boolean, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _ignored bigint; _gated bigint[];
BEGIN
  WITH woken AS MATERIALIZED (
    SELECT s.seq, given.n, s.wake_at, CASE WHEN s.seen IS NULL THEN nextval('counter') END AS new_turn
    FROM unnest(_seqs) WITH ORDINALITY given (seq, n), LATERAL (SELECT * FROM suspensions WHERE seq = given.seq LIMIT 1) s
  ), gone AS (
    DELETE FROM suspensions WHERE seq = ANY (_seqs)
  ), queued AS (
    UPDATE operations o SET status = 'queued', alone = false, turn = coalesce(w.new_turn, o.turn),
      not_before = CASE WHEN _on_time THEN w.wake_at ELSE _now END
    FROM woken w WHERE o.seq = ANY (ARRAY[w.seq])
    RETURNING o.seq, o.turn, -o.priority AS rank, octet_length(o.input) AS bytes, o.task, o.tenant, w.n,
      every_start_gates(o.gates) IS NOT NULL AS is_gated
  ), placed AS (
    INSERT INTO queue (seq, turn, rank, bytes, task, tenant)
    SELECT seq, turn, rank, bytes, task, tenant FROM queued WHERE NOT is_gated
  )
  SELECT count(tally(task, 0, ready, 0, -size)), (SELECT array_agg(seq ORDER BY n) FROM queued WHERE is_gated)
  INTO _ignored, _gated
  FROM (SELECT task, count(*) AS size, count(*) FILTER (WHERE NOT is_gated) AS ready FROM queued GROUP BY task) tasks;
  IF _gated IS NOT NULL THEN PERFORM arrive_at_gates(_gated, true); END IF;
  PERFORM set_config('raincheck.made_work', 'on', true);
END $$;

-- Wakes those of _seqs that are suspended and have news. With _timers, also those whose time has come.
CREATE OR REPLACE FUNCTION wake_if_due(_seqs bigint[], _now bigint, _timers boolean = false) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _due bigint[];
BEGIN
  SELECT array_agg(s.seq) INTO _due
  FROM unnest(_seqs) given (seq), LATERAL (SELECT * FROM suspensions WHERE seq = given.seq LIMIT 1) s
  WHERE (_timers AND s.wake_at <= _now) OR s.seen < (SELECT last.news FROM operation(s.seq) o, last_entry(o.journal) last);
  IF _due IS NOT NULL THEN PERFORM wake(_due, false, _now); END IF;
END $$;

-- The two arrays match item for item. The leases have been deleted.
CREATE OR REPLACE FUNCTION suspend(_batch settlement[], _leases leases[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _ignored bigint;
BEGIN
  PERFORM shut_out_old_processes();
  WITH given AS MATERIALIZED (
    SELECT s.seq, s.seen, s.wake_at, s.waits_for, s.progress, s.error, l.task, l.attempt, l.worker, l.started_at
    FROM (SELECT unnest(_batch) AS item, unnest(_leases) AS lease) pairs,
      LATERAL (SELECT (item).*) s, LATERAL (SELECT (lease).*) l
  ), recorded AS (
    INSERT INTO attempts SELECT seq, attempt, worker, started_at, _now, error FROM given WHERE error IS NOT NULL
  ), parked AS (
    INSERT INTO suspensions SELECT seq, seen, wake_at, waits_for, progress FROM given
  ), marked AS (
    UPDATE operations o SET status = 'running', attempt = g.attempt, started_at = g.started_at,
      uncharged = g.attempt - o.failures, expires_at = NULL
    FROM given g WHERE o.seq = ANY (ARRAY[g.seq])
  )
  SELECT count(tally(task, 0, 0, 0, size)) INTO _ignored FROM (SELECT task, count(*) AS size FROM given GROUP BY task) tasks;
  PERFORM wake_if_due(ARRAY(SELECT seq FROM unnest(_batch) ORDER BY n), _now, _timers => true);
END $$;

-- For joins: what a suspended operation adds to its OperationRecord.
CREATE OR REPLACE FUNCTION suspension_of(_seq bigint, _status text, _journal bigint) RETURNS TABLE (progress text, shown json)
LANGUAGE sql STABLE AS $$
  SELECT s.progress, json_build_object('waitsFor', s.waits_for, 'wakeAt', s.wake_at,
    'entries', coalesce((SELECT position FROM last_entry(_journal)), 0))
  FROM suspensions s WHERE s.seq = _seq AND _status = 'running' LIMIT 1
$$;
