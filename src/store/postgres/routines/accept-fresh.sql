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

-- Answers as accept_one would, but only for items in a stream. Sorted inserts keep racing batches from deadlocking.
CREATE OR REPLACE FUNCTION accept_fresh(_run submission[], _now bigint) RETURNS json[] LANGUAGE plpgsql AS $$
DECLARE
  _streams bigint[]; _positions bigint[]; _behind bigint[]; _seqs bigint[];
BEGIN
  IF EXISTS (SELECT FROM unnest(_run) WHERE stream IS NOT NULL) THEN
    SELECT * INTO _streams, _positions, _behind FROM take_positions(_run);
  END IF;
  WITH s AS MATERIALIZED (
    SELECT nextval('counter') AS seq, item.*, _streams[ordinality] AS in_stream, _positions[ordinality] AS position,
      _behind[ordinality] IS NULL AS ready
    FROM unnest(_run) WITH ORDINALITY item
  ), stored AS (
    INSERT INTO operations (seq, id, tenant, task, waits_for, priority, turn, policy, keep_for, keep_failed_for,
      start_within, created_at, expires_at, stream, position, serial, block, input, follow_ups, parent, lineage, awaited)
    SELECT seq, id, tenant, task, CASE WHEN NOT ready THEN 'stream' END, priority, CASE WHEN ready THEN seq END,
      policy, keep_for, keep_failed_for, start_within, _now, _now + start_within, in_stream, position,
      serial IS TRUE, block IS TRUE, input, follow_ups, parent, lineage, CASE WHEN child_index IS NOT NULL THEN true END
    FROM s ORDER BY CASE WHEN if_exists IS NOT NULL THEN id END, seq
  ), bound AS (
    INSERT INTO keys SELECT tenant, task, key, seq, fingerprint FROM s WHERE key IS NOT NULL ORDER BY 1, 2, 3
  ), queued AS (
    INSERT INTO queue (seq, turn, rank, bytes, task, tenant, expires_at)
    SELECT seq, seq, -priority, octet_length(input), task, tenant, _now + start_within FROM s WHERE ready
  )
  SELECT array_agg(seq ORDER BY seq) INTO _seqs FROM s WHERE _streams IS NOT NULL;
  PERFORM tally(task, count(*), count(*) - count(_behind[ordinality]), 0) FROM unnest(_run) WITH ORDINALITY GROUP BY task;
  IF _streams IS NULL THEN RETURN '{}'::json[]; END IF;

  INSERT INTO entries (stream, position, seq)
  SELECT * FROM unnest(_streams, _positions, _seqs) entry (stream) WHERE stream IS NOT NULL;
  RETURN ARRAY(
    SELECT json_build_array(n, json_build_object('kind', 'created', 'operation', json_build_object(
      'id', id, 'tenant', tenant, 'task', task, 'status', 'queued', 'policy', policy, 'attempt', 0, 'createdAt', _now,
      'position', _positions[ordinality], 'outlook', json_build_object('now', _now,
        'ahead', least(coalesce(_behind[ordinality], 0), :AHEAD_CAP),
        'waitsFor', CASE WHEN _behind[ordinality] IS NOT NULL THEN 'stream' END))))
    FROM unnest(_run) WITH ORDINALITY WHERE stream IS NOT NULL);
END $$;
