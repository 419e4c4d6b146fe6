-- Writes the commonest appends: unnamed entries for the side journal "output", one append for each operation. A thousand
-- of them cost half of what they do in append_round. The caller has locked the operations.

-- Returns the position of each journal's last entry before the append, or null if its lease is lost.
CREATE OR REPLACE FUNCTION append_output(a output_appends, _now bigint) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  _seqs bigint[] := a.seqs; _lasts int[]; _firsts bigint[];
BEGIN
  SELECT array_agg(last), array_agg(seq) FILTER (WHERE last = 0) INTO _lasts, _firsts FROM (
    SELECT given.seq,
      CASE WHEN (SELECT fence = given.fence AND id = given.id AND NOT canceled FROM leases WHERE seq = given.seq)
        THEN coalesce((SELECT position FROM last_entry(given.seq)), 0) END AS last
    FROM unnest(a.seqs, a.ids, a.fences) given (seq, id, fence) OFFSET 0) judged;
  INSERT INTO journal_entries (journal, position, news, at, text)
  SELECT _seqs[e.append], _lasts[e.append] + e.place, 0, _now, e.text
  FROM unnest(a.appends, a.places, a.texts) e (append, place, text) WHERE _lasts[e.append] IS NOT NULL;
  IF _firsts IS NOT NULL THEN
    UPDATE operations SET output_journal = seq WHERE seq = ANY (_firsts);
    PERFORM shut_out_old_processes();
  END IF;
  RETURN json_build_object('now', _now, 'lasts', _lasts);
END $$;
