-- Deletes the journals of operations that are removed, or that forget theirs. Such an operation has ended, so its groups
-- are closed. A large journal is only recorded as dropped, and sweeps delete its rows.

-- Deletes up to PURGED_ROWS entries, and as many groups. A group with pending children goes with its last outcome instead.
CREATE OR REPLACE FUNCTION purge_journals(_journals bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM journal_entries WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM journal_entries WHERE journal = ANY (_journals) LIMIT :PURGED_ROWS));
  DELETE FROM child_groups WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM child_groups WHERE journal = ANY (_journals) AND pending = 0 LIMIT :PURGED_ROWS));
  DELETE FROM dropped_journals WHERE journal = ANY (ARRAY(
    SELECT dropped FROM unnest(_journals) dropped
    WHERE (SELECT true FROM last_entry(dropped)) IS NULL
      AND (SELECT true FROM child_groups WHERE journal = dropped AND pending = 0 LIMIT 1) IS NULL
      AND (SELECT true FROM needed_files WHERE journal = dropped LIMIT 1) IS NULL));
END $$;

-- One transaction may drop many journals, one by one, so only its first call spends any time on their rows.
CREATE OR REPLACE FUNCTION drop_journals(_journals bigint[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO dropped_journals SELECT unnest(_journals), _now;
  IF current_setting('raincheck.purged', true) = 'on' THEN RETURN; END IF;
  PERFORM purge_journals(_journals), set_config('raincheck.purged', 'on', true);
END $$;

CREATE OR REPLACE FUNCTION forget_journal(_seq bigint, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _journal bigint := (SELECT journal FROM operation(_seq));
BEGIN
  IF _journal IS NULL THEN RETURN; END IF;
  UPDATE operations SET journal = NULL WHERE seq = _seq;
  PERFORM drop_journals(ARRAY[_journal], _now);
END $$;

-- True while a journal that has this child's outcome needs its files.
CREATE OR REPLACE FUNCTION files_are_needed(_child bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN EXISTS (SELECT FROM needed_files f
    WHERE f.child = _child AND (SELECT true FROM dropped_journals WHERE journal = f.journal) IS NULL);
END $$;
