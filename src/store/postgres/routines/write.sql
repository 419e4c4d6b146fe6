-- The entry points that accept, append, renew, settle and claim. Each takes its row locks first, in the order of locks.sql.

CREATE OR REPLACE FUNCTION write(_deadline bigint, _clock bigint, _accept json, _renew json, _settle json, _claim jsonb,
  _fetched json, _append json, _long_texts text[], _output json)
RETURNS json LANGUAGE plpgsql :ENTRY_POINT AS $$
DECLARE
  _submissions submission[]; _renewals renewal[]; _settlements settlement[]; _appends append[]; _outputs output_appends;
  _seqs bigint[]; _may_end bigint[]; _staying bigint[]; _now bigint;
  _accepted json; _appended json; _emitted json; _renewed json; _settled json; _claimed json;
BEGIN
  PERFORM begin_verb(_deadline);
  IF _accept IS NOT NULL THEN _submissions := ARRAY(SELECT s FROM json_populate_recordset(NULL::submission, _accept) s); END IF;
  IF _settle IS NOT NULL THEN
    SELECT array_agg(s), array_agg(seq), array_agg(seq) FILTER (WHERE status IN ('succeeded', 'failed'))
    INTO _settlements, _seqs, _may_end FROM json_populate_recordset(NULL::settlement, _settle) s;
  END IF;
  IF _renew IS NOT NULL THEN
    SELECT array_agg(r), array_agg(seq) INTO _renewals, _staying FROM json_populate_recordset(NULL::renewal, _renew) r;
  END IF;
  IF _fetched IS NOT NULL THEN
    _staying := _staying || ARRAY(SELECT (SELECT seq FROM operations WHERE id = f ->> 'id') FROM json_array_elements(_fetched) f);
  END IF;
  IF _append IS NOT NULL THEN _appends := ARRAY(SELECT a FROM json_populate_recordset(NULL::append, _append) a); END IF;
  IF _output IS NOT NULL THEN
    _outputs := json_populate_record(NULL::output_appends, _output);
    _staying := _staying || _outputs.seqs;
  END IF;
  PERFORM lock_for_write(_submissions, _seqs, _may_end, _appends, _staying);
  _now := clock(_clock);
  IF _accept IS NOT NULL THEN _accepted := accept_batch(_submissions, _now); END IF;
  IF _output IS NOT NULL THEN _emitted := append_output(_outputs, _now); END IF;
  IF _append IS NOT NULL THEN _appended := append_batch(_appends, _long_texts, _now); END IF;
  IF _renew IS NOT NULL THEN _renewed := renew(_renewals, _now); END IF;
  IF _settle IS NOT NULL THEN _settled := settle(_settlements, _now); END IF;
  IF _fetched IS NOT NULL THEN PERFORM count_fetches(_fetched, _now); END IF;
  IF _claim IS NOT NULL THEN _claimed := claim(_claim, _clock); END IF;
  PERFORM save_tallies();
  RETURN json_build_object('accepted', _accepted, 'appended', _appended, 'emitted', _emitted, 'renewed', _renewed,
    'settled', _settled, 'claimed', _claimed, 'followedUp', current_setting('raincheck.followed_up', true) = 'on',
    'closedGroups', current_setting('raincheck.closed_groups', true) = 'on',
    'gateDueInMs', nullif(current_setting('raincheck.gate_due', true), '')::bigint,
    'madeWork', current_setting('raincheck.made_work', true) = 'on', 'serverTime', check_deadline(_deadline));
END $$;

-- Settles inside a handler's transaction. Its arguments come in settings, so that it can be sent with the COMMIT.
CREATE OR REPLACE FUNCTION settle_within() RETURNS void LANGUAGE plpgsql :ENTRY_POINT AS $$
DECLARE
  s settlement := json_populate_record(NULL::settlement, current_setting('raincheck.settlement')::json);
  _clock bigint := nullif(current_setting('raincheck.clock'), '')::bigint; _is_applied boolean;
BEGIN
  PERFORM commit_durably();
  IF s.files IS NULL AND lock_if_plain(ARRAY[s.seq]) THEN
    _is_applied := succeed_plain((ARRAY[s.seq], ARRAY[s.id], ARRAY[s.fence], ARRAY[s.result]), clock(_clock)) IS NOT NULL;
  ELSE
    PERFORM lock_rows(NULL, NULL, ARRAY[s.seq], _may_end => ARRAY[s.seq]);
    _is_applied := settle(ARRAY[s], clock(_clock)) ->> 'applied' IS NOT NULL;
    PERFORM save_tallies();
  END IF;
  IF NOT _is_applied THEN RAISE 'the lease is lost or canceled' USING ERRCODE = :'LEASE_LOST'; END IF;
END $$;

-- The same for an append under the handler's lease.
CREATE OR REPLACE FUNCTION append_within() RETURNS void LANGUAGE plpgsql :ENTRY_POINT AS $$
DECLARE
  a append := json_populate_record(NULL::append, current_setting('raincheck.append')::json);
  _clock bigint := nullif(current_setting('raincheck.clock'), '')::bigint;
BEGIN
  PERFORM commit_durably(), shut_out_old_processes(), lock_rows(NULL, NULL, NULL, _staying => ARRAY[a.seq]);
  IF (append_round(ARRAY[a], NULL, NULL, clock(_clock)))[1] ->> 1 <> 'written' THEN
    RAISE 'the lease is lost or canceled, or the name is taken' USING ERRCODE = :'LEASE_LOST';
  END IF;
END $$;

-- Fails a COMMIT that a handler sends by itself. See guarded-connection.ts.
CREATE OR REPLACE FUNCTION refuse_commit() RETURNS int LANGUAGE plpgsql AS $$
BEGIN
  RAISE 'ctx.transaction commits by itself' USING ERRCODE = :'HANDLER_COMMITTED';
END $$;
