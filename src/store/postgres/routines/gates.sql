-- Reads and resizes gates, by the rules of store/gates.ts. gate-arrivals.sql takes places, and gate-places.sql gives
-- them up. The advisory lock of a lane's gates guards their rows in "gates", "gate_holds" and "gate_places". Being held
-- and being admitted change nothing in "operations", so a writer can admit an operation that it has not locked.

-- Tenants share 16 locks for each task, so that a write for a thousand tenants cannot fill the server's table of locks.
CREATE OR REPLACE FUNCTION gate_lock(_task text, _tenant text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
  SELECT 'gates ' || _task || ' ' || (hashtext(_tenant) & 15)::text
$$;

-- These two are for joins, like "operation".
CREATE OR REPLACE FUNCTION gate(_id bigint) RETURNS SETOF gates LANGUAGE sql STABLE AS $$
  SELECT * FROM gates WHERE id = _id LIMIT 1
$$;

CREATE OR REPLACE FUNCTION named_gate(_task text, _tenant text, _name text) RETURNS SETOF gates LANGUAGE sql STABLE AS $$
  SELECT * FROM gates WHERE task = _task AND tenant = _tenant AND name = _name LIMIT 1
$$;

-- For joins: an operation's gates, which are kept as the JSON that was submitted.
CREATE OR REPLACE FUNCTION gates_in(_gates jsonb) RETURNS TABLE (step bigint, name text, width bigint, per_ms bigint)
LANGUAGE sql IMMUTABLE AS $$
  SELECT ordinality, value ->> 'name', (value -> 'width')::bigint, ceil((value -> 'perMs')::numeric)::bigint
  FROM jsonb_array_elements(_gates) WITH ORDINALITY
$$;

-- The gates that an operation passes when it is queued again after an attempt. NULL if there are none.
CREATE OR REPLACE FUNCTION every_start_gates(_gates jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE AS $$
  SELECT nullif(jsonb_path_query_array(_gates, '$[*] ? (@.everyStart == true)'), '[]')
$$;

-- No gate is named twice.
CREATE OR REPLACE FUNCTION resize(_resizes resize[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _changed bigint[];
BEGIN
  WITH differing AS MATERIALIZED (
    SELECT g.id, r.width, r.per_ms FROM unnest(_resizes) r, named_gate(r.task, r.tenant, r.name) g
    WHERE (g.width, g.per_ms) IS DISTINCT FROM (r.width, r.per_ms)
  ), resized AS (
    UPDATE gates g SET width = d.width, per_ms = d.per_ms FROM differing d WHERE g.id = ANY (ARRAY[d.id])
  )
  SELECT array_agg(id) INTO _changed FROM differing;
  IF _changed IS NOT NULL THEN PERFORM refill_gates(NULL, NULL, _changed, _now); END IF;
END $$;

-- The submissions of one run agree about each gate. See "repeats" in rows.ts.
CREATE OR REPLACE FUNCTION resize_as_submitted(_run submission[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM resize(ARRAY(
    SELECT (task, tenant, name, width, per_ms)::resize FROM (
      SELECT DISTINCT s.task, s.tenant, g.name COLLATE "C", g.width, g.per_ms FROM unnest(_run) s, gates_in(s.gates) g) named),
    _now);
END $$;

CREATE OR REPLACE FUNCTION resize_gates(_deadline bigint, _clock bigint, _resizes json) RETURNS json
LANGUAGE plpgsql :ENTRY_POINT AS $$
DECLARE
  _batch resize[] := ARRAY(SELECT r FROM json_populate_recordset(NULL::resize, _resizes) r);
BEGIN
  PERFORM begin_verb(_deadline);
  PERFORM lock_names(ARRAY(SELECT gate_lock(task, tenant) FROM unnest(_batch)));
  PERFORM resize(_batch, clock(_clock));
  PERFORM save_tallies();
  RETURN json_build_object('admitted', current_setting('raincheck.admitted', true) IS NOT DISTINCT FROM 'on',
    'serverTime', check_deadline(_deadline));
END $$;

-- A HoldingGate.
CREATE OR REPLACE FUNCTION holding_gate(g gates) RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
  _frees_at bigint;
BEGIN
  IF g.per_ms IS NOT NULL THEN SELECT frees_at INTO _frees_at FROM spent_places WHERE gate = g.id ORDER BY frees_at LIMIT 1; END IF;
  RETURN json_build_object('name', g.name, 'width', g.width, 'perMs', g.per_ms, 'freesAt', _frees_at);
END $$;

-- For joins: the gate that holds an operation, if one does.
CREATE OR REPLACE FUNCTION gate_holding(_seq bigint) RETURNS SETOF gates LANGUAGE sql STABLE AS $$
  SELECT * FROM gates WHERE id = (SELECT gate FROM gate_holds WHERE seq = _seq) LIMIT 1
$$;

-- For joins: the first operations that a gate holds. Its front skips the dead rows of those that it has admitted.
CREATE OR REPLACE FUNCTION first_at_gate(_gate bigint, _front_rank int, _front_turn bigint, _count bigint)
RETURNS SETOF gate_holds LANGUAGE sql STABLE AS $$
  SELECT * FROM gate_holds WHERE gate = _gate AND (rank, turn) >= (_front_rank, _front_turn) ORDER BY rank, turn LIMIT _count
$$;

-- An operation that was removed keeps its places until its canceled lease is settled.
CREATE OR REPLACE FUNCTION read_holders(_task text, _tenant text, _name text) RETURNS json
LANGUAGE plpgsql STABLE :ENTRY_POINT AS $$
BEGIN
  RETURN to_json(ARRAY(
    SELECT coalesce((SELECT id FROM operation(p.seq)), (SELECT id COLLATE "C" FROM leases WHERE seq = p.seq))
    FROM named_gate(_task, _tenant, _name) g, LATERAL (SELECT seq FROM gate_places WHERE gate = g.id LIMIT :AHEAD_CAP) p));
END $$;
