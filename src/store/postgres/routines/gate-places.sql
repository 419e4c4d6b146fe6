-- Spends and frees places at gates, and gives the free ones to held operations. The caller has the gates' advisory
-- locks, through lock_rows. Only spend_places needs none.

-- Keeps the soonest of the times at which this write has left a sweep something to do at a gate.
CREATE OR REPLACE FUNCTION note_gate_due(_in_ms bigint) RETURNS text LANGUAGE sql AS $$
  SELECT set_config('raincheck.gate_due',
    least(_in_ms, nullif(current_setting('raincheck.gate_due', true), '')::bigint)::text, true)
$$;

-- _freed names a gate once for each place that it has got back, and _unheld once for each held operation that has gone.
-- _others may have room for another reason. A gate that is left with room and held operations is due for a sweep.
CREATE OR REPLACE FUNCTION refill_gates(_freed bigint[], _unheld bigint[], _others bigint[], _now bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  _admitted gate_holds[]; _cut_short boolean;
BEGIN
  WITH emptied AS MATERIALIZED (
    SELECT g.id, g.width, g.taken - c.freed AS taken, g.held - c.unheld AS held, g.front_rank, g.front_turn
    FROM (
      SELECT id, sum(freed) AS freed, sum(unheld) AS unheld FROM (
        SELECT unnest(_freed), 1, 0 UNION ALL SELECT unnest(_unheld), 0, 1 UNION ALL SELECT unnest(_others), 0, 0
      ) changes (id, freed, unheld) GROUP BY id) c, gate(c.id) g
  ), admitted AS MATERIALIZED (
    SELECT h.* FROM emptied g,
      first_at_gate(g.id, g.front_rank, g.front_turn, greatest(0, least(g.width - g.taken, g.held, :ADMIT_BATCH))) h
    LIMIT :MAX_ADMITTED
  ), refilled AS MATERIALIZED (
    SELECT id, max(width) AS width, sum(taken) AS taken, sum(held) AS held, max(front) AS front FROM (
      SELECT id, width, taken, held, ARRAY[front_rank, front_turn] AS front FROM emptied
      UNION ALL SELECT gate, NULL, 1, -1, ARRAY[rank, turn] FROM admitted) parts
    GROUP BY id
  ), let_go AS (
    DELETE FROM gate_holds WHERE seq = ANY (ARRAY(SELECT seq FROM admitted))
  ), placed AS (
    INSERT INTO gate_places SELECT seq, gate FROM admitted
  ), idle AS (
    DELETE FROM gates WHERE id = ANY (ARRAY(SELECT id FROM refilled WHERE taken + held = 0))
  ), counted AS (
    UPDATE gates g SET taken = r.taken, held = r.held, front_rank = r.front[1], front_turn = r.front[2],
      due_at = CASE WHEN r.held > 0 AND r.taken < r.width THEN _now END
    FROM refilled r WHERE g.id = ANY (ARRAY[r.id]) AND r.taken + r.held > 0 RETURNING g.due_at
  )
  SELECT (SELECT array_agg(ROW(a.*)::gate_holds ORDER BY rank, turn) FROM admitted a), bool_or(due_at IS NOT NULL)
  INTO _admitted, _cut_short FROM counted;

  IF _cut_short THEN PERFORM note_gate_due(0); END IF;
  IF _admitted IS NULL THEN RETURN; END IF;
  PERFORM set_config('raincheck.admitted', 'on', true);
  IF (pass_gates(_admitted))._queued THEN PERFORM set_config('raincheck.made_work', 'on', true); END IF;
END $$;

-- For operations that have ended, or whose canceled leases have. One that still has such a lease keeps its places.
CREATE OR REPLACE FUNCTION leave_gates(_ended bigint[], _stopped bigint[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _freed bigint[]; _unheld bigint[];
BEGIN
  WITH freed AS (
    DELETE FROM gate_places WHERE seq = ANY (_stopped || ARRAY(
      SELECT ended FROM unnest(_ended) ended WHERE (SELECT true FROM leases WHERE seq = ended) IS NULL))
    RETURNING gate
  ), unheld AS (
    DELETE FROM gate_holds WHERE seq = ANY (_ended) RETURNING gate
  )
  SELECT (SELECT array_agg(gate) FROM freed), (SELECT array_agg(gate) FROM unheld) INTO _freed, _unheld;
  IF _freed IS NOT NULL OR _unheld IS NOT NULL THEN PERFORM refill_gates(_freed, _unheld, NULL, _now); END IF;
END $$;

-- For a claim. It changes no gate's count, and whoever ends one of these operations first waits for it in "dequeue".
CREATE OR REPLACE FUNCTION spend_places(_seqs bigint[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _soonest bigint;
BEGIN
  WITH spent AS (
    DELETE FROM gate_places p WHERE seq = ANY (_seqs) AND (SELECT per_ms FROM gate(p.gate)) IS NOT NULL RETURNING gate
  ), timed AS (
    INSERT INTO spent_places SELECT g.id, _now + g.per_ms FROM spent, gate(spent.gate) g RETURNING frees_at
  )
  SELECT min(frees_at) INTO _soonest FROM timed;
  IF _soonest IS NOT NULL THEN PERFORM note_gate_due(_soonest - _now); END IF;
END $$;

-- For a sweep: the spent places that are due, the gates whose releases were cut short, and the locks of both.
CREATE OR REPLACE FUNCTION due_at_gates(_since bigint, _limit int, _now bigint, OUT _places tid[], OUT _unfinished bigint[],
  OUT _locks text[]) LANGUAGE plpgsql STABLE AS $$
DECLARE
  _gates bigint[];
BEGIN
  SELECT array_agg(ctid), array_agg(gate),
    ARRAY(SELECT id FROM gates WHERE due_at BETWEEN _since AND _now ORDER BY due_at LIMIT _limit)
  INTO _places, _gates, _unfinished
  FROM (SELECT ctid, gate FROM spent_places WHERE frees_at BETWEEN _since AND _now ORDER BY frees_at LIMIT _limit) due;
  IF _gates || _unfinished = '{}' THEN RETURN; END IF;
  SELECT array_agg(DISTINCT gate_lock(g.task, g.tenant)) INTO _locks FROM unnest(_gates || _unfinished) due (id), gate(due.id) g;
END $$;

-- Only sweeps delete spent places, and they take turns, so the rows are still where due_at_gates found them.
CREATE OR REPLACE FUNCTION free_spent_places(_places tid[], _unfinished bigint[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _freed bigint[];
BEGIN
  WITH freed AS (DELETE FROM spent_places WHERE ctid = ANY (_places) RETURNING gate) SELECT array_agg(gate) INTO _freed FROM freed;
  PERFORM refill_gates(_freed, NULL, _unfinished, _now);
END $$;
