-- Ends, reopens and removes operations. The caller has locked them and their streams, through lock_rows.

-- Every ending comes through here. The operations are already out of the queue.
CREATE OR REPLACE FUNCTION end_operations(_endings ending[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _streams bigint[]; _stream bigint; _followed bigint[]; _failed bigint[]; _journaled bigint[]; _awaited bigint[];
  _gated bigint[]; _ignored bigint;
BEGIN
  WITH ended AS (
    UPDATE operations o SET status = e.status, result = e.result, files = e.files, code = e.code, error = e.error,
      fence = CASE WHEN e.status = 'succeeded' THEN e.fence END, worker = e.worker,
      attempt = coalesce(e.attempt, o.attempt), started_at = coalesce(e.started_at, o.started_at),
      finished_at = _now, expires_at = NULL, waits_for = CASE WHEN o.waits_for = 'sender' THEN 'sender' END,
      kept_until = _now + CASE WHEN e.status = 'failed' THEN o.keep_failed_for ELSE o.keep_for END
    FROM unnest(_endings) e WHERE o.seq = ANY (ARRAY[e.seq])
    RETURNING o.seq, o.task, o.stream, o.position, o.status, o.block, e.attempt, e.worker, e.started_at, e.error,
      o.follow_ups IS NOT NULL AS followed, o.journal, o.awaited, o.gates IS NOT NULL AS is_gated
  ), recorded AS (
    INSERT INTO attempts SELECT seq, attempt, worker, started_at, _now, error FROM ended
    WHERE attempt IS NOT NULL AND error IS NOT NULL
  ), closed AS (
    UPDATE entries SET open = false WHERE ctid = ANY (ARRAY(
      SELECT (SELECT ctid FROM entries WHERE stream = ended.stream AND position = ended.position) FROM ended
      WHERE position IS NOT NULL AND NOT (status = 'failed' AND block)))
    RETURNING stream
  )
  SELECT ARRAY(SELECT DISTINCT stream FROM closed ORDER BY 1), array_agg(seq) FILTER (WHERE followed),
    array_agg(seq) FILTER (WHERE status = 'failed'), array_agg(seq) FILTER (WHERE journal IS NOT NULL),
    array_agg(seq) FILTER (WHERE awaited), array_agg(seq) FILTER (WHERE is_gated),
    (SELECT count(tally(task, -size, 0, failed)) FROM (
      SELECT task, count(*) AS size, count(*) FILTER (WHERE status = 'failed') AS failed FROM ended GROUP BY task) tasks)
  INTO _streams, _followed, _failed, _journaled, _awaited, _gated, _ignored FROM ended;
  IF _gated IS NOT NULL THEN PERFORM leave_gates(_gated, NULL, _now); END IF;
  FOREACH _stream IN ARRAY _streams LOOP PERFORM advance_stream(_stream, _now); END LOOP;
  IF _followed IS NOT NULL THEN PERFORM accept_follow_ups(_followed, _now); END IF;
  IF _failed IS NOT NULL THEN PERFORM accept_failure_follow_ups(_failed, _now); END IF;
  IF _journaled IS NOT NULL THEN PERFORM end_journals(_journaled, _now); END IF;
  IF _awaited IS NOT NULL THEN PERFORM deliver_outcomes(_awaited, _now); END IF;
END $$;

CREATE OR REPLACE FUNCTION cancel_operations(_seqs bigint[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  o record; l leases; _endings ending[]; _progress text;
BEGIN
  FOR o IN SELECT each.seq, task, status, held, journal FROM unnest(_seqs) each (seq), operation(each.seq) LOOP
    l := NULL;
    IF o.status = 'running' THEN
      DELETE FROM suspensions WHERE seq = o.seq RETURNING progress INTO _progress;
      UPDATE operations SET progress_at_cancel = _progress,
        entries_at_cancel = coalesce((SELECT last.position FROM last_entry(o.journal) last), 0) WHERE seq = o.seq;
      PERFORM tally(o.task, 0, 0, 0, -1);
    ELSIF o.held IS NULL THEN
      PERFORM dequeue(o.seq);
      UPDATE leases SET canceled = true WHERE seq = o.seq AND NOT canceled RETURNING * INTO l;
      IF l.stream IS NOT NULL THEN UPDATE streams SET stopping = stopping + 1 WHERE stream = l.stream; END IF;
      IF l.progress <> '' THEN UPDATE operations SET progress_at_cancel = l.progress WHERE seq = o.seq; END IF;
    END IF;
    _endings := _endings || (o.seq, 'canceled', NULL, NULL, :'CANCELED_CODE', :'CANCELED_ERROR',
      l.fence, l.worker, l.attempt, l.started_at)::ending;
  END LOOP;
  PERFORM end_operations(_endings, _now);
END $$;

CREATE OR REPLACE FUNCTION expire(_seq bigint, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM dequeue(_seq);
  -- A claim cannot clear expires_at on a row that is locked, so the operation may have started after all.
  IF EXISTS (SELECT FROM leases WHERE seq = _seq AND NOT canceled) THEN
    UPDATE operations SET expires_at = NULL WHERE seq = _seq;
  ELSE
    PERFORM end_operations(
      ARRAY[(_seq, 'failed', NULL, NULL, :'EXPIRED_CODE', :'EXPIRED_ERROR', NULL, NULL, NULL, NULL)::ending], _now);
  END IF;
END $$;

-- Before an ended operation is reopened in another stream, this unblocks the old one and drops its line follow-ups.
CREATE OR REPLACE FUNCTION leave_stream(o operations, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE entries SET open = false WHERE stream = o.stream AND position = o.position AND open;
  IF FOUND THEN
    PERFORM advance_stream(o.stream, _now);
    PERFORM accept_follow_ups(ARRAY[o.seq], _now, _removing => true);
  END IF;
  UPDATE operations SET follow_ups = (SELECT array_agg(f) FROM unnest(follow_ups) f WHERE f.line IS NULL) WHERE seq = o.seq;
END $$;

-- Queues a failed or canceled operation again. "s" is the new submit. For a manual retry it has at most new terms.
CREATE OR REPLACE FUNCTION reopen(_seq bigint, s submission, _held boolean, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  o operations; _left_behind boolean; _stream bigint; _due bigint; _keeps_gates boolean := s.id IS NULL;
BEGIN
  SELECT * INTO o FROM operations WHERE seq = _seq;
  IF s.if_exists = 'retry' THEN s.id := NULL; s.input := NULL; s.priority := NULL; s.delay := NULL; END IF;
  IF s.gates IS NOT NULL THEN PERFORM resize_as_submitted(ARRAY[s], _now); END IF;
  IF o.journal IS NOT NULL AND s.input <> o.input THEN PERFORM forget_journal(_seq, _now); END IF;
  IF s.id IS NULL THEN
    _stream := o.stream; s.serial := o.serial; s.block := o.block;
    -- lock_for_write saw only the stream that the submission names.
    IF o.serial AND s.gates IS NOT NULL THEN
      INSERT INTO stream_gate_locks VALUES (_stream, gate_lock(o.task, o.tenant)) ON CONFLICT DO NOTHING;
    END IF;
  ELSE
    _stream := (SELECT stream FROM streams WHERE tenant = s.tenant AND name = s.stream);
    IF _stream IS DISTINCT FROM o.stream THEN PERFORM leave_stream(o, _now); END IF;
  END IF;
  UPDATE entries SET status = o.status, error = o.error WHERE stream = o.stream AND position = o.position AND NOT open;
  _left_behind := FOUND;
  IF s.policy IS NULL THEN
    SELECT o.policy, o.keep_for, o.keep_failed_for, o.start_within INTO s.policy, s.keep_for, s.keep_failed_for, s.start_within;
  END IF;
  IF s.held IS NOT TRUE THEN _due := _now + coalesce(s.delay, 0); END IF;
  UPDATE operations SET status = 'queued', failures = 0, turn = NULL, finished_at = NULL, kept_until = NULL,
    code = NULL, error = NULL, input = coalesce(s.input, input), priority = coalesce(s.priority, priority),
    policy = s.policy, keep_for = s.keep_for, keep_failed_for = s.keep_failed_for, start_within = s.start_within,
    not_before = _due, expires_at = _due + s.start_within, held = nullif(s.held, false), held_delay = s.delay,
    awaited = CASE WHEN s.child_index IS NOT NULL THEN true END, outside_caller = NULL,
    gates = CASE WHEN _keeps_gates THEN gates WHEN gates IS NULL THEN s.gates ELSE coalesce(s.gates, '[]') END,
    folders = with_folder(folders, s.folder), progress_at_cancel = NULL, entries_at_cancel = NULL,
    stream = _stream, serial = s.serial IS TRUE, block = s.block IS TRUE,
    position = CASE WHEN NOT _left_behind THEN position END, waits_for = CASE WHEN _held THEN 'sender' ELSE waits_for END
  WHERE seq = _seq;
  PERFORM tally(o.task, 1, 0, -(o.status = 'failed')::int);
  IF NOT _held AND o.waits_for IS NULL THEN PERFORM admit(_seq, _now); END IF;
END $$;

-- Each attempt that made files which last as long as the operation.
CREATE OR REPLACE FUNCTION fences_with_files(_fence text, _files text, _folders text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
  SELECT CASE WHEN _files IS NULL THEN _folders ELSE _fence || array_remove(_folders, _fence) END
$$;

CREATE OR REPLACE FUNCTION remove_operations(_seqs bigint[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _blocked bigint[]; _blocking bigint[]; _ignored bigint; _folders text[]; _journals bigint[];
  _tags operation_tags[]; _parents operation_parents[];
BEGIN
  WITH gone AS (DELETE FROM entries WHERE seq = ANY (_seqs) RETURNING seq, stream, open)
  SELECT array_agg(DISTINCT stream), array_agg(seq) INTO _blocked, _blocking FROM gone WHERE open;
  IF _blocked IS NOT NULL THEN
    PERFORM advance_stream(stream, _now) FROM unnest(_blocked) stream;
    PERFORM accept_follow_ups(_blocking, _now, _removing => true);
  END IF;
  WITH gone AS (DELETE FROM operations WHERE seq = ANY (_seqs)
    RETURNING seq, id, tenant, task, status, journal, output_journal, logs_journal, tags, parent,
      fences_with_files(fence, files, folders) AS fences)
  SELECT count(tally(task, 0, 0, -size)),
    (SELECT array_agg(id || '.' || fence) FROM gone, unnest(fences) fence WHERE fences IS NOT NULL),
    (SELECT array_agg(number) FROM gone, unnest(ARRAY[journal, output_journal, logs_journal]) number
      WHERE num_nonnulls(journal, output_journal, logs_journal) > 0 AND number IS NOT NULL),
    (SELECT array_agg((tag, seq, tenant, task)::operation_tags) FROM gone, unnest(tags) tag WHERE tags IS NOT NULL),
    (SELECT array_agg((parent, seq, tenant, task)::operation_parents) FROM gone WHERE parent IS NOT NULL)
  INTO _ignored, _folders, _journals, _tags, _parents
  FROM (SELECT task, count(*) AS size FROM gone WHERE status = 'failed' GROUP BY task) tasks;
  IF _folders IS NOT NULL THEN PERFORM record_folders(:'REMOVED_FILES_RECORDS', _folders, _now); END IF;
  IF _journals IS NOT NULL THEN PERFORM drop_journals(_journals, _now); END IF;
  IF _tags IS NOT NULL OR _parents IS NOT NULL THEN PERFORM unindex_for_lists(_tags, _parents); END IF;
  DELETE FROM attempts WHERE seq = ANY (_seqs);
  UPDATE keys SET seq = NULL, forget_at = _now + :KEY_AFTERLIFE_MS WHERE seq = ANY (_seqs) AND seq IS NOT NULL;
  -- A number that is still held is kept, so that the sender's numbering can pass over it.
  DELETE FROM numbers WHERE seq = ANY (_seqs) AND seq IS NOT NULL AND held_until IS NULL;
  UPDATE numbers SET seq = NULL WHERE seq = ANY (_seqs) AND seq IS NOT NULL;
END $$;
