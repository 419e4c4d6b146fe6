-- Reads operations, attempts and streams, with no lock. Each routine is STABLE, so its statements share one snapshot.

-- Without _surveyed, it leaves out what needs a survey of the task: the task's pace and the place in the queue.
-- _gated is the operation's seq, if it has gates.
CREATE OR REPLACE FUNCTION read_outlook(_task text, _tenant text, _hold text, _rank int, _turn bigint, _not_before bigint,
  _stream bigint, _position bigint, _now bigint, _surveyed boolean, _gated bigint = NULL) RETURNS json
LANGUAGE plpgsql STABLE AS $$
DECLARE
  b bookmarks; _ahead bigint := 0; _head bigint; _moves boolean; g gates;
BEGIN
  IF _surveyed THEN b := survey(bookmark_of(_task)); END IF;
  IF _hold IS NULL AND _gated IS NOT NULL THEN SELECT * INTO g FROM gate_holding(_gated); END IF;
  IF g.id IS NOT NULL THEN
    _hold := 'gate';
    SELECT count(*) INTO _ahead FROM first_at_gate(g.id, g.front_rank, g.front_turn, least(g.held, :AHEAD_CAP))
    WHERE (rank, turn) < (_rank, _turn);
  ELSIF _hold IS NULL AND _surveyed THEN
    _ahead := count_ready(b, _tenant, :AHEAD_CAP, _rank, _turn);
  ELSIF _hold = 'stream' THEN
    SELECT head, least(_position - head, :AHEAD_CAP) INTO _head, _ahead FROM streams WHERE stream = _stream;
    SELECT true INTO _moves FROM entries e, operation(e.seq) o
    WHERE _surveyed AND e.stream = _stream AND e.position = _head AND o.waits_for IS NULL AND o.status = 'queued'
      AND (o.gates IS NULL OR (SELECT true FROM gate_holds WHERE seq = o.seq) IS NULL) AND NOT EXISTS (
        SELECT FROM operations WHERE stream = _stream AND position < _position AND status = 'failed' AND block);
  END IF;
  RETURN json_build_object('now', _now, 'ahead', _ahead, 'running', b.running, 'meanRunMs', b.mean_run_ms,
    'streamMoves', _moves, 'paused', CASE WHEN _surveyed THEN nullif(is_paused(_task), false) END,
    'waitsFor', CASE WHEN _hold IN ('delay', 'sender', 'stream', 'parent', 'gate') THEN _hold END,
    'gate', CASE WHEN g.id IS NOT NULL THEN holding_gate(g) END,
    'notBefore', CASE WHEN _hold = 'delay' OR (_hold <> 'running' AND _not_before > _now) THEN _not_before END);
END $$;

-- An OperationRecord. list_operations selects the same fields, up to "folders".
CREATE OR REPLACE FUNCTION read_operation(_seq bigint, _now bigint, _surveyed boolean, _input boolean = false,
  _result boolean = false) RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT to_json(r) FROM (
    SELECT o.id, o.tenant, o.task, CASE WHEN l.seq IS NULL THEN o.status ELSE 'running' END AS status, o.policy,
      coalesce(l.attempt, o.attempt) AS attempt, o.created_at AS "createdAt",
      coalesce(l.started_at, o.started_at) AS "startedAt", o.finished_at AS "finishedAt", o.kept_until AS "keptUntil",
      coalesce(nullif(l.progress, ''), s.progress, o.progress_at_cancel) AS progress, o.entries_at_cancel AS "entriesAtCancel", o.error,
      coalesce(l.fence, o.fence) AS fence, o.files, o.position, o.parent, s.shown AS suspended, o.tags, o.folders,
      CASE WHEN _input THEN o.input END AS input, CASE WHEN _result THEN o.result END AS result,
      CASE WHEN o.status = 'queued' THEN read_outlook(o.task, o.tenant,
        CASE WHEN l.seq IS NOT NULL THEN 'running' WHEN o.held THEN 'parent' ELSE o.waits_for END,
        -o.priority, o.turn, o.not_before, o.stream, o.position, _now, _surveyed,
        CASE WHEN o.gates IS NOT NULL THEN o.seq END) END AS outlook
    FROM operations o
    LEFT JOIN LATERAL (SELECT * FROM leases WHERE seq = o.seq AND NOT canceled AND o.status = 'queued' LIMIT 1) l ON true
    LEFT JOIN suspension_of(o.seq, o.status, o.journal) s ON true
    WHERE o.seq = _seq) r);
END $$;

-- Returns a row for each id, since together they may be too large for one value.
CREATE OR REPLACE FUNCTION read_operations(_clock bigint, _ids text[], _input boolean, _result boolean) RETURNS SETOF json
LANGUAGE plpgsql STABLE :ENTRY_POINT AS $$
DECLARE
  _now bigint := clock(_clock);
BEGIN
  RETURN QUERY
  SELECT coalesce((SELECT read_operation(seq, _now, true, _input, _result) FROM operations WHERE id = wanted), 'null')
  FROM unnest(_ids) wanted;
END $$;

CREATE OR REPLACE FUNCTION read_ended(_ids text[]) RETURNS json LANGUAGE plpgsql STABLE :ENTRY_POINT AS $$
BEGIN
  RETURN to_json(ARRAY(
    SELECT wanted FROM unnest(_ids) wanted WHERE (SELECT finished_at IS NULL FROM operations WHERE id = wanted) IS NOT TRUE));
END $$;

CREATE OR REPLACE FUNCTION read_attempts(_id text) RETURNS json LANGUAGE plpgsql STABLE :ENTRY_POINT AS $$
DECLARE
  _seq bigint := (SELECT seq FROM operations WHERE id = _id);
BEGIN
  RETURN (SELECT coalesce(json_agg(a ORDER BY attempt), '[]') FROM (
    SELECT attempt, worker, started_at AS "startedAt", finished_at AS "finishedAt", error FROM attempts WHERE seq = _seq
    UNION ALL SELECT attempt, worker, started_at, finished_at, NULL FROM operation(_seq) WHERE status = 'succeeded'
    UNION ALL SELECT attempt, worker, started_at, NULL, NULL FROM leases WHERE seq = _seq AND NOT canceled) a);
END $$;

CREATE OR REPLACE FUNCTION read_readable_through(_streams json) RETURNS json LANGUAGE plpgsql STABLE :ENTRY_POINT AS $$
BEGIN
  RETURN to_json(ARRAY(
    SELECT coalesce((SELECT head - 1 FROM streams WHERE tenant = wanted.tenant AND name = wanted.stream), 0)
    FROM json_to_recordset(_streams) wanted (tenant text COLLATE "C", stream text COLLATE "C")));
END $$;

CREATE OR REPLACE FUNCTION read_stream(_tenant text, _name text, _after bigint, _limit int, _max_bytes bigint) RETURNS json
LANGUAGE plpgsql STABLE :ENTRY_POINT AS $$
DECLARE
  s streams; _entry record; _entries json[] := '{}'::json[]; _bytes bigint := 0;
BEGIN
  SELECT * INTO s FROM streams WHERE tenant = _tenant AND name = _name;
  FOR _entry IN
    SELECT e.position, o.id, coalesce(e.status, o.status) AS status, coalesce(e.error, o.error) AS error,
      CASE WHEN e.status IS NULL THEN o.result END AS result
    FROM (SELECT * FROM entries WHERE stream = s.stream AND position > _after AND position < s.head
      ORDER BY position LIMIT _limit) e, operation(e.seq) o ORDER BY e.position
  LOOP
    _entries := _entries || to_json(_entry);
    _bytes := _bytes + coalesce(octet_length(_entry.result), 0);
    IF cardinality(_entries) >= _limit OR _bytes >= _max_bytes THEN
      RETURN json_build_object('entries', _entries, 'through', _entry.position);
    END IF;
  END LOOP;
  RETURN json_build_object('entries', _entries, 'through', greatest(_after, s.head - 1));
END $$;
