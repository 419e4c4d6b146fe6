-- The clock, and the checks with which each write begins and ends. Nothing here takes a lock.

-- The server's time in milliseconds, unless a test passes its own.
CREATE OR REPLACE FUNCTION clock(_stand_in bigint) RETURNS bigint LANGUAGE sql AS $$
  SELECT coalesce(_stand_in, floor(date_part('epoch', clock_timestamp()) * 1000)::bigint)
$$;

-- For joins. The planner inlines it, and its LIMIT stops outer conditions from choosing another index.
CREATE OR REPLACE FUNCTION operation(_seq bigint) RETURNS SETOF operations LANGUAGE sql STABLE AS $$
  SELECT * FROM operations WHERE seq = _seq LIMIT 1
$$;

CREATE OR REPLACE FUNCTION commit_durably() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF current_setting('synchronous_commit') = 'off' THEN PERFORM set_config('synchronous_commit', 'on', true); END IF;
  -- Only a warning shows that the wait for a synchronous standby was canceled.
  IF current_setting('client_min_messages') = 'error' THEN PERFORM set_config('client_min_messages', 'warning', true); END IF;
END $$;

-- Returns the server's time. Raises past the deadline, since the caller has been told "unavailable" by then.
CREATE OR REPLACE FUNCTION check_deadline(_deadline bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  _now bigint := clock(NULL);
BEGIN
  IF _now >= _deadline THEN RAISE 'the write came too late' USING ERRCODE = :'TOO_LATE', DETAIL = _now; END IF;
  RETURN _now;
END $$;

-- The readiness check is an empty write, which would otherwise succeed on a read-only server.
CREATE OR REPLACE FUNCTION require_writable() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF current_setting('transaction_read_only') = 'on' THEN
    RAISE read_only_sql_transaction USING MESSAGE = 'it is read-only';
  END IF;
END $$;

-- READ COMMITTED is required so that a statement after a lock sees what the lock's last holder wrote.
CREATE OR REPLACE FUNCTION begin_verb(_deadline bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF current_setting('transaction_isolation') <> 'read committed' THEN
    RAISE 'a write needs READ COMMITTED' USING ERRCODE = :'WRONG_ISOLATION';
  END IF;
  PERFORM set_config('lock_timeout', (_deadline - check_deadline(_deadline))::text, true), commit_durably(),
    require_writable();
END $$;
