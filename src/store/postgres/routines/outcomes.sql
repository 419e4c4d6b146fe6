-- Gives children's outcomes to their groups, and cancels the children of closed groups. The caller has locked the
-- children through lock_rows, as ones that may end, which also locks their parents and their next held siblings.

-- For joins, like "operation".
CREATE OR REPLACE FUNCTION child_group(_id bigint) RETURNS SETOF child_groups LANGUAGE sql STABLE AS $$
  SELECT * FROM child_groups WHERE id = _id LIMIT 1
$$;

-- Where these children are pending. Without the OFFSET, a GROUP BY could choose to read the whole of the other index.
CREATE OR REPLACE FUNCTION pending_in(_children bigint[]) RETURNS SETOF pending_children LANGUAGE sql STABLE AS $$
  SELECT * FROM pending_children WHERE child = ANY (_children) OFFSET 0
$$;

-- A ChildOutcome. The result or the error is spliced in as text, so that Postgres never parses it.
CREATE OR REPLACE FUNCTION outcome_text(_group text, _index bigint, _id text, _status text, _has_files boolean, _value text)
RETURNS text LANGUAGE sql STABLE AS $$
  SELECT concat('{"group":', to_json(_group), ',"index":', _index, ',"id":', to_json(_id), ',"status":"', _status, '"',
    CASE WHEN _has_files THEN ',"hasFiles":true' END,
    CASE WHEN _status = 'succeeded' THEN ',"result":' ELSE ',"error":' END, _value, '}')
$$;

-- An ended child's outcome goes to every group in which it is pending. A live child is being spared, and each of its
-- closed groups gets "canceled". Each group and each parent is touched once, however many children there are.
CREATE OR REPLACE FUNCTION deliver_outcomes(_children bigint[], _now bigint, _spared boolean = false) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  _with_news bigint[]; _with_room child_groups[]; _unneeded bigint[]; _closed boolean; g child_groups;
BEGIN
  PERFORM lock_parents(_children);
  WITH gone AS (
    DELETE FROM pending_children p
    WHERE child = ANY (_children) AND (NOT _spared OR (SELECT closed FROM child_group(p.group_id)))
    RETURNING p, group_id, child, n
  ), changes AS MATERIALIZED (
    SELECT c.*, was.closed OR (was.fails_fast AND c.failed) AS is_closed, was.closed AS was_closed,
      was.journal IS DISTINCT FROM (SELECT journal FROM operation(was.parent)) AS is_dropped
    FROM (
      SELECT group_id, array_agg(p) AS children, count(*) AS size, max(n) AS last_n,
        count(*) FILTER (WHERE (p).held AND o.held) AS held, bool_or(o.status <> 'succeeded') AS failed
      FROM gone, operation(gone.child) o GROUP BY 1) c, child_group(c.group_id) was
  ), counted AS (
    UPDATE child_groups k SET pending = k.pending - c.size, active = k.active - (c.size - c.held), closed = c.is_closed,
      closed_at = CASE WHEN c.is_closed AND k.pending > c.size THEN coalesce(k.closed_at, _now) END
    FROM changes c WHERE k.id = ANY (ARRAY[c.group_id])
    RETURNING k AS whole, k.id, k.name, k.parent, k.journal, k.pending, k.closed, c.children, c.was_closed, c.is_dropped,
      c.last_n, NOT k.closed AND k.active < k.width AND k.active < k.pending AS has_room
  ), placed AS MATERIALIZED (
    SELECT k.journal, k.name, k.news, p.n, p.child, p.child_index, o.id, o.files IS NOT NULL AS has_files,
      CASE WHEN _spared THEN 'canceled' ELSE o.status END AS status,
      CASE WHEN _spared THEN :'CANCELED_ERROR' ELSE coalesce(o.result, o.error) END AS value,
      k.pending = 0 AND p.n = k.last_n AS is_news,
      k.position + row_number() OVER (PARTITION BY k.journal ORDER BY p.n) AS position
    FROM (SELECT * FROM counted, last_entry(counted.journal) WHERE NOT is_dropped OFFSET 0) k, unnest(k.children) p,
      operation(p.child) o
  ), added AS (
    INSERT INTO journal_entries (journal, position, news, at, text)
    SELECT journal, position,
      coalesce(max(position) FILTER (WHERE is_news) OVER (PARTITION BY journal ORDER BY position), news),
      _now, outcome_text(name, child_index, id, status, has_files, value)
    FROM placed
  ), needed AS (
    INSERT INTO needed_files SELECT n, child, journal FROM placed WHERE has_files
  )
  SELECT array_agg(DISTINCT parent) FILTER (WHERE pending = 0 AND NOT is_dropped),
    array_agg(whole ORDER BY id) FILTER (WHERE has_room),
    array_agg(id) FILTER (WHERE pending = 0 AND is_dropped), bool_or(closed AND NOT was_closed AND pending > 0)
  INTO _with_news, _with_room, _unneeded, _closed FROM counted;

  IF _with_news IS NOT NULL THEN PERFORM wake_if_due(_with_news, _now); END IF;
  FOREACH g IN ARRAY coalesce(_with_room, '{}') LOOP PERFORM fill_width(g, _now); END LOOP;
  IF _unneeded IS NOT NULL THEN DELETE FROM child_groups WHERE id = ANY (_unneeded); END IF;
  IF _closed THEN PERFORM set_config('raincheck.closed_groups', 'on', true); END IF;
END $$;

-- The next pending children of closed groups. In each group, those that were never held come first.
CREATE OR REPLACE FUNCTION children_of_closed_groups(_since bigint, _limit int, _now bigint) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN ARRAY(
    SELECT p.child FROM (SELECT id FROM child_groups WHERE closed_at BETWEEN _since AND _now ORDER BY closed_at LIMIT _limit) g,
      LATERAL (SELECT child FROM pending_children WHERE group_id = g.id ORDER BY held, n LIMIT _limit) p
    LIMIT _limit);
END $$;

-- Looks at the children again now that they are locked, and cancels or spares each. Returns true if it canceled any.
CREATE OR REPLACE FUNCTION cancel_or_spare(_children bigint[], _now bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  _spared bigint[]; _doomed bigint[];
BEGIN
  PERFORM lock_parents(_children);
  SELECT array_agg(child) FILTER (WHERE is_shared), array_agg(child ORDER BY joined) FILTER (WHERE NOT is_shared)
  INTO _spared, _doomed FROM (
    SELECT p.child, min(p.n) AS joined,
      bool_or(NOT g.closed) OR (SELECT outside_caller FROM operation(p.child)) IS TRUE AS is_shared
    FROM pending_in(_children) p, child_group(p.group_id) g
    GROUP BY p.child HAVING bool_or(g.closed)) judged;
  IF _spared IS NOT NULL THEN PERFORM deliver_outcomes(_spared, _now, _spared => true); END IF;
  IF _doomed IS NOT NULL THEN PERFORM cancel_operations(_doomed, _now); END IF;
  RETURN _doomed IS NOT NULL;
END $$;
