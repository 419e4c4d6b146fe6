-- Reads dead letters, blocked streams and held senders, with no lock. Streams and senders are found by a skip scan of
-- an index, so one with many rows costs no more than any other.

CREATE OR REPLACE FUNCTION dead_letter_groups() RETURNS json[] LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN ARRAY(
    SELECT json_build_object('task', o.task, 'code', o.code, 'count', size, 'id', o.id, 'error', o.error, 'at', o.finished_at)
    FROM (
      SELECT g.* FROM read_tallies() t, LATERAL (
        SELECT count(*) AS size, max(ARRAY[finished_at, seq]) AS newest FROM (
          SELECT code, finished_at, seq FROM operations
          WHERE task = t.task COLLATE "C" AND status = 'failed' AND code IS NOT NULL
          ORDER BY finished_at DESC, seq DESC LIMIT :GROUPED_DEAD_LETTERS) latest
        GROUP BY code COLLATE "C") g
      WHERE t.failed > 0 ORDER BY size DESC, newest DESC LIMIT :TROUBLE_LIMIT) largest, operation(newest[2]) o
    ORDER BY size DESC, newest DESC);
END $$;

CREATE OR REPLACE FUNCTION blocked_streams() RETURNS json[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  _stream bigint := 0; _id text; _position bigint; _found json[] := '{}'::json[];
BEGIN
  WHILE cardinality(_found) < :TROUBLE_LIMIT LOOP
    SELECT stream, id, position INTO _stream, _id, _position FROM operations
    WHERE status = 'failed' AND block AND position IS NOT NULL AND stream > _stream ORDER BY stream, position LIMIT 1;
    EXIT WHEN NOT FOUND;
    _found := _found || (
      SELECT json_build_object('tenant', tenant, 'stream', name, 'id', _id, 'position', _position, 'behind', last - _position)
      FROM streams WHERE stream = _stream);
  END LOOP;
  RETURN _found;
END $$;

CREATE OR REPLACE FUNCTION held_senders() RETURNS json[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  _sender bigint := 0; _until bigint; _found json[] := '{}'::json[];
BEGIN
  WHILE cardinality(_found) < :TROUBLE_LIMIT LOOP
    SELECT sender, held_until INTO _sender, _until FROM numbers
    WHERE coalesce(held_until, 0) <> 0 AND sender > _sender ORDER BY sender, held_until LIMIT 1;
    EXIT WHEN NOT FOUND;
    _found := _found || (
      SELECT json_build_object('tenant', tenant, 'name', name, 'missing', through + 1, 'until', _until, 'held', (
        SELECT count(*) FROM (SELECT FROM numbers WHERE sender = _sender AND number > s.through LIMIT :HELD_CAP) held))
      FROM senders s WHERE sender = _sender);
  END LOOP;
  RETURN _found;
END $$;

CREATE OR REPLACE FUNCTION read_trouble() RETURNS json LANGUAGE plpgsql STABLE :ENTRY_POINT AS $$
BEGIN
  RETURN json_build_object('deadLetters', dead_letter_groups(), 'blockedStreams', blocked_streams(),
    'heldSenders', held_senders());
END $$;
