import { EXTRA_EXPIRED_RECORDS, FILES_RECORD_MS } from '../../store.js';
import { ENTRY } from './define.js';

/** Only posts lock the notes that are up. Each takes its own in sorted order, and then passes over any expired one that is locked. */
export const NOTES: string = `
CREATE OR REPLACE FUNCTION post_notes(_deadline bigint, _clock bigint, _notes json) RETURNS json LANGUAGE plpgsql ${ENTRY} AS $$
DECLARE
  _now bigint := clock(_clock);
BEGIN
  PERFORM begin_verb(_deadline);
  PERFORM set_config('synchronous_commit', 'off', true);
  INSERT INTO notes SELECT DISTINCT ON (board, name) board, name, _now, _now + keep_for, text
  FROM json_to_recordset(_notes) AS (n int, board text, name text, text text, keep_for bigint) ORDER BY board, name, n DESC
  ON CONFLICT (name, board) DO UPDATE SET at = excluded.at, until = excluded.until, text = excluded.text;
  DELETE FROM notes WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM notes WHERE until <= _now LIMIT json_array_length(_notes) + ${EXTRA_EXPIRED_RECORDS} FOR UPDATE SKIP LOCKED));
  RETURN json_build_object('serverTime', check_deadline(_deadline));
END $$;

CREATE OR REPLACE FUNCTION note_files(_board text, _folders text[], _now bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO notes SELECT _board, folder, _now, _now + ${FILES_RECORD_MS}, '' FROM unnest(_folders) folder ON CONFLICT DO NOTHING;
END $$;

-- The test of "until" is written so that it cannot tempt the planner to that column's index.
CREATE OR REPLACE FUNCTION read_notes(_clock bigint, _board text, _since bigint) RETURNS SETOF json
LANGUAGE plpgsql STABLE ${ENTRY} AS $$
DECLARE
  _now bigint := clock(_clock);
BEGIN
  RETURN QUERY SELECT json_build_object('name', name, 'text', text, 'at', at) FROM notes
  WHERE board = _board AND at >= _since AND until - _now > 0 ORDER BY at, name;
END $$;
`;
