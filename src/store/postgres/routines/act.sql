-- Cancels, retries or removes operations by id. It locks them all first, through lock_rows. Nobody reads the outlooks
-- of a bulk action, which has "onlyFailed", so those are left out.

CREATE OR REPLACE FUNCTION act_on(_action jsonb, _seq bigint, _now bigint) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  _kind text := _action ->> 'kind'; o record; _applied boolean; _before json;
  _only_failed boolean := _action @> '{"onlyFailed": true}';
BEGIN
  SELECT status, task, finished_at, files INTO o FROM operations WHERE seq = _seq;
  IF NOT FOUND THEN RETURN json_build_object('applied', false); END IF;
  -- Only c089dab sends this, for keepAfterFetch.
  IF _kind = 'shorten' THEN
    UPDATE operations SET kept_until = least(kept_until, _now + (_action ->> 'keepForMs')::numeric::bigint)
    WHERE seq = _seq AND result IS NOT NULL AND kept_until IS NOT NULL;
    RETURN json_build_object('applied', FOUND);
  END IF;
  _applied := :'ALLOWED_STATUSES'::jsonb -> CASE WHEN _only_failed THEN 'onlyFailed' ELSE _kind END ? o.status
    AND (o.finished_at > (_action ->> 'endedBy')::bigint) IS NOT TRUE;
  IF _applied AND _action @> '{"onlyQueued": true}' THEN
    -- A leased operation is stored as queued. Taking it out of the queue waits for any claim that is taking it.
    IF o.status = 'queued' THEN PERFORM dequeue(_seq); END IF;
    _applied := o.status = 'queued' AND NOT EXISTS (SELECT FROM leases WHERE seq = _seq AND NOT canceled);
  END IF;
  IF _applied AND _kind = 'remove' AND o.files IS NOT NULL THEN _applied := NOT files_are_needed(_seq); END IF;
  IF _applied THEN
    CASE _kind
    WHEN 'cancel' THEN PERFORM cancel_operations(ARRAY[_seq], _now);
    WHEN 'retry' THEN
      IF _action @> '{"fresh": true}' THEN PERFORM forget_journal(_seq, _now); END IF;
      PERFORM reopen(_seq, jsonb_populate_record(NULL::submission, _action -> 'terms' -> o.task), false, _now);
    WHEN 'remove' THEN
      _before := read_operation(_seq, _now, NOT _only_failed);
      PERFORM remove_operations(ARRAY[_seq], _now);
    END CASE;
  END IF;
  RETURN json_build_object('applied', _applied, 'operation', coalesce(_before, read_operation(_seq, _now, NOT _only_failed)));
END $$;

CREATE OR REPLACE FUNCTION act(_deadline bigint, _clock bigint, _action jsonb, _ids text[]) RETURNS json
LANGUAGE plpgsql :ENTRY_POINT AS $$
DECLARE
  _seqs bigint[] := ARRAY(SELECT (SELECT seq FROM operations WHERE id = wanted) FROM unnest(_ids) wanted);
  _seq bigint; _now bigint; _results json[] := '{}'::json[];
BEGIN
  PERFORM begin_verb(_deadline);
  PERFORM lock_rows(NULL, NULL, _seqs, _may_end => _seqs);
  _now := clock(_clock);
  FOREACH _seq IN ARRAY _seqs LOOP _results := _results || act_on(_action, _seq, _now); END LOOP;
  PERFORM save_tallies();
  RETURN json_build_object('results', _results, 'serverTime', check_deadline(_deadline));
END $$;
