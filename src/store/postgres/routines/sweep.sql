-- Runs the timers that are due, and reports lapsed leases. It skips timers before _since: the caller knows that they
-- are done, and they may have left many dead rows. It takes the advisory lock "sweep", and then those of lock_rows.

CREATE OR REPLACE FUNCTION lapsed_leases(_limit int, _now bigint) RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
  _task text := (SELECT max(task) FROM bookmarks); b bookmarks; _lapsed json[] := '{}'::json[];
BEGIN
  WHILE _task IS NOT NULL LOOP
    b := bookmark_of(_task);
    _lapsed := _lapsed || ARRAY(
      SELECT json_build_object('id', l.id, 'fence', l.fence, 'task', l.task, 'attempt', l.attempt,
        'policy', coalesce(o.policy, ''), 'failures', coalesce(o.failures, 0))
      FROM leases_of(b) l LEFT JOIN operation(l.seq) o ON true WHERE l.until <= _now LIMIT _limit - cardinality(_lapsed));
    _task := (SELECT task FROM bookmarks WHERE task < _task ORDER BY task DESC LIMIT 1);
  END LOOP;
  RETURN to_json(_lapsed);
END $$;

CREATE OR REPLACE FUNCTION next_due(_since bigint) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN least(
    (SELECT not_before FROM operations WHERE waits_for = 'delay' AND not_before >= _since ORDER BY 1 LIMIT 1),
    (SELECT expires_at FROM operations WHERE expires_at >= _since ORDER BY 1 LIMIT 1),
    (SELECT kept_until FROM operations WHERE kept_until >= _since ORDER BY 1 LIMIT 1),
    (SELECT held_until FROM numbers WHERE held_until >= _since ORDER BY 1 LIMIT 1),
    (SELECT forget_at FROM keys WHERE forget_at >= _since ORDER BY 1 LIMIT 1));
END $$;

-- Picks what is due, locks it, and checks each timer again. Sweepers take turns, since they would pick the same rows.
CREATE OR REPLACE FUNCTION run_due_timers(_since bigint, _limit int, _now bigint, OUT _changed boolean, OUT _with_files json)
LANGUAGE plpgsql AS $$
DECLARE
  _overdue bigint[]; _delayed bigint[]; _unkept bigint[]; _senders bigint[]; _up_to bigint[]; _seq bigint; s senders;
BEGIN
  PERFORM lock_names('{sweep}');
  _overdue := ARRAY(SELECT seq FROM operations WHERE expires_at BETWEEN _since AND _now ORDER BY expires_at LIMIT _limit);
  _unkept := ARRAY(SELECT seq FROM operations WHERE kept_until BETWEEN _since AND _now ORDER BY kept_until LIMIT _limit);
  _delayed := ARRAY(SELECT seq FROM operations WHERE waits_for = 'delay' AND not_before BETWEEN _since AND _now
    ORDER BY not_before, seq LIMIT _limit);
  SELECT array_agg(sender), array_agg(number) INTO _senders, _up_to FROM (
    SELECT sender, max(number) AS number FROM (
      SELECT sender, number FROM numbers WHERE held_until BETWEEN _since AND _now ORDER BY held_until LIMIT _limit) due
    GROUP BY sender) gaps;
  PERFORM lock_rows(_senders, NULL, _overdue || _delayed || _unkept);

  FOREACH _seq IN ARRAY _overdue LOOP PERFORM expire(seq, _now) FROM operation(_seq) WHERE expires_at <= _now; END LOOP;
  FOR i IN 1..coalesce(cardinality(_senders), 0) LOOP
    SELECT * INTO s FROM senders WHERE sender = _senders[i];
    PERFORM release_held(s, _up_to[i], _now);
  END LOOP;
  FOREACH _seq IN ARRAY _delayed LOOP PERFORM schedule(seq, _now) FROM operation(_seq) WHERE waits_for = 'delay'; END LOOP;
  SELECT array_agg(seq), json_agg(json_build_object('id', id, 'fence', fence)) FILTER (WHERE files IS NOT NULL)
  INTO _unkept, _with_files FROM unnest(_unkept) due, operation(due) WHERE kept_until <= _now;
  IF _unkept IS NOT NULL THEN PERFORM remove_operations(_unkept, _now); END IF;
  DELETE FROM keys WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM keys WHERE forget_at BETWEEN _since AND _now ORDER BY forget_at LIMIT _limit));
  _changed := _overdue || _delayed || _unkept || _senders <> '{}';
END $$;

CREATE OR REPLACE FUNCTION sweep(_deadline bigint, _clock bigint, _since bigint, _limit int) RETURNS json
LANGUAGE plpgsql :ENTRY_POINT AS $$
DECLARE
  _now bigint := clock(_clock); _due bigint := next_due(_since); _changed boolean := false; _with_files json;
BEGIN
  PERFORM begin_verb(_deadline);
  IF _due <= _now THEN
    SELECT * INTO _changed, _with_files FROM run_due_timers(_due, _limit, _now);
    _due := next_due(_due);
  END IF;
  PERFORM save_tallies(), fold_tallies();
  RETURN json_build_object('now', _now, 'lapsed', lapsed_leases(_limit, _now), 'changed', _changed, 'nextDue', _due,
    'removedWithFiles', coalesce(_with_files, '[]'), 'storeId', (SELECT id FROM store),
    'serverTime', check_deadline(_deadline));
END $$;
