import { RELEASE_BATCH } from '../../store.js';

/**
 * A verb takes its locks before it changes anything, each kind in sorted order:
 *
 *   lanes under maxQueued → senders → streams → operations → tasks under maxRunning or rateLimit
 *
 * A line of follow-ups is a sender and a stream, and is locked among them. An offer locks only its tasks' notices.
 * An operation's row guards its lease, attempts, keys and numbers. A claim skips locked rows and never waits for one.
 * New keys and ids are guarded by their unique indexes. The loser of a race for one, or of the rare deadlock that
 * comes of a lock which could not be foreseen, is rolled back and sent again.
 */
export const LOCKS: string = `
-- The key of an advisory lock, which no other namespace shares.
CREATE OR REPLACE FUNCTION lock_key(_name text) RETURNS bigint LANGUAGE sql STABLE AS $$
  SELECT hashtextextended(current_schema() || ' ' || _name, 0)
$$;

CREATE OR REPLACE FUNCTION lock_names(_names text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_advisory_xact_lock(key) FROM (SELECT DISTINCT lock_key(name) AS key FROM unnest(_names) name ORDER BY 1) keys;
END $$;

-- Also locks what these lead to: the operations that the senders hold, the operations' streams, and the lines of their
-- follow-ups and of _follow_ups. What a line holds needs no lock, since nobody gets to it without the line's stream.
CREATE OR REPLACE FUNCTION lock_rows(_senders bigint[], _streams bigint[], _seqs bigint[], _follow_ups follow_up[] = NULL)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _followed bigint[]; _lines submission[]; _all_senders bigint[] := _senders; _held bigint[]; _their_streams bigint[];
BEGIN
  IF _seqs <> '{}' THEN
    SELECT _streams || array_agg(stream), array_agg(seq) FILTER (WHERE follow_ups IS NOT NULL) INTO _streams, _followed
    FROM operations WHERE seq = ANY (_seqs) AND stream IS NOT NULL;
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
        SELECT seq FROM numbers WHERE sender = s.sender AND number > s.through ORDER BY number LIMIT ${RELEASE_BATCH}) held
      WHERE s.sender = ANY (_senders));
  END IF;
  IF _held <> '{}' THEN
    _seqs := _seqs || _held;
    _streams := _streams || ARRAY(SELECT stream FROM operations WHERE seq = ANY (_held) AND stream IS NOT NULL);
  END IF;
  IF _streams <> '{}' THEN PERFORM FROM streams WHERE stream = ANY (_streams) ORDER BY stream FOR UPDATE; END IF;
  IF _seqs <> '{}' THEN
    SELECT array_agg(stream) FILTER (WHERE stream IS NOT NULL) INTO _their_streams
    FROM (SELECT stream FROM operations WHERE seq = ANY (_seqs) ORDER BY seq FOR UPDATE) locked;
    -- A submit may have reopened one in another stream while we waited.
    IF NOT _their_streams <@ coalesce(_streams, '{}') THEN RAISE serialization_failure; END IF;
  END IF;
END $$;

-- For one that may not have been foreseen. It leaves out the lines, whose senders would come out of order.
CREATE OR REPLACE FUNCTION lock_operation(_seq bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _stream bigint := (SELECT stream FROM operation(_seq)); _moved boolean;
BEGIN
  PERFORM FROM streams WHERE stream = _stream FOR UPDATE;
  SELECT stream IS DISTINCT FROM _stream INTO _moved FROM operations WHERE seq = _seq FOR UPDATE;
  IF _moved THEN RAISE serialization_failure; END IF;
END $$;
${['sender', 'stream'].map(findOrCreate).join('')}
CREATE OR REPLACE FUNCTION lock_for_write(_batch submission[], _seqs bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _lanes text[]; _has_senders boolean; _has_streams boolean; _ids text[]; _senders bigint[]; _streams bigint[];
  _may_add boolean; _follow_ups follow_up[];
BEGIN
  IF _batch <> '{}' THEN
    SELECT array_agg('lane ' || task || ' ' || tenant) FILTER (WHERE max_queued IS NOT NULL),
      bool_or(sender IS NOT NULL), bool_or(stream IS NOT NULL), array_agg(id) FILTER (WHERE if_exists IS NOT NULL),
      bool_or(follow_ups IS NOT NULL)
    INTO _lanes, _has_senders, _has_streams, _ids, _may_add FROM unnest(_batch);
  END IF;
  IF _lanes IS NOT NULL THEN PERFORM lock_names(_lanes); END IF;
  IF _has_senders THEN _senders := senders_of(_batch); END IF;
  IF _has_streams THEN _streams := streams_of(_batch); END IF;
  IF _ids IS NOT NULL THEN _seqs := _seqs || ARRAY(SELECT seq FROM operations WHERE id = ANY (_ids)); END IF;
  IF _may_add THEN
    SELECT _seqs || array_agg(j._seq), array_agg(f) INTO _seqs, _follow_ups
    FROM (SELECT s FROM unnest(_batch) s WHERE follow_ups IS NOT NULL AND num_nonnulls(key, sender, if_exists) > 0 OFFSET 0) repeat,
      judge(repeat.s, false) j, unnest(j.fresh) f;
  END IF;
  PERFORM lock_rows(_senders, _streams, _seqs, _follow_ups);
END $$;
`;

/** The senders or streams that a batch names. A new one is given its row now, so that there is something to lock. */
function findOrCreate(kind: string): string {
  const find = `LATERAL (SELECT ${kind} FROM ${kind}s WHERE tenant = s.tenant AND name = s.${kind} LIMIT 1) known`;
  return `
CREATE OR REPLACE FUNCTION ${kind}s_of(_batch submission[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO ${kind}s (tenant, name)
  SELECT DISTINCT s.tenant, s.${kind} FROM unnest(_batch) s LEFT JOIN ${find} ON true
  WHERE s.${kind} IS NOT NULL AND known.${kind} IS NULL ORDER BY 1, 2 ON CONFLICT DO NOTHING;
  RETURN ARRAY(SELECT known.${kind} FROM unnest(_batch) s, ${find});
END $$;
`;
}
