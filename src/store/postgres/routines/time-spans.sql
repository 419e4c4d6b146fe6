-- Finds a span of time among the operations, with no index on "created_at". A write reads the clock before it numbers
-- its operations, so "seq" is in the order of "created_at" to within one write's length, which is under CREATION_SKEW_MS.

-- A binary search. The operation just below the answer was created before _time, and the one at or just above it was not.
CREATE OR REPLACE FUNCTION seq_at(_time bigint) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
  _low bigint := 0; _high bigint := coalesce((SELECT max(seq) + 1 FROM operations), 0); _middle bigint; o record;
BEGIN
  WHILE _low < _high LOOP
    _middle := (_low + _high) / 2;
    SELECT seq, created_at INTO o FROM operations WHERE seq >= _middle ORDER BY seq LIMIT 1;
    IF o.created_at < _time THEN _low := o.seq + 1; ELSE _high := _middle; END IF;
  END LOOP;
  RETURN _low;
END $$;

-- Moves a list's cursor up to the next operation that was created in the span. NULL if there is none.
CREATE OR REPLACE FUNCTION enter_span(_since bigint, _until bigint, _cursor bigint, _oldest_first boolean) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
  _low bigint := 0; _high bigint := 9223372036854775807;
BEGIN
  IF _since IS NOT NULL THEN _low := seq_at(_since - :CREATION_SKEW_MS); END IF;
  IF _until IS NOT NULL THEN _high := seq_at(_until + :CREATION_SKEW_MS); END IF;
  IF _oldest_first THEN
    RETURN (SELECT seq - 1 FROM operations WHERE seq >= greatest(_low, _cursor + 1) AND seq < _high
      AND (created_at < _since OR created_at >= _until) IS NOT TRUE ORDER BY seq LIMIT 1);
  END IF;
  RETURN (SELECT seq + 1 FROM operations WHERE seq >= _low AND seq < least(_high, _cursor)
    AND (created_at < _since OR created_at >= _until) IS NOT TRUE ORDER BY seq DESC LIMIT 1);
END $$;
