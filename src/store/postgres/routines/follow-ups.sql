-- Accepts the follow-ups of operations that have ended, which are called their causes. The caller has locked the causes
-- through lock_rows, which also locks the sender and the stream of each of their lines.

-- Sets everything except the id, the input, and the number in the line.
CREATE OR REPLACE FUNCTION to_submission(f follow_up, _in_line boolean) RETURNS submission LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  s submission;
BEGIN
  s.tenant := f.tenant; s.task := f.task; s.priority := 0;
  s.policy := f.policy; s.keep_for := f.keep_for; s.keep_failed_for := f.keep_failed_for; s.start_within := f.start_within;
  IF _in_line THEN s.sender := f.line; s.stream := f.line; s.serial := true; END IF;
  RETURN s;
END $$;

-- A version 7 UUID, as in lifecycle/ids.ts.
CREATE OR REPLACE FUNCTION random_id() RETURNS text LANGUAGE sql AS $$
  SELECT overlay(lpad(to_hex(clock(NULL)), 12, '0') PLACING '-' FROM 9 FOR 0) || '-7' || substr(gen_random_uuid()::text, 16)
$$;

-- Numbers a follow-up in its line by its cause's position. Returns false if the line refuses that number.
CREATE OR REPLACE FUNCTION join_line(s submission, _stream bigint, _position bigint, _now bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
  _sender bigint := (senders_of(ARRAY[s]))[1]; _line bigint := (streams_of(ARRAY[s]))[1];
  _through bigint; _last_held bigint; _awaited bigint;
BEGIN
  -- These locks are held already, unless the follow-up was added while this transaction waited for its locks.
  PERFORM FROM senders WHERE sender = _sender FOR UPDATE;
  PERFORM FROM streams WHERE stream = _line FOR UPDATE;
  s.number := _position; s.gap_timeout := :LINE_PATIENCE_MS;
  IF (accept_one(s, false, _now))._kind <> 'created' THEN RETURN false; END IF;

  SELECT through INTO _through FROM senders WHERE sender = _sender;
  SELECT number INTO _last_held FROM numbers WHERE sender = _sender AND number > _through ORDER BY number DESC LIMIT 1;
  IF NOT FOUND THEN RETURN true; END IF;
  SELECT e.position INTO _awaited FROM (
    SELECT position, seq FROM entries WHERE stream = _stream AND position > _through AND position < _last_held AND open
    ORDER BY position LIMIT :LINE_LOOKAHEAD) e, operation(e.seq) o
  WHERE EXISTS (SELECT FROM unnest(o.follow_ups) f WHERE f.line = s.sender) ORDER BY e.position LIMIT 1;
  -- The next sweep releases this number, and with it all that are held below it.
  UPDATE numbers SET held_until = _now WHERE sender = _sender AND number = (
    SELECT number FROM numbers WHERE sender = _sender AND number > _through AND number < coalesce(_awaited, _last_held + 1)
    ORDER BY number DESC LIMIT 1);
  RETURN true;
END $$;

-- For operations that have ended or, with _removing, for blocking failures that are leaving their streams.
CREATE OR REPLACE FUNCTION accept_follow_ups(_seqs bigint[], _now bigint, _only follow_up[] = NULL, _removing boolean = false)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  o record; f follow_up; s submission; _run submission[] := '{}'::submission[]; _bytes bigint := 0; _any boolean := false;
BEGIN
  FOR o IN
    SELECT ended.stream, ended.position, ended.result, coalesce(_only, ended.follow_ups) AS follow_ups,
      ended.status = 'failed' AND ended.block AND ended.position IS NOT NULL AS blocking,
      -- The error and the result are spliced in as text, so that Postgres never parses them.
      left(to_json(cause)::text, -1) || ',"error":' || coalesce(ended.error, 'null') AS cause
    FROM unnest(_seqs) WITH ORDINALITY given (seq, n), operation(given.seq) ended, LATERAL (
      SELECT id, status, attempt, position, created_at AS "createdAt", started_at AS "startedAt",
        finished_at AS "finishedAt", kept_until AS "keptUntil") cause
    WHERE coalesce(_only, ended.follow_ups) IS NOT NULL ORDER BY ended.position, given.n
  LOOP
    FOREACH f IN ARRAY o.follow_ups LOOP
      CONTINUE WHEN (o.blocking AND f.line IS NOT NULL) <> _removing;
      _any := true;
      s := to_submission(f, f.line IS NOT NULL AND o.position IS NOT NULL);
      s.id := random_id();
      s.input := concat('{"to":', f.address, ',"cause":', o.cause, ',"result":',
        coalesce(CASE WHEN f.with_result THEN o.result END, 'null'), '}}');
      IF s.sender IS NOT NULL THEN
        CONTINUE WHEN join_line(s, o.stream, o.position, _now);
        s.sender := NULL; s.stream := NULL; s.serial := NULL;
      END IF;
      _run := _run || s;
      _bytes := _bytes + octet_length(s.input);
      CONTINUE WHEN _bytes < :BATCH_BYTES;
      PERFORM accept_fresh(_run, _now);
      _run := '{}'; _bytes := 0;
    END LOOP;
  END LOOP;
  IF _bytes > 0 THEN PERFORM accept_fresh(_run, _now); END IF;
  IF _any THEN PERFORM set_config('raincheck.followed_up', 'on', true); END IF;
END $$;

CREATE OR REPLACE FUNCTION accept_failure_follow_ups(_seqs bigint[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _record json; f follow_up; failed record;
BEGIN
  SELECT text::json INTO _record FROM notes
  WHERE name = :'FAILURES_RECORDS' AND board = :'FAILURES_RECORDS' AND until - _now > 0;
  IF NOT FOUND THEN RETURN; END IF;
  f.tenant := _record ->> 'tenant'; f.task := _record ->> 'task'; f.with_result := false;
  f.policy := _record #>> '{terms,policy}'; f.keep_for := (_record #>> '{terms,keepForMs}')::bigint;
  f.keep_failed_for := (_record #>> '{terms,keepFailedForMs}')::bigint;
  f.start_within := (_record #>> '{terms,startWithinMs}')::bigint;
  FOR failed IN
    SELECT o.tenant, o.task, array_agg(o.seq) AS seqs FROM unnest(_seqs) given (seq), operation(given.seq) o
    WHERE o.task <> f.task GROUP BY o.tenant, o.task
  LOOP
    f.address := json_build_object('tenant', failed.tenant, 'task', failed.task);
    PERFORM accept_follow_ups(failed.seqs, _now, ARRAY[f]);
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION add_follow_ups(_seq bigint, _fresh follow_up[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _ended boolean;
BEGIN
  UPDATE operations SET follow_ups = (follow_ups || _fresh)[1 : :MAX_FOLLOW_UPS] WHERE seq = _seq
  RETURNING finished_at IS NOT NULL INTO _ended;
  IF _ended THEN PERFORM accept_follow_ups(ARRAY[_seq], _now, _fresh); END IF;
END $$;
