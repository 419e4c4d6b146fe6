-- Keeps "operation_tags" and "operation_parents", in which lists find operations. They are tables of their own, since an
-- index on "operations" would have to be built under an upgrade's lock, and would gain an entry at each update.

-- For new operations. The two arrays match item for item.
CREATE OR REPLACE FUNCTION index_for_lists(_run submission[], _seqs bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  WITH s AS MATERIALIZED (
    SELECT _seqs[ordinality] AS seq, tenant, task, tags, parent FROM unnest(_run) WITH ORDINALITY
  ), tagged AS (
    INSERT INTO operation_tags SELECT unnest(tags), seq, tenant, task FROM s
  )
  INSERT INTO operation_parents SELECT parent, seq, tenant, task FROM s WHERE parent IS NOT NULL;
END $$;

-- The tags that an operation has once it has been given more.
CREATE OR REPLACE FUNCTION with_tags(_tags text[], _more text[]) RETURNS text[] LANGUAGE sql IMMUTABLE AS $$
  SELECT nullif((_tags || ARRAY(SELECT tag FROM unnest(_more) tag WHERE tag <> ALL (coalesce(_tags, '{}'))))[: :MAX_TAGS], '{}')
$$;

-- The caller has locked the operation.
CREATE OR REPLACE FUNCTION add_tags(_seq bigint, _more text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  o record; _all text[];
BEGIN
  SELECT tenant, task, tags INTO o FROM operations WHERE seq = _seq;
  _all := with_tags(o.tags, _more);
  IF _all IS NOT DISTINCT FROM o.tags THEN RETURN; END IF;
  UPDATE operations SET tags = _all WHERE seq = _seq;
  INSERT INTO operation_tags SELECT unnest(_all[coalesce(cardinality(o.tags), 0) + 1 :]), _seq, o.tenant, o.task;
END $$;

CREATE OR REPLACE FUNCTION unindex_for_lists(_tags operation_tags[], _parents operation_parents[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM operation_tags WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM operation_tags WHERE tag = gone.tag AND seq = gone.seq AND -seq < 0) FROM unnest(_tags) gone));
  DELETE FROM operation_parents WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM operation_parents WHERE parent = gone.parent AND seq = gone.seq) FROM unnest(_parents) gone));
END $$;
