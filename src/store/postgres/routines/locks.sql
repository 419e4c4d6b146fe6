-- The order of locks. A write takes them before it changes anything, and those of one kind in sorted order:
--
--   1. An advisory lock on each lane that has a maxQueued. A lane is one tenant's queue for one task.
--   2. An advisory lock on each group that has a width, and gains or may lose a child. It keeps the group's held
--      children as they are, so that the next ones to be admitted can be locked in their turn, with their streams.
--   3. Rows of "senders". A line of follow-ups is both a sender and a stream, and is locked with each kind.
--   4. Rows of "streams".
--   5. Rows of "operations". An operation's row also guards its lease, attempts, keys, numbers, suspension, journal and
--      groups. A child that may end is locked together with its parents and its next held siblings.
--   6. Rows of "child_groups". Only a group whose parent has been removed needs this lock.
--   7. An advisory lock on the gates of each lane in which an operation may reach or leave one. All of an operation's
--      gates are in its lane, so this covers wherever an admitted operation goes next. A claim needs none.
--   8. An advisory lock on each task that has a maxRunning or a rateLimit, which the claim takes as it begins.
--
-- A sweep takes the advisory lock "sweep" before all of these. An offer waits only for the advisory locks on its
-- tasks' notices. Nothing waits for the lock on a bookmark or a fold, and a claim skips locked rows.
--
-- Unique indexes guard new keys and ids. The loser of a race for one is rolled back, and commits.ts sends it again.
-- The same goes for the rare deadlock that comes of a lock which could not be known in advance, such as that of a
-- group which a child joined while the write waited for the child.

-- The key of an advisory lock, which no other namespace shares.
CREATE OR REPLACE FUNCTION lock_key(_name text) RETURNS bigint LANGUAGE sql STABLE AS $$
  SELECT hashtextextended(current_schema() || ' ' || _name, 0)
$$;

CREATE OR REPLACE FUNCTION lock_names(_names text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_advisory_xact_lock(key) FROM (SELECT DISTINCT lock_key(name) AS key FROM unnest(_names) name ORDER BY 1) keys;
END $$;

-- Takes the advisory locks of the groups in _names, and of those in which _children are pending. Returns the latter
-- groups, and as _relatives their parents and as many held children as could be admitted.
CREATE OR REPLACE FUNCTION lock_groups(_children bigint[], _names text[], OUT _groups bigint[], OUT _relatives bigint[])
LANGUAGE plpgsql AS $$
DECLARE
  _sizes bigint[];
BEGIN
  SELECT array_agg(g.id), array_agg(p.size), array_agg(g.parent),
    _names || array_agg(g.name) FILTER (WHERE g.width IS NOT NULL AND NOT g.closed)
  INTO _groups, _sizes, _relatives, _names
  FROM (SELECT group_id, count(*) AS size FROM pending_in(_children) GROUP BY 1) p, child_group(p.group_id) g;
  IF _names IS NULL THEN RETURN; END IF;
  PERFORM lock_names(ARRAY(SELECT 'group ' || name FROM unnest(_names) name));
  _relatives := _relatives || ARRAY(
    SELECT next.child FROM unnest(_groups, _sizes) losing (id, size), child_group(losing.id) g,
      first_held(g.id, g.admitted_through, losing.size) next
    WHERE NOT g.closed AND g.pending > g.active);
END $$;

-- These locks are held already, unless a child joined a group while this transaction waited for its locks.
CREATE OR REPLACE FUNCTION lock_parents(_children bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM FROM operations WHERE seq = ANY (ARRAY(
    SELECT g.parent FROM (SELECT DISTINCT group_id FROM pending_in(_children)) p, child_group(p.group_id) g))
  ORDER BY seq FOR UPDATE;
END $$;

-- Also locks the operations that these senders hold back, the streams of all the operations, and the lines of their
-- follow-ups and of _follow_ups. The operations in a line need no lock: every writer locks the line's stream first.
-- Those of _seqs that are in _may_end bring their relatives. _group_names are groups with a width that gain children.
-- _staying are locked like _seqs, but are neither queued nor ended, so they need no lock on their gates.
CREATE OR REPLACE FUNCTION lock_rows(_senders bigint[], _streams bigint[], _seqs bigint[], _follow_ups follow_up[] = NULL,
  _may_end bigint[] = NULL, _group_names text[] = NULL, _gate_locks text[] = NULL, _staying bigint[] = NULL) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  _followed bigint[]; _lines submission[]; _all_senders bigint[] := _senders; _held bigint[]; _their_streams bigint[];
  _children bigint[]; _groups bigint[]; _relatives bigint[]; _moving bigint[] := _seqs; _count bigint;
BEGIN
  _seqs := _seqs || _staying;
  IF _seqs <> '{}' THEN
    SELECT _streams || array_agg(stream) FILTER (WHERE stream IS NOT NULL),
      array_agg(seq) FILTER (WHERE stream IS NOT NULL AND follow_ups IS NOT NULL),
      array_agg(seq) FILTER (WHERE awaited AND finished_at IS NULL AND seq = ANY (_may_end))
    INTO _streams, _followed, _children FROM operations WHERE seq = ANY (_seqs) AND (stream IS NOT NULL OR awaited);
  END IF;
  IF _children IS NOT NULL OR _group_names IS NOT NULL THEN
    SELECT * INTO _groups, _relatives FROM lock_groups(_children, _group_names);
  END IF;
  IF _followed IS NOT NULL OR _follow_ups IS NOT NULL THEN
    _lines := ARRAY(
      SELECT to_submission(f, true) FROM unnest(
        _follow_ups || ARRAY(SELECT unnest(follow_ups) FROM operations WHERE seq = ANY (_followed))) f
      WHERE f.line IS NOT NULL);
  END IF;
  IF _lines <> '{}' THEN
    _all_senders := _senders || senders_of(_lines);
    _streams := _streams || streams_of(_lines);
  END IF;
  IF _all_senders <> '{}' THEN PERFORM FROM senders WHERE sender = ANY (_all_senders) ORDER BY sender FOR UPDATE; END IF;
  IF _senders <> '{}' THEN
    _held := ARRAY(
      SELECT held.seq FROM senders s, LATERAL (
        SELECT seq FROM numbers WHERE sender = s.sender AND number > s.through ORDER BY number LIMIT :RELEASE_BATCH) held
      WHERE s.sender = ANY (_senders));
  END IF;
  _held := _held || _relatives;
  IF _held <> '{}' THEN
    _seqs := _seqs || _held; _moving := _moving || _held;
    _streams := _streams || ARRAY(SELECT stream FROM operations WHERE seq = ANY (_held) AND stream IS NOT NULL);
  END IF;
  IF _streams <> '{}' THEN PERFORM FROM streams WHERE stream = ANY (_streams) ORDER BY stream FOR UPDATE; END IF;
  IF _seqs <> '{}' THEN
    SELECT count(*), array_agg(stream) FILTER (WHERE stream IS NOT NULL),
      _gate_locks || array_agg(gate_lock(task, tenant)) FILTER (WHERE is_gated AND seq = ANY (_moving))
        || CASE WHEN _streams <> '{}' THEN gate_locks_of(_streams) END
    INTO _count, _their_streams, _gate_locks FROM (
      SELECT seq, stream, task, tenant, gates IS NOT NULL AS is_gated FROM operations WHERE seq = ANY (_seqs)
      ORDER BY seq FOR UPDATE) locked;
    -- A submit may have reopened one of them in another stream while this transaction waited.
    IF NOT _their_streams <@ coalesce(_streams, '{}') THEN RAISE serialization_failure; END IF;
  END IF;
  IF _groups IS NOT NULL THEN PERFORM FROM child_groups WHERE id = ANY (_groups) ORDER BY id FOR UPDATE; END IF;
  -- A canceled lease keeps its places even if its operation has been removed.
  IF _count < cardinality(_seqs) AND _moving <> '{}' THEN
    SELECT _gate_locks || array_agg(gate_lock(g.task, g.tenant)) INTO _gate_locks
    FROM (SELECT gate FROM gate_places WHERE seq = ANY (_moving) OFFSET 0) p, gate(p.gate) g;
  END IF;
  IF _gate_locks IS NOT NULL THEN PERFORM lock_names(_gate_locks); END IF;
END $$;

-- A stream that advances queues an operation which its writer has not locked, and which may be of any task. So the
-- stream remembers the locks of its operations' gates. The callers of these two have locked the streams.
CREATE OR REPLACE FUNCTION gate_locks_of(_streams bigint[]) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT array_agg(lock) FROM stream_gate_locks WHERE stream = ANY (_streams));
END $$;

CREATE OR REPLACE FUNCTION remember_gate_locks(_batch submission[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO stream_gate_locks SELECT DISTINCT known.stream, gate_lock(s.task, s.tenant) FROM unnest(_batch) s,
    LATERAL (SELECT stream FROM streams WHERE tenant = s.tenant AND name = s.stream LIMIT 1) known
  WHERE s.serial AND s.gates IS NOT NULL ON CONFLICT DO NOTHING;
END $$;

-- Locks an operation that lock_rows may have missed. It skips the lines, whose senders would be locked out of order.
CREATE OR REPLACE FUNCTION lock_operation(_seq bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _stream bigint := (SELECT stream FROM operation(_seq)); _moved boolean;
BEGIN
  PERFORM FROM streams WHERE stream = _stream FOR UPDATE;
  SELECT stream IS DISTINCT FROM _stream INTO _moved FROM operations WHERE seq = _seq FOR UPDATE;
  IF _moved THEN RAISE serialization_failure; END IF;
END $$;

-- These two return the ids of the senders or streams that a batch names. They insert new ones, so that each has a row.
CREATE OR REPLACE FUNCTION senders_of(_batch submission[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO senders (tenant, name) SELECT DISTINCT s.tenant, s.sender FROM unnest(_batch) s
  LEFT JOIN LATERAL (SELECT sender FROM senders WHERE tenant = s.tenant AND name = s.sender LIMIT 1) known ON true
  WHERE s.sender IS NOT NULL AND known.sender IS NULL ORDER BY 1, 2 ON CONFLICT DO NOTHING;
  RETURN ARRAY(SELECT known.sender FROM unnest(_batch) s,
    LATERAL (SELECT sender FROM senders WHERE tenant = s.tenant AND name = s.sender LIMIT 1) known);
END $$;

CREATE OR REPLACE FUNCTION streams_of(_batch submission[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO streams (tenant, name) SELECT DISTINCT s.tenant, s.stream FROM unnest(_batch) s
  LEFT JOIN LATERAL (SELECT stream FROM streams WHERE tenant = s.tenant AND name = s.stream LIMIT 1) known ON true
  WHERE s.stream IS NOT NULL AND known.stream IS NULL ORDER BY 1, 2 ON CONFLICT DO NOTHING;
  RETURN ARRAY(SELECT known.stream FROM unnest(_batch) s,
    LATERAL (SELECT stream FROM streams WHERE tenant = s.tenant AND name = s.stream LIMIT 1) known);
END $$;

CREATE OR REPLACE FUNCTION lock_for_write(_batch submission[], _seqs bigint[], _may_end bigint[] = NULL,
  _appends append[] = NULL, _staying bigint[] = NULL) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _lanes text[]; _has_senders boolean; _has_streams boolean; _ids text[]; _senders bigint[]; _streams bigint[];
  _may_add boolean; _follow_ups follow_up[]; _found bigint[]; _group_names text[]; _has_children boolean;
  _gate_locks text[];
BEGIN
  IF _appends IS NOT NULL THEN
    SELECT _seqs || array_agg((SELECT seq FROM operations WHERE id = a.id)) FILTER (WHERE a.seq IS NULL),
      _staying || array_agg(a.seq) FILTER (WHERE a.seq IS NOT NULL),
      array_agg(a.group_name) FILTER (WHERE a.width IS NOT NULL), bool_or(a.children IS NOT NULL)
    INTO _seqs, _staying, _group_names, _has_children FROM unnest(_appends) a;
  END IF;
  IF _has_children THEN
    _batch := _batch || ARRAY(
      SELECT s FROM unnest(_appends) a, unnest(a.children) s WHERE num_nonnulls(s.stream, s.if_exists, s.gates) > 0);
  END IF;
  IF _batch <> '{}' THEN
    SELECT array_agg('lane ' || task || ' ' || tenant) FILTER (WHERE max_queued IS NOT NULL),
      bool_or(sender IS NOT NULL), bool_or(stream IS NOT NULL), array_agg(id) FILTER (WHERE if_exists IS NOT NULL),
      bool_or(follow_ups IS NOT NULL), array_agg(gate_lock(task, tenant)) FILTER (WHERE gates IS NOT NULL)
    INTO _lanes, _has_senders, _has_streams, _ids, _may_add, _gate_locks FROM unnest(_batch);
  END IF;
  IF _lanes IS NOT NULL THEN PERFORM lock_names(_lanes); END IF;
  IF _has_senders THEN _senders := senders_of(_batch); END IF;
  IF _has_streams THEN _streams := streams_of(_batch); END IF;
  -- Finding a held child changes its group, as ending it would.
  IF _ids IS NOT NULL THEN _found := ARRAY(SELECT seq FROM operations WHERE id = ANY (_ids)); END IF;
  IF _may_add THEN
    SELECT _seqs || array_agg(j._seq), array_agg(f) INTO _seqs, _follow_ups
    FROM (SELECT s FROM unnest(_batch) s
      WHERE follow_ups IS NOT NULL AND num_nonnulls(key, sender, if_exists) > 0 OFFSET 0) repeat,
      classify_submission(repeat.s, false) j, unnest(j.fresh) f;
  END IF;
  PERFORM lock_rows(_senders, _streams, _seqs || _found, _follow_ups, _may_end || _found, _group_names, _gate_locks, _staying);
  IF _has_streams AND _gate_locks IS NOT NULL THEN PERFORM remember_gate_locks(_batch); END IF;
END $$;
