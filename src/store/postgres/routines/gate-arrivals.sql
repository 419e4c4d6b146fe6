-- Takes operations through their gates, each to the queue or to the first gate that holds it. An arrival has the shape of
-- a row of "gate_holds", with no gate yet. The gates are read once and written once, however many operations arrive.

-- _gates has each gate that the arrivals name, with no id if it has no record. _slots has, for each gate of each arrival
-- in turn, its place in _gates.
CREATE OR REPLACE FUNCTION gates_ahead_of(_arrivals gate_holds[], OUT _gates gates[], OUT _slots int[])
LANGUAGE plpgsql STABLE AS $$
BEGIN
  WITH steps AS MATERIALIZED (
    SELECT a.ordinality AS n, g.step, a.task, a.tenant, g.name,
      dense_rank() OVER (ORDER BY a.task, a.tenant, g.name COLLATE "C") AS slot
    FROM unnest(_arrivals) WITH ORDINALITY a, gates_in(a.next_gates) g
  )
  SELECT array_agg(slot ORDER BY n, step), ARRAY(
    SELECT (g.id, s.task, s.tenant, s.name, g.width, g.per_ms, coalesce(g.taken, 0), coalesce(g.held, 0),
      g.front_rank, g.front_turn, g.due_at)::gates
    FROM (SELECT DISTINCT ON (slot) * FROM steps ORDER BY slot) s LEFT JOIN named_gate(s.task, s.tenant, s.name) g ON true
    ORDER BY s.slot)
  INTO _slots, _gates FROM steps;
END $$;

CREATE OR REPLACE FUNCTION save_arrivals(_gates gates[], _places gate_places[], _outcomes gate_holds[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  _ignored bigint;
BEGIN
  WITH counted AS (
    INSERT INTO gates AS g SELECT * FROM unnest(_gates) WHERE id IS NOT NULL
    ON CONFLICT (id) DO UPDATE SET taken = excluded.taken, held = excluded.held, front_rank = excluded.front_rank,
      front_turn = excluded.front_turn
    WHERE (g.taken, g.held) <> (excluded.taken, excluded.held)
  ), placed AS (
    INSERT INTO gate_places SELECT * FROM unnest(_places)
  ), held AS (
    INSERT INTO gate_holds SELECT * FROM unnest(_outcomes) WHERE gate IS NOT NULL
  ), queued AS (
    INSERT INTO queue (seq, turn, rank, bytes, task, tenant, expires_at)
    SELECT seq, turn, rank, bytes, task, tenant, expires_at FROM unnest(_outcomes) WHERE gate IS NULL RETURNING task
  )
  SELECT count(tally(task, 0, size, 0)) INTO _ignored FROM (SELECT task, count(*) AS size FROM queued GROUP BY task) tasks;
END $$;

-- The arrivals go one after another. _held_at and _ahead match them item for item, with NULL for one that is queued.
-- _ahead counts all that the gate held already, whatever their priority.
CREATE OR REPLACE FUNCTION pass_gates(_arrivals gate_holds[], OUT _held_at bigint[], OUT _ahead bigint[], OUT _queued boolean)
LANGUAGE plpgsql AS $$
DECLARE
  _gates gates[]; _slots int[]; _passed int := 0; _slot int; a gate_holds; g gates; _own jsonb; _left int;
  _places gate_places[] := '{}'::gate_places[]; _outcomes gate_holds[] := '{}'::gate_holds[];
BEGIN
  -- These locks are held already, unless lock_rows could not know of the operation.
  PERFORM lock_names(ARRAY(SELECT DISTINCT gate_lock(task, tenant) FROM unnest(_arrivals)));
  SELECT * INTO _gates, _slots FROM gates_ahead_of(_arrivals);
  FOREACH a IN ARRAY _arrivals LOOP
    _left := coalesce(jsonb_array_length(a.next_gates), 0);
    a.gate := NULL;
    FOR _step IN 1.._left LOOP
      _slot := _slots[_passed + _step]; g := _gates[_slot];
      _own := a.next_gates -> 0; a.next_gates := nullif(a.next_gates - 0, '[]');
      IF g.id IS NULL THEN
        g.id := nextval('counter'); g.width := (_own -> 'width')::bigint; g.per_ms := ceil((_own -> 'perMs')::numeric)::bigint;
      END IF;
      -- A free place beside a held operation is one that a sweep has yet to give to it.
      IF g.held = 0 AND g.taken < g.width THEN
        g.taken := g.taken + 1;
        _places := array_append(_places, (a.seq, g.id)::gate_places);
      ELSE
        IF g.held = 0 OR (a.rank, a.turn) < (g.front_rank, g.front_turn) THEN g.front_rank := a.rank; g.front_turn := a.turn; END IF;
        a.gate := g.id; g.held := g.held + 1;
      END IF;
      _gates[_slot] := g;
      EXIT WHEN a.gate IS NOT NULL;
    END LOOP;
    _passed := _passed + _left;
    _outcomes := array_append(_outcomes, a);
    _held_at := array_append(_held_at, a.gate);
    _ahead := array_append(_ahead, CASE WHEN a.gate IS NOT NULL THEN g.held - 1 END);
    _queued := _queued OR a.gate IS NULL;
  END LOOP;
  PERFORM save_arrivals(_gates, _places, _outcomes);
END $$;

-- For operations that have their turns, and that nothing but their gates keeps out of the queue. _again is set if they
-- have had an attempt since they were last opened.
CREATE OR REPLACE FUNCTION arrive_at_gates(_seqs bigint[], _again boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pass_gates(ARRAY(
    SELECT (o.seq, o.turn, -o.priority, octet_length(o.input), o.task, o.tenant, o.expires_at,
      CASE WHEN _again THEN every_start_gates(o.gates) ELSE o.gates END, NULL)::gate_holds
    FROM unnest(_seqs) WITH ORDINALITY given (seq, n), operation(given.seq) o ORDER BY given.n));
END $$;
