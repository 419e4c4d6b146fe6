-- For keepAfterFetch, each operation counts the submits that have yet to fetch its result. The caller has locked it.

CREATE OR REPLACE FUNCTION await_fetch(_seq bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE operations SET unfetched = unfetched + 1,
    kept_until = CASE WHEN status = 'succeeded' THEN finished_at + keep_for ELSE kept_until END WHERE seq = _seq;
END $$;

CREATE OR REPLACE FUNCTION count_fetches(_fetches json, _now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  f record;
BEGIN
  FOR f IN SELECT * FROM json_to_recordset(_fetches) AS (id text COLLATE "C", keep_for bigint) LOOP
    UPDATE operations SET unfetched = unfetched - 1,
      kept_until = CASE WHEN unfetched = 1 AND kept_until > _now + f.keep_for THEN _now + f.keep_for ELSE kept_until END
    WHERE id = f.id AND result IS NOT NULL AND unfetched > 0;
  END LOOP;
END $$;
