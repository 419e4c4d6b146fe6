-- Appends to journals. An operation's row guards its journals, and the caller has locked it.

-- For joins, like "operation". It has no row for an operation that has no journal.
CREATE OR REPLACE FUNCTION last_entry(_journal bigint) RETURNS TABLE ("position" int, news int) LANGUAGE sql STABLE AS $$
  SELECT e.position, e.news FROM journal_entries e WHERE journal = _journal ORDER BY e.position DESC LIMIT 1
$$;

CREATE OR REPLACE FUNCTION named_entry(_journal bigint, _name text)
RETURNS TABLE (place tid, "position" int, at bigint, text text) LANGUAGE sql STABLE AS $$
  SELECT ctid, e.position, e.at, e.text FROM journal_entries e WHERE -journal = -_journal AND name = _name LIMIT 1
$$;

-- Writes the entries of appends to different operations. Each answer is [n, kind, position].
CREATE OR REPLACE FUNCTION append_round(_round append[], _unfenced text[], _long_texts text[], _now bigint) RETURNS json[]
LANGUAGE plpgsql AS $$
DECLARE
  _locked bigint[]; _answers json[]; _suspended bigint[];
BEGIN
  -- An operation that is named only by its id may be newer than the write's locks.
  IF _unfenced IS NOT NULL THEN
    _locked := ARRAY(SELECT seq FROM operations WHERE id = ANY (_unfenced) FOR UPDATE);
  END IF;
  WITH judged AS MATERIALIZED (
    SELECT a.n, a.fence, a.entries, a.side, o.seq, o.status, j.journal, coalesce(last.position, 0) AS last,
      coalesce(last.news, 0) AS news, a.resets_failures AND o.failures > 0 AS resets,
      a.keeps_files AND a.fence <> ALL (coalesce(o.folders, '{}')) AND a.fence IS NOT NULL AS adds_folder,
      CASE WHEN CASE WHEN a.fence IS NULL THEN o.seq = ANY (_locked) AND o.finished_at IS NULL
          ELSE (SELECT fence = a.fence AND id = a.id AND NOT canceled FROM leases WHERE seq = a.seq) END IS NOT TRUE THEN 'lost'
        WHEN EXISTS (SELECT FROM unnest(a.entries) e, named_entry(j.journal, e.name) WHERE e.replaces IS NOT TRUE) THEN 'taken'
        WHEN a.group_name IS NOT NULL AND (SELECT closed FROM child_groups WHERE name = a.group_name) THEN 'closed'
        ELSE 'written' END AS kind
    FROM unnest(_round) a
    LEFT JOIN LATERAL (SELECT coalesce(a.seq, (SELECT seq FROM operations WHERE id = a.id)) AS seq OFFSET 0) target ON true
    LEFT JOIN operation(target.seq) o ON true
    CROSS JOIN LATERAL (
      SELECT CASE a.side WHEN 'output' THEN o.output_journal WHEN 'logs' THEN o.logs_journal ELSE o.journal END AS journal) j
    LEFT JOIN last_entry(j.journal) last ON true
  ), written AS MATERIALIZED (
    SELECT *, coalesce(journal, CASE WHEN side = 'output' THEN seq END, nextval('counter')) AS into_journal
    FROM judged WHERE kind = 'written'
  ), replaced AS (
    DELETE FROM journal_entries WHERE ctid = ANY (ARRAY(
      SELECT old.place FROM written w, LATERAL (SELECT name FROM unnest(w.entries) WHERE replaces OFFSET 0) e,
        named_entry(w.journal, e.name) old))
  ), added AS (
    INSERT INTO journal_entries (journal, position, news, at, name, text)
    SELECT into_journal, last + e.ordinality, CASE WHEN fence IS NULL THEN last + e.ordinality ELSE news END, _now, e.name,
      coalesce(e.text, _long_texts[e.long_text])
    FROM written, unnest(entries) WITH ORDINALITY e
  ), marked AS (
    UPDATE operations o SET journal = CASE WHEN w.side IS NULL THEN w.into_journal ELSE o.journal END,
      output_journal = CASE WHEN w.side = 'output' THEN w.into_journal ELSE o.output_journal END,
      logs_journal = CASE WHEN w.side = 'logs' THEN w.into_journal ELSE o.logs_journal END,
      failures = CASE WHEN w.resets THEN 0 ELSE o.failures END,
      folders = CASE WHEN w.adds_folder THEN o.folders || w.fence ELSE o.folders END
    FROM written w WHERE o.seq = ANY (ARRAY[w.seq]) AND (w.journal IS NULL OR w.resets OR w.adds_folder)
  )
  SELECT array_agg(json_build_array(n, kind, last + cardinality(entries))),
    array_agg(seq) FILTER (WHERE kind = 'written' AND status = 'running')
  INTO _answers, _suspended FROM judged;
  IF _suspended IS NOT NULL THEN PERFORM wake_if_due(_suspended, _now); END IF;
  RETURN _answers;
END $$;

CREATE OR REPLACE FUNCTION append_batch(_batch append[], _long_texts text[], _now bigint) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  _round append[]; _unfenced text[]; _has_children boolean; _latest json[]; _answers json[] := '{}'::json[];
BEGIN
  PERFORM shut_out_old_processes() FROM unnest(_batch) WHERE side IS DISTINCT FROM 'logs' LIMIT 1;
  FOR _round, _unfenced, _has_children IN
    SELECT array_agg(a), array_agg(a.id) FILTER (WHERE a.fence IS NULL), bool_or(a.children IS NOT NULL)
    FROM unnest(_batch) a GROUP BY a.round ORDER BY a.round
  LOOP
    _latest := append_round(_round, _unfenced, _long_texts, _now);
    IF _has_children AND _latest[1] ->> 1 = 'written' THEN PERFORM accept_children(_round[1], _now); END IF;
    _answers := _answers || _latest;
  END LOOP;
  RETURN json_build_object('now', _now, 'answers', _answers);
END $$;

-- For operations that have a journal and have just ended.
CREATE OR REPLACE FUNCTION end_journals(_seqs bigint[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _leaves_children boolean;
BEGIN
  WITH ended AS MATERIALIZED (
    SELECT o.journal, o.status FROM unnest(_seqs) given (seq), operation(given.seq) o
  ), marked AS (
    INSERT INTO journal_entries (journal, position, news, at, text)
    SELECT journal, last.position + 1, last.news, _now, :'ENDED_ENTRY' FROM ended, last_entry(ended.journal) last
    WHERE status <> 'succeeded'
  ), shut AS (
    UPDATE child_groups SET closed = true, closed_at = CASE WHEN pending > 0 THEN _now END
    WHERE journal = ANY (ARRAY(SELECT journal FROM ended)) AND NOT closed RETURNING pending
  )
  SELECT bool_or(pending > 0) INTO _leaves_children FROM shut;
  IF _leaves_children THEN PERFORM set_config('raincheck.closed_groups', 'on', true); END IF;
END $$;
