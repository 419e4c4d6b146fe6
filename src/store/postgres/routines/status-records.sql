-- Writes and reads status records, which the table "notes" holds. Only post_notes locks existing records. It locks its
-- own in sorted order, and then deletes expired ones, skipping any that are locked.

CREATE OR REPLACE FUNCTION post_notes(_deadline bigint, _clock bigint, _notes json) RETURNS json
LANGUAGE plpgsql :ENTRY_POINT AS $$
DECLARE
  _now bigint := clock(_clock);
BEGIN
  PERFORM begin_verb(_deadline);
  PERFORM set_config('synchronous_commit', 'off', true)
  WHERE NOT EXISTS (SELECT FROM json_to_recordset(_notes) AS (durable boolean) WHERE durable);
  INSERT INTO notes SELECT DISTINCT ON (board, name) board, name, _now, _now + keep_for, text
  FROM json_to_recordset(_notes) AS (n int, board text, name text, text text, keep_for bigint) ORDER BY board, name, n DESC
  ON CONFLICT (name, board) DO UPDATE SET at = excluded.at, until = excluded.until, text = excluded.text;
  DELETE FROM notes WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM notes WHERE until <= _now
    LIMIT json_array_length(_notes) + :EXTRA_EXPIRED_RECORDS FOR UPDATE SKIP LOCKED));
  RETURN json_build_object('serverTime', check_deadline(_deadline));
END $$;

CREATE OR REPLACE FUNCTION record_folders(_board text, _folders text[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO notes SELECT _board, folder, _now, _now + :FILES_RECORD_MS, '' FROM unnest(_folders) folder
  ON CONFLICT DO NOTHING;
END $$;

-- The condition on "until" is a subtraction, so that the planner cannot use that column's index.
CREATE OR REPLACE FUNCTION read_notes(_clock bigint, _board text, _since bigint) RETURNS SETOF json
LANGUAGE plpgsql STABLE :ENTRY_POINT AS $$
DECLARE
  _now bigint := clock(_clock);
BEGIN
  RETURN QUERY SELECT json_build_object('name', name, 'text', text, 'at', at) FROM notes
  WHERE board = _board AND at >= _since AND until - _now > 0 ORDER BY at, name;
END $$;
