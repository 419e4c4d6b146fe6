-- Moves a queued operation into the table "queue", where claims find it. It passes these holds in order, and
-- "waits_for" names the one that stops it: sender, parent, lease, stream, delay. It takes a position in its stream once it
-- is past the first two. Its gates come last, and "waits_for" does not tell whether one of those holds it.
-- The caller has locked the operation and its stream. advance_stream needs only the stream's lock.

CREATE OR REPLACE FUNCTION schedule(_seq bigint, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _task text; _is_gated boolean; _again boolean;
BEGIN
  WITH o AS (
    UPDATE operations SET waits_for = CASE WHEN not_before > _now THEN 'delay' END,
      turn = CASE WHEN not_before > _now THEN turn ELSE coalesce(turn, nextval('counter')) END
    WHERE seq = _seq RETURNING waits_for, turn, priority, octet_length(input) AS bytes, task, tenant, expires_at,
      gates IS NOT NULL AS is_gated
  ), queued AS (
    INSERT INTO queue (seq, turn, rank, bytes, task, tenant, expires_at)
    SELECT _seq, turn, -priority, bytes, task, tenant, expires_at FROM o WHERE waits_for IS NULL AND NOT is_gated
  )
  SELECT task, is_gated, CASE WHEN is_gated THEN has_turn(_seq) END INTO _task, _is_gated, _again FROM o WHERE waits_for IS NULL;
  IF _is_gated THEN PERFORM arrive_at_gates(ARRAY[_seq], _again); ELSIF FOUND THEN PERFORM tally(_task, 0, 1, 0); END IF;
END $$;

-- Only an attempt sends an operation that has a turn back to "schedule". Being STABLE, this does not see the turn that
-- its caller's own statement gives.
CREATE OR REPLACE FUNCTION has_turn(_seq bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT turn IS NOT NULL FROM operation(_seq));
END $$;

-- Returns the new position, and whether a serial operation in it may start.
CREATE OR REPLACE FUNCTION take_position(_stream bigint, _seq bigint, OUT _position bigint, OUT _first boolean)
LANGUAGE plpgsql AS $$
BEGIN
  UPDATE streams SET last = last + 1 WHERE stream = _stream RETURNING last, head = last AND stopping = 0 INTO _position, _first;
  INSERT INTO entries (stream, position, seq) VALUES (_stream, _position, _seq);
END $$;

-- Takes an operation that has passed its sender through as many of the other holds as it can pass.
CREATE OR REPLACE FUNCTION admit(_seq bigint, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  o record; _may_start boolean; _hold text;
BEGIN
  SELECT stream, position, serial, held INTO o FROM operations WHERE seq = _seq;
  IF o.held THEN
    UPDATE operations SET waits_for = 'parent' WHERE seq = _seq;
    RETURN;
  END IF;
  IF o.stream IS NOT NULL AND o.position IS NULL THEN
    SELECT * INTO o.position, _may_start FROM take_position(o.stream, _seq);
    UPDATE operations SET position = o.position WHERE seq = _seq;
  ELSIF o.serial THEN
    SELECT head = o.position AND stopping = 0 INTO _may_start FROM streams WHERE stream = o.stream FOR UPDATE;
  END IF;
  _hold := CASE WHEN EXISTS (SELECT FROM leases WHERE seq = _seq) THEN 'lease'
    WHEN o.serial AND NOT _may_start THEN 'stream' END;
  IF _hold IS NULL THEN PERFORM schedule(_seq, _now); ELSE UPDATE operations SET waits_for = _hold WHERE seq = _seq; END IF;
END $$;

-- Waits for any claim that is taking the operation, so the caller has to look for a lease afterwards.
CREATE OR REPLACE FUNCTION dequeue(_seq bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  o record;
BEGIN
  SELECT task, tenant, priority, turn INTO o FROM operations WHERE seq = _seq;
  DELETE FROM queue WHERE task = o.task AND tenant = o.tenant AND rank = -o.priority AND turn = o.turn;
  IF FOUND THEN PERFORM tally(o.task, 0, -1, 0); END IF;
END $$;

-- Moves a stream's head to its first open position, and schedules the serial operation that waits there.
CREATE OR REPLACE FUNCTION advance_stream(_stream bigint, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  s record;
BEGIN
  UPDATE streams SET head = coalesce(
    (SELECT position FROM entries WHERE stream = _stream AND position >= head AND open ORDER BY position LIMIT 1), last + 1)
  WHERE stream = _stream RETURNING head, last, stopping INTO s;
  IF s.stopping > 0 OR s.head > s.last THEN RETURN; END IF;
  PERFORM schedule(o.seq, _now) FROM entries e, operation(e.seq) o
  WHERE e.stream = _stream AND e.position = s.head AND o.waits_for = 'stream';
END $$;
