-- Accepts an append's children, and holds and admits them for their group's width. A parent's row guards its groups and
-- their rows in "pending_children". The caller has locked the parent, and the children that exist, through lock_for_write.

-- Inserts a run of new children that are held, and so have no position, turn or timer yet.
CREATE OR REPLACE FUNCTION hold_fresh(_run submission[], _group bigint, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _seqs bigint[]; _has_gates boolean;
BEGIN
  WITH s AS MATERIALIZED (
    SELECT nextval('counter') AS seq, item.* FROM unnest(_run) item
  ), stored AS (
    INSERT INTO operations (seq, id, tenant, task, waits_for, priority, policy, keep_for, keep_failed_for, start_within,
      created_at, stream, serial, block, input, follow_ups, parent, lineage, awaited, held, held_delay, gates, tags, folders)
    SELECT seq, id, tenant, task, 'parent', priority, policy, keep_for, keep_failed_for, start_within, _now,
      CASE WHEN stream IS NOT NULL THEN (SELECT k.stream FROM streams k WHERE k.tenant = s.tenant AND k.name = s.stream) END,
      serial IS TRUE, block IS TRUE, input, follow_ups, parent, lineage, true, true, delay, gates, tags, with_folder(NULL, folder)
    FROM s ORDER BY CASE WHEN if_exists IS NOT NULL THEN id END, seq
  ), pending AS (
    INSERT INTO pending_children SELECT seq, seq, _group, child_index, true FROM s
  )
  SELECT array_agg(seq ORDER BY seq), bool_or(gates IS NOT NULL) INTO _seqs, _has_gates FROM s;
  PERFORM index_for_lists(_run, _seqs);
  IF _has_gates THEN PERFORM resize_as_submitted(_run, _now); END IF;
  PERFORM tally(task, count(*), 0, 0) FROM unnest(_run) GROUP BY task;
END $$;

-- Accepts a run of new children, of which the first _room are not held. Returns how many that is.
CREATE OR REPLACE FUNCTION accept_fresh_children(_run submission[], _group bigint, _room bigint, _now bigint) RETURNS int
LANGUAGE plpgsql AS $$
DECLARE
  _count int := greatest(0, least(_room, cardinality(_run)));
BEGIN
  IF _count > 0 THEN PERFORM accept_fresh(_run[: _count], _now); END IF;
  IF _count > 0 AND _group IS NOT NULL THEN
    INSERT INTO pending_children SELECT o.seq, o.seq, _group, s.child_index, false
    FROM unnest(_run[: _count]) s, LATERAL (SELECT seq FROM operations WHERE id = s.id LIMIT 1) o;
  END IF;
  IF _count < cardinality(_run) THEN PERFORM hold_fresh(_run[_count + 1 :], _group, _now); END IF;
  RETURN _count;
END $$;

-- Accepts any child but a new one that is held. One that has ended joins its group too, and the caller delivers its outcome.
CREATE OR REPLACE FUNCTION accept_child(s submission, _group bigint, _now bigint, OUT _seq bigint, OUT _held boolean,
  OUT _ended boolean) LANGUAGE plpgsql AS $$
DECLARE
  _kind text := (accept_one(s, false, _now))._kind;
BEGIN
  SELECT seq, finished_at IS NOT NULL INTO _seq, _ended FROM operations WHERE id = s.id;
  -- The operation that it was to find has been removed since.
  IF s.held AND _kind = 'created' THEN RAISE serialization_failure; END IF;
  _held := s.held AND _kind = 'reopened';
  IF _group IS NULL THEN RETURN; END IF;
  IF _kind = 'existing' AND NOT _ended AND NOT is_pending(_seq) THEN
    UPDATE operations SET awaited = true, outside_caller = true WHERE seq = _seq;
  END IF;
  INSERT INTO pending_children (child, group_id, child_index, held) VALUES (_seq, _group, s.child_index, _held);
END $$;

-- Accepts in order, like accept_batch: runs of fresh children together, and the rest one by one.
CREATE OR REPLACE FUNCTION accept_children(a append, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _children submission[] := a.children; g child_groups; s submission; _from int := 1; _one record;
  _active int := 0; _ended bigint[] := '{}'::bigint[]; _room bigint;
BEGIN
  IF a.group_name IS NOT NULL THEN
    SELECT * INTO g FROM child_groups WHERE name = a.group_name;
    IF NOT FOUND THEN
      INSERT INTO child_groups (name, parent, journal, width, fails_fast)
      SELECT a.group_name, a.seq, journal, a.width, a.fails_fast FROM operation(a.seq) RETURNING * INTO g;
    END IF;
  END IF;
  _room := coalesce(g.width - g.active, cardinality(_children));
  FOREACH s IN ARRAY ARRAY(
    SELECT item FROM unnest(_children) item
    WHERE item.delay IS NOT NULL OR item.repeats
      OR (item.if_exists IS NOT NULL AND (SELECT true FROM operations WHERE id = item.id)))
  LOOP
    IF s.n > _from THEN
      _active := _active + accept_fresh_children(_children[_from : s.n - 1], g.id, _room - _active, _now);
    END IF;
    _from := s.n + 1;
    s.held := _active >= _room;
    IF s.held AND NOT EXISTS (SELECT FROM operations WHERE id = s.id) THEN
      PERFORM hold_fresh(ARRAY[s], g.id, _now);
      CONTINUE;
    END IF;
    _one := accept_child(s, g.id, _now);
    IF _one._ended THEN _ended := _ended || _one._seq; ELSIF NOT _one._held THEN _active := _active + 1; END IF;
    -- The submission may have found, and so admitted, a child that this same group held.
    IF g.width IS NOT NULL THEN _room := g.width - (SELECT active FROM child_groups WHERE id = g.id); END IF;
  END LOOP;
  IF _from <= cardinality(_children) THEN
    _active := _active + accept_fresh_children(_children[_from :], g.id, _room - _active, _now);
  END IF;
  IF _active > 0 THEN PERFORM set_config('raincheck.made_work', 'on', true); END IF;
  IF g.id IS NULL THEN RETURN; END IF;
  UPDATE child_groups SET pending = pending + cardinality(_children), active = active + _active + cardinality(_ended)
  WHERE id = g.id;
  IF _ended <> '{}' THEN PERFORM deliver_outcomes(_ended, _now); END IF;
END $$;

CREATE OR REPLACE FUNCTION is_pending(_child bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN EXISTS (SELECT FROM pending_children WHERE child = _child);
END $$;

-- For joins: a group's oldest held children. "admitted_through" also skips the dead rows of those that have ended.
CREATE OR REPLACE FUNCTION first_held(_group bigint, _after bigint, _count bigint) RETURNS SETOF pending_children
LANGUAGE sql STABLE AS $$
  SELECT * FROM pending_children WHERE group_id = _group AND held = true AND n > _after ORDER BY n LIMIT _count
$$;

-- Starts the delays and expiries of held children, and takes them through their other holds, in the order given.
CREATE OR REPLACE FUNCTION release_children(_seqs bigint[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _seq bigint; _hold text; _ignored bigint; _gated bigint[];
BEGIN
  PERFORM set_config('raincheck.made_work', 'on', true);
  -- Only a child that has had an attempt can have a canceled lease to wait for.
  IF EXISTS (SELECT FROM operations WHERE seq = ANY (_seqs)
    AND (stream IS NOT NULL OR held_delay IS NOT NULL OR attempt > 0 OR waits_for = 'sender'))
  THEN
    FOREACH _seq IN ARRAY _seqs LOOP
      UPDATE operations SET held = NULL, not_before = _now + coalesce(held_delay, 0),
        expires_at = _now + coalesce(held_delay, 0) + start_within WHERE seq = _seq RETURNING waits_for INTO _hold;
      IF _hold = 'parent' THEN PERFORM admit(_seq, _now); END IF;
    END LOOP;
    RETURN;
  END IF;
  WITH turns AS MATERIALIZED (
    SELECT seq, nextval('counter') AS turn FROM unnest(_seqs) seq
  ), released AS (
    UPDATE operations o SET held = NULL, waits_for = NULL, turn = t.turn, not_before = _now, expires_at = _now + o.start_within
    FROM turns t WHERE o.seq = ANY (ARRAY[t.seq])
    RETURNING o.seq, o.turn, -o.priority AS rank, octet_length(o.input) AS bytes, o.task, o.tenant, o.expires_at,
      o.gates IS NOT NULL AS is_gated
  ), placed AS (
    INSERT INTO queue (seq, turn, rank, bytes, task, tenant, expires_at)
    SELECT seq, turn, rank, bytes, task, tenant, expires_at FROM released WHERE NOT is_gated
  )
  SELECT count(tally(task, 0, size, 0)), (SELECT array_agg(seq ORDER BY turn) FROM released WHERE is_gated)
  INTO _ignored, _gated FROM (SELECT task, count(*) AS size FROM released WHERE NOT is_gated GROUP BY task) tasks;
  IF _gated IS NOT NULL THEN PERFORM arrive_at_gates(_gated, false); END IF;
END $$;

-- Admits held children until an open group is at its width again.
CREATE OR REPLACE FUNCTION fill_width(g child_groups, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _seqs bigint[]; _through bigint;
BEGIN
  SELECT array_agg(child ORDER BY n), max(n) INTO _seqs, _through FROM first_held(g.id, g.admitted_through, g.width - g.active);
  UPDATE child_groups SET active = active + cardinality(_seqs), admitted_through = _through WHERE id = g.id;
  PERFORM release_children(_seqs, _now);
END $$;

-- A submission has found a live operation that has joined a group. That admits it if it is held, and if the
-- submission is in no group, an outside caller now wants it.
CREATE OR REPLACE FUNCTION share_child(_seq bigint, _from_outside boolean, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _group bigint;
BEGIN
  IF _from_outside AND is_pending(_seq) THEN
    UPDATE operations SET outside_caller = true WHERE seq = _seq AND outside_caller IS NULL;
  END IF;
  IF NOT EXISTS (SELECT FROM operation(_seq) WHERE held AND finished_at IS NULL) THEN RETURN; END IF;
  PERFORM lock_parents(ARRAY[_seq]);
  -- A held child is pending only once, since any second submission admits it.
  UPDATE pending_children SET held = false WHERE child = _seq RETURNING group_id INTO STRICT _group;
  UPDATE child_groups SET active = active + 1 WHERE id = _group;
  PERFORM release_children(ARRAY[_seq], _now);
END $$;
