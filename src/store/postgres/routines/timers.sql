-- Finds and ends the delays and timed waits that are due. See store/timer-crowds.ts.

-- The timers that a lookahead takes, and the place of the last one that it dealt with.
CREATE OR REPLACE FUNCTION look_past_crowd(_ahead jsonb, _limit int, _now bigint, OUT _delayed bigint[], OUT _sleepers bigint[],
  OUT _looked_to bigint[], OUT _reached_end boolean) LANGUAGE plpgsql STABLE AS $$
DECLARE
  _at bigint := (_ahead -> 'after' -> 0)::bigint; _seq bigint := (_ahead -> 'after' -> 1)::bigint;
BEGIN
  WITH examined AS MATERIALIZED (
    (SELECT not_before AS at, seq, task, false AS is_wait FROM operations
      WHERE waits_for = 'delay' AND (not_before, seq) > (_at, _seq) AND not_before <= _now ORDER BY 1, 2 LIMIT :TIMER_WINDOW)
    UNION ALL (SELECT wake_at, seq, (SELECT task FROM operation(s.seq)), true FROM suspensions s
      WHERE (wake_at, seq) > (_at, _seq) AND wake_at <= _now ORDER BY 1, 2 LIMIT :TIMER_WINDOW)
    ORDER BY 1, 2 LIMIT :TIMER_WINDOW
  ), taken AS (
    SELECT * FROM examined WHERE NOT _ahead -> 'crowded' ? task ORDER BY at, seq LIMIT _limit
  )
  SELECT array_agg(seq ORDER BY at, seq) FILTER (WHERE NOT is_wait), array_agg(seq ORDER BY at, seq) FILTER (WHERE is_wait),
    CASE WHEN count(*) = _limit THEN max(ARRAY[at, seq]) ELSE (SELECT max(ARRAY[at, seq]) FROM examined) END,
    count(*) < _limit AND (SELECT count(*) FROM examined) < :TIMER_WINDOW
  INTO _delayed, _sleepers, _looked_to, _reached_end FROM taken;
END $$;

-- _backlogged is a Backlogged, or NULL.
CREATE OR REPLACE FUNCTION due_timers(_since bigint, _limit int, _now bigint, _ahead jsonb, OUT _delayed bigint[],
  OUT _sleepers bigint[], OUT _backlogged json) LANGUAGE plpgsql STABLE AS $$
DECLARE
  _further record; _looked_to bigint[]; _reached_end boolean;
BEGIN
  _delayed := ARRAY(SELECT seq FROM operations WHERE waits_for = 'delay' AND not_before BETWEEN _since AND _now
    ORDER BY not_before, seq LIMIT _limit);
  _sleepers := ARRAY(SELECT seq FROM suspensions WHERE wake_at BETWEEN _since AND _now ORDER BY wake_at, seq LIMIT _limit);
  IF cardinality(_delayed) < _limit AND cardinality(_sleepers) < _limit THEN RETURN; END IF;
  IF _ahead IS NOT NULL THEN
    _further := look_past_crowd(_ahead, _limit, _now);
    _delayed := _delayed || ARRAY(SELECT seq FROM unnest(_further._delayed) seq WHERE seq <> ALL (_delayed));
    _sleepers := _sleepers || ARRAY(SELECT seq FROM unnest(_further._sleepers) seq WHERE seq <> ALL (_sleepers));
    _looked_to := _further._looked_to; _reached_end := _further._reached_end;
  END IF;
  _backlogged := json_strip_nulls(json_build_object('lookedTo', _looked_to, 'reachedEnd', _reached_end,
    'tasks', ARRAY(SELECT task FROM unnest(_delayed || _sleepers) due, operation(due))));
END $$;

-- Does what "schedule" does, for many operations at once and in their order. The caller has locked them.
CREATE OR REPLACE FUNCTION end_delays(_seqs bigint[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _ignored bigint; _returning bigint[]; _arriving bigint[];
BEGIN
  WITH due AS MATERIALIZED (
    SELECT o.seq, given.n, o.turn IS NOT NULL AS had_turn, coalesce(o.turn, nextval('counter')) AS turn
    FROM unnest(_seqs) WITH ORDINALITY given (seq, n), operation(given.seq) o WHERE o.waits_for = 'delay' AND o.not_before <= _now
  ), queued AS (
    UPDATE operations o SET waits_for = NULL, turn = d.turn FROM due d WHERE o.seq = ANY (ARRAY[d.seq])
    RETURNING o.seq, o.turn, -o.priority AS rank, octet_length(o.input) AS bytes, o.task, o.tenant, o.expires_at, d.n,
      d.had_turn, o.gates IS NOT NULL AS is_gated
  ), placed AS (
    INSERT INTO queue (seq, turn, rank, bytes, task, tenant, expires_at)
    SELECT seq, turn, rank, bytes, task, tenant, expires_at FROM queued WHERE NOT is_gated
  )
  SELECT array_agg(seq ORDER BY n) FILTER (WHERE had_turn), array_agg(seq ORDER BY n) FILTER (WHERE NOT had_turn),
    (SELECT count(tally(task, 0, size, 0)) FROM (SELECT task, count(*) AS size FROM queued WHERE NOT is_gated GROUP BY task) tasks)
  INTO _returning, _arriving, _ignored FROM queued WHERE is_gated;
  IF _returning IS NOT NULL THEN PERFORM arrive_at_gates(_returning, true); END IF;
  IF _arriving IS NOT NULL THEN PERFORM arrive_at_gates(_arriving, false); END IF;
END $$;
