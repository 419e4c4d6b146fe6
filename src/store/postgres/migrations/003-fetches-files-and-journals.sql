-- Adds what keepAfterFetch, the clean-up of files, journals, children, gates and tags need. It neither rewrites nor
-- scans "operations": the new columns there have no index, and whatever needs one is in a new table. A call that began
-- before this commits may go on in version 2's routines, so no new column has a name that they use for something else.
--
-- It locks "staged", then "operations" and "tallies", then "notes". "staged" is first because a caller's open
-- transaction holds it, and needs the other tables to commit. A write takes "operations" before "tallies", and a read
-- of the counts takes them the other way round, so this never waits for the second while it holds the first.
LOCK TABLE staged;
DO $$
DECLARE
  _has_operations boolean;
BEGIN
  LOOP
    BEGIN
      _has_operations := false;
      LOCK TABLE operations;
      _has_operations := true;
      LOCK TABLE tallies NOWAIT;
      EXIT;
    EXCEPTION WHEN lock_not_available THEN
      -- A lock_timeout has the same code, and is for schema.ts to handle.
      IF NOT _has_operations THEN RAISE; END IF;
      -- Waiting for the lock, unlike NOWAIT, makes an autovacuum give way. Raising then releases it again.
      BEGIN
        LOCK TABLE tallies;
        RAISE raise_exception;
      EXCEPTION WHEN raise_exception THEN NULL;
      END;
    END;
  END LOOP;
END $$;

-- From here on, a stored status of "running" means that the operation is suspended. A leased one is still "queued".
ALTER TABLE operations
  -- How many of the operation's submits have yet to fetch the result.
  ADD unfetched int NOT NULL DEFAULT 1,
  -- The number of its journal, once it has one. A forgotten journal's number is never used again.
  ADD journal bigint,
  ADD folders text[], ADD uncharged int, ADD parent text, ADD lineage text,
  -- Since it was last opened, it has joined a group ("awaited"), or an outside caller has come to want it.
  ADD awaited boolean, ADD outside_caller boolean,
  -- Its group's width holds it back or, once it has ended, did so to the end. "held_delay" starts at its admission.
  ADD held boolean, ADD held_delay bigint,
  -- As they were submitted. Reopening with none leaves an empty list, since a canceled lease may still have places.
  ADD gates jsonb,
  -- The numbers of its side journals, once it has them. That of "output" is its own "seq".
  ADD output_journal bigint, ADD logs_journal bigint,
  ADD tags text[], ADD progress_at_cancel text, ADD entries_at_cancel int;
-- How many of the live operations are suspended.
ALTER TABLE tallies ADD waiting bigint NOT NULL DEFAULT 0;
-- Status records about files and schedules have to outlast a crash.
ALTER TABLE notes SET LOGGED;

-- Rows are never updated. "news" is the position of the latest news so far, or 0, so the last entry describes the whole
-- journal. The names' index negates the journal, so that no statement can use both indexes.
CREATE TABLE journal_entries (
  journal bigint, position int, news int NOT NULL, at bigint NOT NULL, name text COLLATE "C", text text NOT NULL,
  PRIMARY KEY (journal, position)
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);
CREATE INDEX journal_entries_names ON journal_entries ((-journal), name) WHERE name IS NOT NULL;

-- Journals that have been removed or forgotten, until sweeps have deleted all their rows.
CREATE TABLE dropped_journals (journal bigint PRIMARY KEY, at bigint NOT NULL);
CREATE INDEX dropped_journals_due ON dropped_journals (at);

CREATE TABLE suspensions (seq bigint PRIMARY KEY, seen bigint, wake_at bigint, waits_for text NOT NULL, progress text
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);
CREATE INDEX suspensions_due ON suspensions (wake_at, seq) WHERE wake_at IS NOT NULL;

-- "active" counts the pending children that are not held. "closed_at" is set while a closed group has pending children.
CREATE TABLE child_groups (
  id bigint PRIMARY KEY DEFAULT nextval('counter'), name text COLLATE "C" NOT NULL UNIQUE,
  parent bigint NOT NULL, journal bigint NOT NULL, width bigint, fails_fast boolean NOT NULL,
  pending int NOT NULL DEFAULT 0, active int NOT NULL DEFAULT 0, admitted_through bigint NOT NULL DEFAULT 0,
  closed boolean NOT NULL DEFAULT false, closed_at bigint
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);
CREATE INDEX child_groups_journal ON child_groups (journal);
CREATE INDEX child_groups_closed ON child_groups (closed_at) WHERE closed_at IS NOT NULL;

-- "n" is the order of joining. A child is held if it has "held" and is past its group's "admitted_through".
CREATE TABLE pending_children (
  child bigint, n bigint DEFAULT nextval('counter'), group_id bigint NOT NULL, child_index bigint NOT NULL,
  held boolean NOT NULL, PRIMARY KEY (child, n)
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);
CREATE INDEX pending_children_order ON pending_children (group_id, held, n);

-- One row for each outcome with "hasFiles".
CREATE TABLE needed_files (n bigint PRIMARY KEY, child bigint NOT NULL, journal bigint NOT NULL);
CREATE INDEX needed_files_child ON needed_files (child);
CREATE INDEX needed_files_journal ON needed_files (journal);

-- "taken" counts a gate's places, spent or not, and "held" its rows in "gate_holds", none of which is before its front.
-- "due_at" is set while it has both a free place and a held operation.
CREATE TABLE gates (
  id bigint PRIMARY KEY, task text COLLATE "C" NOT NULL, tenant text COLLATE "C" NOT NULL, name text COLLATE "C" NOT NULL,
  width bigint NOT NULL, per_ms bigint, taken bigint NOT NULL, held bigint NOT NULL, front_rank int, front_turn bigint,
  due_at bigint, UNIQUE (task, tenant, name)
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);
CREATE INDEX gates_due ON gates (due_at) WHERE due_at IS NOT NULL;

-- What a held operation's row in "queue" will be, the gates that it has yet to reach, and the one that holds it.
CREATE TABLE gate_holds (
  seq bigint PRIMARY KEY, turn bigint NOT NULL, rank int NOT NULL, bytes int NOT NULL,
  task text COLLATE "C" NOT NULL, tenant text COLLATE "C" NOT NULL, expires_at bigint, next_gates jsonb, gate bigint NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_index_cleanup = on, vacuum_truncate = false);
CREATE INDEX gate_holds_order ON gate_holds (gate, rank, turn);
CREATE INDEX gate_holds_lane ON gate_holds (task, tenant);

-- The places that are not spent.
CREATE TABLE gate_places (seq bigint NOT NULL, gate bigint NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_index_cleanup = on, vacuum_truncate = false);
ALTER TABLE gate_places REPLICA IDENTITY FULL;
CREATE INDEX gate_places_seq ON gate_places (seq);
CREATE INDEX gate_places_gate ON gate_places (gate);

CREATE TABLE spent_places (gate bigint, frees_at bigint
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_index_cleanup = on, vacuum_truncate = false);
ALTER TABLE spent_places REPLICA IDENTITY FULL;
CREATE INDEX spent_places_gate ON spent_places (gate, frees_at) WHERE gate IS NOT NULL;
CREATE INDEX spent_places_due ON spent_places (frees_at) WHERE frees_at IS NOT NULL;

-- The locks of the gates at which a stream's serial operations may arrive as it advances.
CREATE TABLE stream_gate_locks (stream bigint, lock text COLLATE "C", PRIMARY KEY (stream, lock));

-- See routines/tags.sql.
CREATE TABLE operation_tags (
  tag text COLLATE "C" NOT NULL, seq bigint NOT NULL, tenant text COLLATE "C" NOT NULL, task text COLLATE "C" NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);
ALTER TABLE operation_tags REPLICA IDENTITY FULL;
CREATE INDEX operation_tags_all ON operation_tags (tag, seq, task) WHERE -seq < 0;
CREATE INDEX operation_tags_tenant ON operation_tags (tag, tenant, seq, task) WHERE task <> '';
CREATE TABLE operation_parents (
  parent text COLLATE "C", seq bigint, tenant text COLLATE "C", task text COLLATE "C", PRIMARY KEY (parent, seq, tenant, task)
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);

-- It has a row once old processes must keep away. See routines/old-processes.sql.
CREATE TABLE new_features_used ();

-- Running processes use the new tables as soon as this commits, so whoever may use "operations" may use these.
DO $$
DECLARE
  given record;
BEGIN
  FOR given IN
    SELECT privilege_type, CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
    FROM pg_class, aclexplode(relacl) WHERE oid = 'operations'::regclass
  LOOP
    EXECUTE format('GRANT %s ON journal_entries, dropped_journals, suspensions, child_groups, pending_children, '
      || 'needed_files, gates, gate_holds, gate_places, spent_places, stream_gate_locks, operation_tags, '
      || 'operation_parents, new_features_used TO %s', given.privilege_type, given.role);
  END LOOP;
END $$;

-- A child has a "parent". One in a group also has a "child_index".
ALTER TYPE submission ADD ATTRIBUTE awaits_fetch boolean, ADD ATTRIBUTE parent text, ADD ATTRIBUTE lineage text,
  ADD ATTRIBUTE child_index bigint, ADD ATTRIBUTE held boolean,
  ADD ATTRIBUTE gates jsonb, ADD ATTRIBUTE tags text[], ADD ATTRIBUTE folder text, ADD ATTRIBUTE unsurveyed boolean;
CREATE TYPE resize AS (task text COLLATE "C", tenant text COLLATE "C", name text COLLATE "C", width bigint, per_ms bigint);
-- A suspension's status is "running". A release's is "queued", with no error.
ALTER TYPE settlement ADD ATTRIBUTE has_files boolean, ADD ATTRIBUTE waits_for text, ADD ATTRIBUTE seen bigint,
  ADD ATTRIBUTE wake_at bigint, ADD ATTRIBUTE progress text, ADD ATTRIBUTE if_provisional boolean, ADD ATTRIBUTE expires_at bigint;
-- A long text is sent apart from the JSON, and "long_text" is its place among those, from 1.
CREATE TYPE new_entry AS (name text COLLATE "C", replaces boolean, text text, long_text int);
-- "seq" comes with a fence. The appends of one "round" are to different operations, and one with children is alone.
CREATE TYPE append AS (
  n int, round int, seq bigint, id text COLLATE "C", fence text, side text, entries new_entry[], keeps_files boolean,
  resets_failures boolean, children submission[], group_name text COLLATE "C", width bigint, fails_fast boolean);
-- The first three arrays have an item for each append. The rest have one for each entry: its append and its place in it.
CREATE TYPE output_appends AS (seqs bigint[], ids text[], fences text[], appends int[], places int[], texts text[]);
-- For write_plain. Each array has an item for each submission or success. "keys" is NULL if none has a key.
CREATE TYPE plain_submissions AS (
  ids text[], tenants text[], tasks text[], inputs text[], policies text[], keep_fors bigint[], keep_failed_fors bigint[],
  keys text[], fingerprints text[]);
CREATE TYPE successes AS (seqs bigint[], ids text[], fences text[], results text[]);

-- Version 2's judge, foresee, let_in, do_due, follow, note_run_time, lapsed_leases and cancel now have other names. They are
-- left for a later migration to drop, since a call that began before this one commits may still need them.
DROP FUNCTION IF EXISTS write, sweep, join_line, lock_rows, lock_for_write, tally, tallies_since, read_tallies,
  list_operations, read_outlook;
