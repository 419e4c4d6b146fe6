-- Runs the timers that are due, and reports lapsed leases. It skips timers before _since: the caller knows that they
-- are done, and they may have left many dead rows. It takes the advisory lock "sweep", and then those of lock_rows.
-- A closed group that has pending children counts as a timer, and so do a dropped journal and a gate with more to admit.

-- _tasks is how many tasks it looked through.
CREATE OR REPLACE FUNCTION find_lapsed(_limit int, _now bigint, OUT _found json, OUT _tasks int) LANGUAGE plpgsql STABLE AS $$
DECLARE
  _task text := (SELECT max(task) FROM bookmarks); b bookmarks; _lapsed json[] := '{}'::json[];
BEGIN
  _tasks := 0;
  WHILE _task IS NOT NULL LOOP
    b := bookmark_of(_task); _tasks := _tasks + 1;
    _lapsed := _lapsed || ARRAY(
      SELECT json_strip_nulls(json_build_object('id', l.id, 'fence', l.fence, 'task', l.task, 'attempt', l.attempt,
        'policy', coalesce(o.policy, ''), 'failures', coalesce(o.failures, 0), 'provisional', nullif(l.progress = '', false),
        'worker', CASE WHEN NOT l.canceled THEN l.worker END))
      FROM leases_of(b) l LEFT JOIN operation(l.seq) o ON true WHERE l.until <= _now LIMIT _limit - cardinality(_lapsed));
    _task := (SELECT task FROM bookmarks WHERE task < _task ORDER BY task DESC LIMIT 1);
  END LOOP;
  _found := to_json(_lapsed);
END $$;

CREATE OR REPLACE FUNCTION next_due(_since bigint) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN least(
    (SELECT not_before FROM operations WHERE waits_for = 'delay' AND not_before >= _since ORDER BY 1 LIMIT 1),
    (SELECT expires_at FROM operations WHERE expires_at >= _since ORDER BY 1 LIMIT 1),
    (SELECT kept_until FROM operations WHERE kept_until >= _since ORDER BY 1 LIMIT 1),
    (SELECT wake_at FROM suspensions WHERE wake_at >= _since ORDER BY 1 LIMIT 1),
    (SELECT closed_at FROM child_groups WHERE closed_at >= _since ORDER BY 1 LIMIT 1),
    (SELECT at FROM dropped_journals WHERE at >= _since ORDER BY 1 LIMIT 1),
    (SELECT frees_at FROM spent_places WHERE frees_at >= _since ORDER BY 1 LIMIT 1),
    (SELECT due_at FROM gates WHERE due_at >= _since ORDER BY 1 LIMIT 1),
    (SELECT held_until FROM numbers WHERE held_until >= _since ORDER BY 1 LIMIT 1),
    (SELECT forget_at FROM keys WHERE forget_at >= _since ORDER BY 1 LIMIT 1));
END $$;

-- Removes operations whose retention has ended. It passes over one whose files a parent needs, and clears its timer.
CREATE OR REPLACE FUNCTION remove_unkept(_seqs bigint[], _now bigint, OUT _removed bigint[], OUT _with_files json)
LANGUAGE plpgsql AS $$
DECLARE
  _needed bigint[];
BEGIN
  WITH due AS MATERIALIZED (
    SELECT o.seq, o.id, fences_with_files(o.fence, o.files, o.folders) AS fences,
      o.files IS NOT NULL AND files_are_needed(o.seq) AS is_needed
    FROM unnest(_seqs) given (seq), operation(given.seq) o WHERE o.kept_until <= _now
  )
  SELECT array_agg(seq) FILTER (WHERE NOT is_needed), array_agg(seq) FILTER (WHERE is_needed),
    (SELECT json_agg(json_build_object('id', id, 'fence', fence)) FROM due, unnest(fences) fence
      WHERE fences IS NOT NULL AND NOT is_needed)
  INTO _removed, _needed, _with_files FROM due;
  IF _needed IS NOT NULL THEN UPDATE operations SET kept_until = NULL WHERE seq = ANY (_needed); END IF;
  IF _removed IS NOT NULL THEN PERFORM remove_operations(_removed, _now); END IF;
END $$;

-- Picks what is due, locks it, and checks each timer again. Sweepers take turns, since they would pick the same rows.
CREATE OR REPLACE FUNCTION run_due_timers(_since bigint, _limit int, _now bigint, _ahead jsonb, OUT _changed boolean,
  OUT _with_files json, OUT _backlogged json) LANGUAGE plpgsql AS $$
DECLARE
  _overdue bigint[]; _delayed bigint[]; _unkept bigint[]; _senders bigint[]; _up_to bigint[]; _seq bigint; s senders;
  _orphans bigint[]; _sleepers bigint[]; _dropped bigint[]; _needs bigint[]; _unneeded bigint[]; _at_gates record;
BEGIN
  PERFORM lock_names('{sweep}');
  _orphans := children_of_closed_groups(_since, _limit, _now);
  _dropped := ARRAY(SELECT journal FROM dropped_journals WHERE at BETWEEN _since AND _now ORDER BY at LIMIT _limit);
  IF _dropped <> '{}' THEN
    SELECT array_agg(n), array_agg(DISTINCT child) INTO _needs, _unneeded
    FROM (SELECT n, child FROM needed_files WHERE journal = ANY (_dropped) LIMIT _limit) first;
  END IF;
  SELECT * INTO _delayed, _sleepers, _backlogged FROM due_timers(_since, _limit, _now, _ahead);
  _overdue := ARRAY(SELECT seq FROM operations WHERE expires_at BETWEEN _since AND _now ORDER BY expires_at LIMIT _limit);
  _unkept := ARRAY(SELECT seq FROM operations WHERE kept_until BETWEEN _since AND _now ORDER BY kept_until LIMIT _limit);
  SELECT array_agg(sender), array_agg(number) INTO _senders, _up_to FROM (
    SELECT sender, max(number) AS number FROM (
      SELECT sender, number FROM numbers WHERE held_until BETWEEN _since AND _now ORDER BY held_until LIMIT _limit) due
    GROUP BY sender) gaps;
  _at_gates := due_at_gates(_since, _limit, _now);
  PERFORM lock_rows(_senders, NULL, _orphans || _sleepers || _overdue || _delayed, _may_end => _orphans || _overdue,
    _gate_locks => _at_gates._locks, _staying => _unneeded || _unkept);

  _changed := false;
  IF _orphans <> '{}' THEN _changed := cancel_or_spare(_orphans, _now); END IF;
  IF _needs IS NOT NULL THEN
    DELETE FROM needed_files WHERE n = ANY (_needs);
    -- Those that an earlier sweep passed over are due again.
    WITH due AS (UPDATE operations SET kept_until = _now WHERE seq = ANY (_unneeded) AND kept_until IS NULL RETURNING seq)
    SELECT _unkept || array_agg(seq) INTO _unkept FROM due;
  END IF;
  IF _dropped <> '{}' THEN PERFORM purge_journals(_dropped); END IF;
  FOREACH _seq IN ARRAY _overdue LOOP PERFORM expire(seq, _now) FROM operation(_seq) WHERE expires_at <= _now; END LOOP;
  IF _overdue <> '{}' THEN
    PERFORM set_config('raincheck.expired', (
      SELECT json_agg(json_build_object('task', task, 'waitedMs', _now - coalesce(not_before, created_at)))::text
      FROM unnest(_overdue) due, operation(due) WHERE code = :'EXPIRED_CODE' AND finished_at = _now), true);
  END IF;
  IF _at_gates._locks IS NOT NULL THEN PERFORM free_spent_places(_at_gates._places, _at_gates._unfinished, _now); END IF;
  FOR i IN 1..coalesce(cardinality(_senders), 0) LOOP
    SELECT * INTO s FROM senders WHERE sender = _senders[i];
    PERFORM release_held(s, _up_to[i], _now);
  END LOOP;
  IF _delayed <> '{}' THEN PERFORM end_delays(_delayed, _now); END IF;
  _sleepers := ARRAY(SELECT due FROM unnest(_sleepers) due WHERE (SELECT wake_at FROM suspensions WHERE seq = due) <= _now);
  IF _sleepers <> '{}' THEN PERFORM wake(_sleepers, true, _now); END IF;
  SELECT * INTO _unkept, _with_files FROM remove_unkept(_unkept, _now);
  DELETE FROM keys WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM keys WHERE forget_at BETWEEN _since AND _now ORDER BY forget_at LIMIT _limit));
  _changed := _changed OR _overdue || _delayed || _unkept || _senders <> '{}'
    OR current_setting('raincheck.made_work', true) IS NOT DISTINCT FROM 'on';
END $$;

CREATE OR REPLACE FUNCTION sweep(_deadline bigint, _clock bigint, _since bigint, _limit int, _ahead jsonb,
  _finds_lapsed boolean) RETURNS json LANGUAGE plpgsql :ENTRY_POINT AS $$
DECLARE
  _now bigint := clock(_clock); _due bigint := next_due(_since); _changed boolean := false; _with_files json;
  _backlogged json; _lapsed json := '[]'::json; _tasks int;
BEGIN
  PERFORM begin_verb(_deadline);
  IF _due <= _now THEN
    SELECT * INTO _changed, _with_files, _backlogged FROM run_due_timers(_due, _limit, _now, _ahead);
    _due := next_due(_due);
  END IF;
  PERFORM save_tallies(), fold_tallies();
  IF _finds_lapsed THEN SELECT * INTO _lapsed, _tasks FROM find_lapsed(_limit, _now); END IF;
  RETURN json_build_object('now', _now, 'lapsed', _lapsed, 'tasks', _tasks, 'changed', _changed, 'nextDue', _due,
    'expired', nullif(current_setting('raincheck.expired', true), '')::json,
    'removedWithFiles', coalesce(_with_files, '[]'), 'storeId', (SELECT id FROM store),
    'backlogged', _backlogged, 'serverTime', check_deadline(_deadline));
END $$;
