-- The entry points that only c089dab calls. They work until the store first holds something that release lacks. After
-- that it would run a stored step again, and delete a step's files, so they fail with a code that it answers as a 503.

-- It takes no lock, so a caller's open transaction delays nobody. Writers that race each add a row.
CREATE OR REPLACE FUNCTION shut_out_old_processes() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO new_features_used SELECT WHERE NOT EXISTS (SELECT FROM new_features_used);
END $$;

CREATE OR REPLACE FUNCTION refuse_old_process() RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF EXISTS (SELECT FROM new_features_used) THEN RAISE cannot_connect_now USING MESSAGE = :'TOO_OLD'; END IF;
END $$;

-- The check comes last, since the claim may have taken the first such operation.
CREATE OR REPLACE FUNCTION write(_deadline bigint, _clock bigint, _accept json, _renew json, _settle json, _claim jsonb)
RETURNS json LANGUAGE plpgsql :ENTRY_POINT AS $$
DECLARE
  _answer json := write(_deadline, _clock, _accept, _renew, _settle, _claim, NULL, NULL, NULL, NULL);
BEGIN
  PERFORM refuse_old_process();
  RETURN _answer;
END $$;

CREATE OR REPLACE FUNCTION sweep(_deadline bigint, _clock bigint, _since bigint, _limit int) RETURNS json
LANGUAGE plpgsql :ENTRY_POINT AS $$
BEGIN
  PERFORM refuse_old_process();
  RETURN sweep(_deadline, _clock, _since, _limit, NULL, true);
END $$;

-- That release deletes a folder of files only after this read.
CREATE OR REPLACE FUNCTION get_operations(_clock bigint, _ids text[], _input boolean, _result boolean) RETURNS SETOF json
LANGUAGE plpgsql STABLE :ENTRY_POINT AS $$
BEGIN
  PERFORM refuse_old_process();
  RETURN QUERY SELECT read_operations(_clock, _ids, _input, _result);
END $$;
