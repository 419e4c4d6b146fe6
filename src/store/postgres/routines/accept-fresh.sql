-- Accepts a run of submissions together. All must be new, with no sender and no delay. Their streams are locked.

-- Returns arrays that match _run item for item, with NULL for an item that has no stream. _behind is set only for a
-- serial item that has to wait, and is its distance from the stream's head.
CREATE OR REPLACE FUNCTION take_positions(_run submission[], OUT _streams bigint[], OUT _positions bigint[],
  OUT _behind bigint[]) LANGUAGE plpgsql AS $$
BEGIN
  WITH placed AS MATERIALIZED (
    SELECT s.n, s.serial, k.stream, k.head, k.stopping,
      k.last + row_number() OVER (PARTITION BY k.stream ORDER BY s.n) AS position
    FROM unnest(_run) s LEFT JOIN LATERAL (SELECT * FROM streams WHERE tenant = s.tenant AND name = s.stream LIMIT 1) k ON true
  ), moved AS (
    UPDATE streams k SET last = tail.position FROM (SELECT stream, max(position) AS position FROM placed GROUP BY 1) tail
    WHERE k.stream = ANY (ARRAY[tail.stream])
  )
  SELECT array_agg(stream ORDER BY n), array_agg(position ORDER BY n),
    array_agg(CASE WHEN serial AND (head <> position OR stopping > 0) THEN position - head END ORDER BY n)
  INTO _streams, _positions, _behind FROM placed;
END $$;

-- Takes the items that have gates, and do not wait for their streams, through those gates. Like _seqs and _behind, the
-- answers match _run item for item. They are set only for an item that is held: its HoldingGate, and how many go first.
CREATE OR REPLACE FUNCTION gate_fresh(_run submission[], _seqs bigint[], _behind bigint[], _now bigint, OUT _holding json[],
  OUT _ahead bigint[]) LANGUAGE plpgsql AS $$
DECLARE
  _arrivals gate_holds[]; _items int[]; _passed record; g record; i int;
BEGIN
  PERFORM resize_as_submitted(_run, _now);
  SELECT array_agg(ordinality), array_agg((_seqs[ordinality], _seqs[ordinality], -priority, octet_length(input), task, tenant,
    _now + start_within, gates, NULL)::gate_holds)
  INTO _items, _arrivals FROM unnest(_run) WITH ORDINALITY WHERE gates IS NOT NULL AND _behind[ordinality] IS NULL;
  IF _arrivals IS NULL THEN RETURN; END IF;
  _passed := pass_gates(_arrivals);
  -- A child gets no answer.
  IF _run[1].parent IS NOT NULL THEN RETURN; END IF;
  FOR g IN
    SELECT holding_gate(whole) AS shown, held.arrivals FROM (
      SELECT id, array_agg(n) AS arrivals FROM unnest(_passed._held_at) WITH ORDINALITY at (id, n) GROUP BY id) held,
      gate(held.id) whole
  LOOP
    FOREACH i IN ARRAY g.arrivals LOOP _holding[_items[i]] := g.shown; _ahead[_items[i]] := _passed._ahead[i]; END LOOP;
  END LOOP;
END $$;

-- Answers as accept_one would, but only for items that are in a stream or held at a gate.
-- Sorted inserts keep racing batches from deadlocking.
CREATE OR REPLACE FUNCTION accept_fresh(_run submission[], _now bigint) RETURNS json[] LANGUAGE plpgsql AS $$
DECLARE
  _streams bigint[]; _positions bigint[]; _behind bigint[]; _seqs bigint[]; _holding json[]; _ahead bigint[];
  _has_streams boolean; _has_gates boolean; _is_indexed boolean;
BEGIN
  SELECT bool_or(stream IS NOT NULL), bool_or(gates IS NOT NULL), bool_or(tags IS NOT NULL OR parent IS NOT NULL)
  INTO _has_streams, _has_gates, _is_indexed FROM unnest(_run);
  IF _has_streams THEN SELECT * INTO _streams, _positions, _behind FROM take_positions(_run); END IF;
  WITH s AS MATERIALIZED (
    SELECT nextval('counter') AS seq, item.*, _streams[ordinality] AS in_stream, _positions[ordinality] AS position,
      _behind[ordinality] IS NULL AS ready
    FROM unnest(_run) WITH ORDINALITY item
  ), stored AS (
    INSERT INTO operations (seq, id, tenant, task, waits_for, priority, turn, policy, keep_for, keep_failed_for,
      start_within, created_at, expires_at, stream, position, serial, block, input, follow_ups, parent, lineage, awaited,
      gates, tags, folders)
    SELECT seq, id, tenant, task, CASE WHEN NOT ready THEN 'stream' END, priority, CASE WHEN ready THEN seq END,
      policy, keep_for, keep_failed_for, start_within, _now, _now + start_within, in_stream, position,
      serial IS TRUE, block IS TRUE, input, follow_ups, parent, lineage, CASE WHEN child_index IS NOT NULL THEN true END,
      gates, tags, with_folder(NULL, folder)
    FROM s ORDER BY CASE WHEN if_exists IS NOT NULL THEN id END, seq
  ), bound AS (
    INSERT INTO keys SELECT tenant, task, key, seq, fingerprint FROM s WHERE key IS NOT NULL ORDER BY 1, 2, 3
  ), queued AS (
    INSERT INTO queue (seq, turn, rank, bytes, task, tenant, expires_at)
    SELECT seq, seq, -priority, octet_length(input), task, tenant, _now + start_within FROM s WHERE ready AND gates IS NULL
  )
  SELECT array_agg(seq ORDER BY seq) INTO _seqs FROM s WHERE _has_streams OR _has_gates OR _is_indexed;
  PERFORM tally(task, count(*), count(*) FILTER (WHERE _behind[ordinality] IS NULL AND gates IS NULL), 0)
  FROM unnest(_run) WITH ORDINALITY GROUP BY task;
  IF _is_indexed THEN PERFORM index_for_lists(_run, _seqs); END IF;
  IF _has_gates THEN SELECT * INTO _holding, _ahead FROM gate_fresh(_run, _seqs, _behind, _now); END IF;
  IF _has_streams THEN
    INSERT INTO entries (stream, position, seq)
    SELECT * FROM unnest(_streams, _positions, _seqs) entry (stream) WHERE stream IS NOT NULL;
  ELSIF _holding IS NULL THEN
    RETURN '{}'::json[];
  END IF;

  RETURN ARRAY(
    SELECT json_build_array(n, json_build_object('kind', 'created', 'operation', json_build_object(
      'id', id, 'tenant', tenant, 'task', task, 'status', 'queued', 'policy', policy, 'attempt', 0, 'createdAt', _now,
      'position', _positions[ordinality], 'tags', tags, 'folders', with_folder(NULL, folder),
      'outlook', json_build_object('now', _now, 'gate', _holding[ordinality],
        'ahead', least(coalesce(_behind[ordinality], _ahead[ordinality], 0), :AHEAD_CAP),
        'waitsFor', CASE WHEN _behind[ordinality] IS NOT NULL THEN 'stream' WHEN _ahead[ordinality] IS NOT NULL THEN 'gate' END))))
    FROM unnest(_run) WITH ORDINALITY WHERE stream IS NOT NULL OR _ahead[ordinality] IS NOT NULL);
END $$;
