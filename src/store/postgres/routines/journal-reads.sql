-- Reads journals, with no lock. Each routine is STABLE, so its statements share one snapshot.

-- For joins. _side names a side journal, or is NULL for the main one. The number is NULL until the first entry.
CREATE OR REPLACE FUNCTION journal_of(_id text, _side text) RETURNS TABLE (journal bigint) LANGUAGE sql STABLE AS $$
  SELECT CASE _side WHEN 'output' THEN output_journal WHEN 'logs' THEN logs_journal ELSE o.journal END
  FROM operations o WHERE id = _id LIMIT 1
$$;

-- For joins: one row, with a page's entries and the position that it reaches.
CREATE OR REPLACE FUNCTION journal_page(_journal bigint, _after bigint, _limit bigint, _max_bytes bigint)
RETURNS TABLE (entries json, through bigint) LANGUAGE sql STABLE AS $$
  SELECT coalesce(json_agg(e), '[]'), coalesce(max(e.position), _after) FROM (
    SELECT position, at, text FROM (
      SELECT position, at, text, row_number() OVER running AS n, sum(octet_length(text)) OVER running - octet_length(text) AS before
      FROM journal_entries WHERE journal = _journal AND position > _after
      WINDOW running AS (ORDER BY position ROWS UNBOUNDED PRECEDING) ORDER BY position LIMIT _limit) sized
    WHERE n = 1 OR before < _max_bytes) e
$$;

CREATE OR REPLACE FUNCTION read_named_entries(_clock bigint, _id text, _side text, _names text[]) RETURNS json
LANGUAGE plpgsql STABLE :ENTRY_POINT AS $$
BEGIN
  RETURN json_build_object('more', false, 'now', clock(_clock), 'entries', (
    SELECT coalesce(json_agg(e ORDER BY e.position), '[]') FROM (
      SELECT hit.position, hit.at, hit.text FROM journal_of(_id, _side) j, (SELECT DISTINCT unnest(_names)) asked (name),
        named_entry(j.journal, asked.name) hit) e));
END $$;

-- The arrays match item for item. The first row is the time. Then each range that has anything past its start has a row
-- [n, more, entries], since together they may be too large for one value.
CREATE OR REPLACE FUNCTION read_journals(_clock bigint, _ids text[], _sides text[], _afters bigint[], _limits bigint[],
  _max_bytes bigint[]) RETURNS SETOF json LANGUAGE plpgsql STABLE :ENTRY_POINT AS $$
BEGIN
  RETURN NEXT to_json(clock(_clock));
  RETURN QUERY
  SELECT json_build_array(r.n, page.through < r.last, page.entries) FROM (
    SELECT asked.*, j.journal, last.position AS last
    FROM unnest(_ids, _sides, _afters, _limits, _max_bytes) WITH ORDINALITY asked (id, side, after, most, max_bytes, n),
      journal_of(asked.id, asked.side) j, last_entry(j.journal) last
    WHERE last.position > asked.after OFFSET 0) r, journal_page(r.journal, r.after, r.most, r.max_bytes) page;
END $$;
