import { BATCH_BYTES, FAILURES_RECORDS, LINE_LOOKAHEAD, LINE_PATIENCE_MS, MAX_FOLLOW_UPS } from '../../store.js';

/** The caller holds the causes' locks, which `lock_rows` takes along with those of their lines. */
export const FOLLOW_UPS: string = `
-- All but the id, the input, and the number in the line.
CREATE OR REPLACE FUNCTION to_submission(f follow_up, _in_line boolean) RETURNS submission LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  s submission;
BEGIN
  s.tenant := f.tenant; s.task := f.task; s.priority := 0;
  s.policy := f.policy; s.keep_for := f.keep_for; s.keep_failed_for := f.keep_failed_for; s.start_within := f.start_within;
  IF _in_line THEN s.sender := f.line; s.stream := f.line; s.serial := true; END IF;
  RETURN s;
END $$;

-- As in lifecycle/ids.ts.
CREATE OR REPLACE FUNCTION random_id() RETURNS text LANGUAGE sql AS $$
  SELECT overlay(lpad(to_hex(clock(NULL)), 12, '0') PLACING '-' FROM 9 FOR 0) || '-7' || substr(gen_random_uuid()::text, 16)
$$;

-- False if the line has no place for it.
CREATE OR REPLACE FUNCTION join_line(s submission, _stream bigint, _position bigint, _now bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
  _sender bigint := (senders_of(ARRAY[s]))[1]; _line bigint := (streams_of(ARRAY[s]))[1];
  _through bigint; _last_held bigint; _awaited bigint;
BEGIN
  -- These are held already, unless the follow-up was added while this transaction waited for its locks.
  PERFORM FROM senders WHERE sender = _sender FOR UPDATE;
  PERFORM FROM streams WHERE stream = _line FOR UPDATE;
  s.number := _position; s.gap_timeout := ${LINE_PATIENCE_MS};
  IF (accept_one(s, false, _now))._kind <> 'created' THEN RETURN false; END IF;

  SELECT through INTO _through FROM senders WHERE sender = _sender;
  SELECT number INTO _last_held FROM numbers WHERE sender = _sender AND number > _through ORDER BY number DESC LIMIT 1;
  IF NOT FOUND THEN RETURN true; END IF;
  SELECT e.position INTO _awaited FROM (
    SELECT position, seq FROM entries WHERE stream = _stream AND position > _through AND position < _last_held AND open
    ORDER BY position LIMIT ${LINE_LOOKAHEAD}) e, operation(e.seq) o
  WHERE EXISTS (SELECT FROM unnest(o.follow_ups) f WHERE f.line = s.sender) ORDER BY e.position LIMIT 1;
  -- The next sweep lets in this number, and so all that are held below it.
  UPDATE numbers SET held_until = _now WHERE sender = _sender AND number = (
    SELECT number FROM numbers WHERE sender = _sender AND number > _through AND number < coalesce(_awaited, _last_held + 1)
    ORDER BY number DESC LIMIT 1);
  RETURN true;
END $$;

-- Accepts what is due for operations that have ended, or for blocking failures that are leaving their streams.
CREATE OR REPLACE FUNCTION follow(_seqs bigint[], _now bigint, _only follow_up[] = NULL, _removing boolean = false)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  o record; f follow_up; s submission; _run submission[] := '{}'; _bytes bigint := 0; _any boolean := false;
BEGIN
  FOR o IN
    SELECT ended.stream, ended.position, ended.result, coalesce(_only, ended.follow_ups) AS follow_ups,
      ended.status = 'failed' AND ended.block AND ended.position IS NOT NULL AS blocking,
      -- The error and the result are spliced in as text, so that nothing reads them.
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
      CONTINUE WHEN _bytes < ${BATCH_BYTES};
      PERFORM accept_fresh(_run, _now);
      _run := '{}'; _bytes := 0;
    END LOOP;
  END LOOP;
  IF _bytes > 0 THEN PERFORM accept_fresh(_run, _now); END IF;
  IF _any THEN PERFORM set_config('raincheck.followed_up', 'on', true); END IF;
END $$;

CREATE OR REPLACE FUNCTION follow_failures(_seqs bigint[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _note json; f follow_up; failed record;
BEGIN
  SELECT text::json INTO _note FROM notes WHERE name = '${FAILURES_RECORDS}' AND board = '${FAILURES_RECORDS}' AND until - _now > 0;
  IF NOT FOUND THEN RETURN; END IF;
  f.tenant := _note ->> 'tenant'; f.task := _note ->> 'task'; f.with_result := false;
  f.policy := _note #>> '{terms,policy}'; f.keep_for := _note #>> '{terms,keepForMs}';
  f.keep_failed_for := _note #>> '{terms,keepFailedForMs}'; f.start_within := _note #>> '{terms,startWithinMs}';
  FOR failed IN
    SELECT o.tenant, o.task, array_agg(o.seq) AS seqs FROM unnest(_seqs) given (seq), operation(given.seq) o
    WHERE o.task <> f.task GROUP BY o.tenant, o.task
  LOOP
    f.address := json_build_object('tenant', failed.tenant, 'task', failed.task);
    PERFORM follow(failed.seqs, _now, ARRAY[f]);
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION add_follow_ups(_seq bigint, _fresh follow_up[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _status text;
BEGIN
  UPDATE operations SET follow_ups = (follow_ups || _fresh)[:${MAX_FOLLOW_UPS}] WHERE seq = _seq RETURNING status INTO _status;
  IF _status <> 'queued' THEN PERFORM follow(ARRAY[_seq], _now, _fresh); END IF;
END $$;
`;
