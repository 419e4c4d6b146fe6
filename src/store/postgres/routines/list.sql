-- Lists operations, with no lock. It takes the next LIST_WINDOW of them from the narrowest index that holds every
-- match, and filters those. BETWEEN stands in for "=" so that only that index gives the order without a sort.

CREATE OR REPLACE FUNCTION list_operations(_tenant text, _task text, _status text, _code text, _limit int, _cursor bigint,
  _oldest_first boolean) RETURNS json LANGUAGE plpgsql STABLE :ENTRY_POINT AS $$
DECLARE
  _window bigint[]; _seqs bigint[]; _records json[];
BEGIN
  IF _oldest_first THEN _window := CASE
    WHEN _status <> 'succeeded' THEN ARRAY(SELECT seq FROM operations
      WHERE result IS NULL AND (status, seq) > (_status, _cursor) AND status BETWEEN _status AND _status
      ORDER BY status, seq LIMIT :LIST_WINDOW)
    WHEN _tenant <> 'default' AND _code IS NULL THEN ARRAY(SELECT seq FROM operations
      WHERE tenant <> 'default' AND (tenant, seq) > (_tenant, _cursor) AND tenant BETWEEN _tenant AND _tenant
      ORDER BY tenant, seq LIMIT :LIST_WINDOW)
    WHEN _task IS NOT NULL THEN ARRAY(SELECT seq FROM operations
      WHERE task <> '' AND (task, seq) > (_task, _cursor) AND task BETWEEN _task AND _task
      ORDER BY task, seq LIMIT :LIST_WINDOW)
    ELSE ARRAY(SELECT seq FROM operations WHERE seq > _cursor ORDER BY seq LIMIT :LIST_WINDOW) END;
  ELSE _window := CASE
    WHEN _status <> 'succeeded' THEN ARRAY(SELECT seq FROM operations
      WHERE result IS NULL AND (status, seq) < (_status, _cursor) AND status BETWEEN _status AND _status
      ORDER BY status DESC, seq DESC LIMIT :LIST_WINDOW)
    WHEN _tenant <> 'default' AND _code IS NULL THEN ARRAY(SELECT seq FROM operations
      WHERE tenant <> 'default' AND (tenant, seq) < (_tenant, _cursor) AND tenant BETWEEN _tenant AND _tenant
      ORDER BY tenant DESC, seq DESC LIMIT :LIST_WINDOW)
    WHEN _task IS NOT NULL THEN ARRAY(SELECT seq FROM operations
      WHERE task <> '' AND (task, seq) < (_task, _cursor) AND task BETWEEN _task AND _task
      ORDER BY task DESC, seq DESC LIMIT :LIST_WINDOW)
    ELSE ARRAY(SELECT seq FROM operations WHERE seq < _cursor ORDER BY seq DESC LIMIT :LIST_WINDOW) END;
  END IF;
  -- The stored status finds the running operations that are suspended. The rest have leases.
  IF _status = 'running' THEN _window := CASE
    WHEN _oldest_first THEN ARRAY(SELECT unnest(_window)
      UNION (SELECT seq FROM leases WHERE seq > _cursor ORDER BY seq LIMIT :LIST_WINDOW)
      ORDER BY 1 LIMIT :LIST_WINDOW)
    ELSE ARRAY(SELECT unnest(_window)
      UNION (SELECT seq FROM leases WHERE seq < _cursor ORDER BY seq DESC LIMIT :LIST_WINDOW)
      ORDER BY 1 DESC LIMIT :LIST_WINDOW) END;
  END IF;
  SELECT array_agg(seq), coalesce(array_agg(shown), '{}') INTO _seqs, _records FROM (
    SELECT o.seq, to_json(r) AS shown FROM unnest(_window) next, operation(next) o
    LEFT JOIN LATERAL (SELECT * FROM leases WHERE seq = o.seq AND NOT canceled AND o.status = 'queued' LIMIT 1) l ON true
    LEFT JOIN suspension_of(o.seq, o.status, o.journal) s ON true,
    LATERAL (SELECT o.id, o.tenant, o.task, CASE WHEN l.seq IS NULL THEN o.status ELSE 'running' END AS status, o.policy,
      coalesce(l.attempt, o.attempt) AS attempt, o.created_at AS "createdAt",
      coalesce(l.started_at, o.started_at) AS "startedAt", o.finished_at AS "finishedAt", o.kept_until AS "keptUntil",
      coalesce(l.progress, s.progress) AS progress, o.error, coalesce(l.fence, o.fence) AS fence, o.files, o.position,
      o.parent, s.shown AS suspended, o.folders) r
    WHERE (_tenant IS NULL OR o.tenant = _tenant) AND (_task IS NULL OR o.task = _task)
      AND (_status IS NULL OR r.status = _status) AND (_code IS NULL OR o.code = _code)
    LIMIT _limit + 1) matches;
  RETURN json_build_object('operations', _records[:_limit],
    'next', (CASE WHEN cardinality(_seqs) > _limit THEN _seqs[_limit] ELSE _window[(:LIST_WINDOW)] END)::text);
END $$;
