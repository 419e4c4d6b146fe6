-- Numbers the notices that a broker carries, reading at most a window of each task's queue. It waits for an advisory
-- lock on each task's notices, which no write takes. A row of "notices" is replaced, not updated, like a bookmark.

-- The first _count operations in a task's queue, less the overdue ones, which no claim would take.
CREATE OR REPLACE FUNCTION first_claimable(b bookmarks, _count bigint, _now bigint) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF b.fronts IS NULL THEN
    RETURN ARRAY(SELECT seq FROM (
      SELECT seq, expires_at FROM queue WHERE task = b.task AND turn IS NOT NULL
      ORDER BY tenant, rank, turn LIMIT _count) first
    WHERE expires_at IS NULL OR expires_at > _now);
  END IF;
  RETURN ARRAY(SELECT seq FROM (
    SELECT q.* FROM unnest(b.fronts) f, LATERAL (
      SELECT seq, expires_at FROM queue WHERE task = b.task AND tenant = f.tenant AND rank = f.rank AND turn >= f.turn
      ORDER BY turn LIMIT _count) q
    LIMIT _count) first
  WHERE expires_at IS NULL OR expires_at > _now);
END $$;

CREATE OR REPLACE FUNCTION offer_task(t jsonb, _window int, _now bigint) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  b bookmarks := move_bookmark(t ->> 'name', false);
  _room bigint := least(_window, room_under_limits(t, b, _now));
  -- With no room, one operation is enough to tell whether the limit keeps anything waiting.
  _seqs bigint[] := CASE WHEN is_paused(b.task) THEN '{}' ELSE first_claimable(b, greatest(_room, 1), _now) END;
  _startable int := greatest(0, least(cardinality(_seqs), _room));
  _was notices; _offered bigint; _taken bigint; _due bigint; _again bigint;
BEGIN
  SELECT * INTO _was FROM notices WHERE task = b.task ORDER BY n DESC LIMIT 1;
  IF NOT FOUND THEN _was := (b.task, 0, 0, 0)::notices; END IF;
  _taken := greatest(_was.taken, least(_was.offered, coalesce((t -> 'taken')::numeric, 0)));
  _due := greatest(_startable - (_was.offered - _taken), (t @> '{"probe": true}' AND _startable > 0)::int);
  _offered := _was.offered + _due;
  IF _due > 0 OR _taken > _was.taken THEN
    WITH old AS (DELETE FROM notices WHERE task = b.task AND n = _was.n)
    INSERT INTO notices VALUES (b.task, _was.n + 1, _offered, _taken);
  END IF;
  IF _startable = 0 AND _seqs <> '{}' AND t ? 'max' THEN
    SELECT oldest + (t -> 'perMs')::bigint - _now INTO _again FROM starts_since(b.task, _now - (t -> 'perMs')::bigint)
    WHERE started >= (t -> 'max')::bigint;
  END IF;
  RETURN json_build_object('offered', _offered, 'taken', _taken, 'waiting', _startable > 0, 'againInMs', _again,
    -- If the operation has since been removed, its notice has no id. The id is only a hint.
    'ids', ARRAY(SELECT coalesce((SELECT id FROM operation(named)), '')
      FROM unnest(_seqs[_startable - _due + 1 : _startable]) named));
END $$;

CREATE OR REPLACE FUNCTION offer(_deadline bigint, _clock bigint, _window int, _tasks jsonb) RETURNS json
LANGUAGE plpgsql :ENTRY_POINT AS $$
DECLARE
  _offers json[] := '{}'::json[]; _now bigint;
BEGIN
  PERFORM begin_verb(_deadline);
  PERFORM set_config('synchronous_commit', 'off', true),
    lock_names(ARRAY(SELECT 'notices ' || (task ->> 'name') FROM jsonb_array_elements(_tasks) task));
  _now := clock(_clock);
  FOR i IN 0..jsonb_array_length(_tasks) - 1 LOOP _offers := _offers || offer_task(_tasks -> i, _window, _now); END LOOP;
  RETURN json_build_object('offers', _offers, 'serverTime', check_deadline(_deadline));
END $$;
