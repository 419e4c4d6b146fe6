-- New columns of "operations". They follow the payloads, but SQLite reads a null, a 0 or a 1 from a row's header.
--
-- unfetched    How many of its submits have yet to fetch its result.
-- has_journal  Set while it has a row in "journals". Without it, no statement looks for one.
-- awaited      Set once it has been pending in a group. Without it, no statement looks in "pending".
-- wanted       Set if a caller outside its groups wants it, so that a closed group spares it.
-- folders      A JSON array of the fences whose files last as long as the operation.
-- gates        Its gates, as JSON. "held_at" is the one that holds it, while "waits_for" is "gate".
-- restarts     Set once an attempt has ended since it was accepted or reopened. It then skips most of its gates.
-- tags         A JSON array, of which "tagged" is the index.
-- has_output   Set once it has that side journal. So is "has_logs".
-- last_progress, entries_at_cancel   What a cancel kept of its attempt or its suspension.
--
-- New columns of "store".
--
-- latest, lag  The latest time at which numbers were given out, and the most that the clock has been behind it since.
--              No operation was created more than "lag" before one with a lower "seq", so times need no index.
-- outputs      Counts the commits that appended to an output, so that other processes can tell them from the rest.
--
-- New tables.
--
-- active_leases    Replaces "leases": see the end of this file.
-- suspensions      One row for each suspended operation. These operations alone are stored with the status "running".
-- journals         Each journal's last position, and that of its last news. When a journal is removed or forgotten,
--                  "seq" becomes null, and sweeps delete what belongs to it.
-- journal_entries  It has a rowid, because a table without one reads a long text whole to compare keys.
-- groups           Each group of children. "pending" counts its rows in that table, and "held" those that are held.
-- pending          One row for each outcome that a group awaits. "joined" orders the rows, and "item" is the child's
--                  index. "delay" is what a held child has to wait once it is admitted.
-- needed_files     The children whose files a journal refers to.
-- gates            Each gate in use. "taken" counts its places, spent or not, and "held" its rows in that table.
-- held             The operations that each gate holds, in the order of "queue".
-- places           The unspent places. A canceled attempt's can outlast its operation.
-- spent            How many places of a gate are to be freed at each time.
-- side_journals    These four are described in side-journals.ts.
-- side_segments
-- side_entries
-- side_names

ALTER TABLE ns_operations ADD COLUMN unfetched INTEGER NOT NULL DEFAULT 1;
ALTER TABLE ns_operations ADD COLUMN has_journal INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ns_operations ADD COLUMN awaited INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ns_operations ADD COLUMN wanted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ns_operations ADD COLUMN uncharged INTEGER;
ALTER TABLE ns_operations ADD COLUMN parent TEXT;
ALTER TABLE ns_operations ADD COLUMN lineage TEXT;
ALTER TABLE ns_operations ADD COLUMN folders TEXT;
ALTER TABLE ns_operations ADD COLUMN gates TEXT;
ALTER TABLE ns_operations ADD COLUMN held_at INTEGER;
ALTER TABLE ns_operations ADD COLUMN restarts INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ns_operations ADD COLUMN tags TEXT;
ALTER TABLE ns_operations ADD COLUMN has_output INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ns_operations ADD COLUMN has_logs INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ns_operations ADD COLUMN last_progress TEXT;
ALTER TABLE ns_operations ADD COLUMN entries_at_cancel INTEGER;
ALTER TABLE ns_tasks ADD COLUMN waiting INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ns_store ADD COLUMN latest INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ns_store ADD COLUMN lag INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ns_store ADD COLUMN outputs INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ns_store ADD COLUMN new_features_used INTEGER NOT NULL DEFAULT 0;

UPDATE ns_store SET (latest, lag) = (
    SELECT coalesce(max(so_far), 0), coalesce(max(so_far - created_at), 0)
    FROM (SELECT created_at, max(created_at) OVER (ORDER BY seq) AS so_far FROM ns_operations));

-- These two find any task, any tenant and any pair of them, and the default tenant's operations are in only one.
-- They keep the old names, which the lists of an old process ask for. Those then give the same answers, more slowly.
DROP INDEX ns_operations_task;
DROP INDEX ns_operations_tenant;
CREATE INDEX ns_operations_task ON ns_operations (task, tenant);
CREATE INDEX ns_operations_tenant ON ns_operations (task) WHERE tenant <> 'default';
CREATE INDEX ns_operations_parent ON ns_operations (parent) WHERE parent IS NOT NULL;

CREATE TABLE ns_suspensions (
    seq INTEGER PRIMARY KEY, waits_for TEXT NOT NULL, seen INTEGER, wake_at INTEGER, progress TEXT);
CREATE INDEX ns_suspensions_timed ON ns_suspensions (wake_at) WHERE wake_at IS NOT NULL;

CREATE TABLE ns_journals (
    journal INTEGER PRIMARY KEY, seq INTEGER UNIQUE, last INTEGER NOT NULL DEFAULT 0, news INTEGER NOT NULL DEFAULT 0);
CREATE TABLE ns_journal_entries (
    journal INTEGER NOT NULL, position INTEGER NOT NULL, at INTEGER NOT NULL, name TEXT, text TEXT NOT NULL,
    UNIQUE (journal, position));
CREATE UNIQUE INDEX ns_journal_entries_named ON ns_journal_entries (journal, name) WHERE name IS NOT NULL;

CREATE TABLE ns_groups (
    group_id INTEGER PRIMARY KEY, journal INTEGER NOT NULL, name TEXT NOT NULL, width INTEGER,
    fails_fast INTEGER NOT NULL, closed INTEGER NOT NULL DEFAULT 0,
    pending INTEGER NOT NULL DEFAULT 0, held INTEGER NOT NULL DEFAULT 0, UNIQUE (journal, name));
CREATE INDEX ns_groups_closing ON ns_groups (group_id) WHERE closed AND pending > 0;
CREATE TABLE ns_pending (
    seq INTEGER, joined INTEGER, group_id INTEGER NOT NULL, item INTEGER NOT NULL, held INTEGER NOT NULL, delay INTEGER,
    PRIMARY KEY (seq, joined)) WITHOUT ROWID;
CREATE INDEX ns_pending_group ON ns_pending (group_id, held, joined);

CREATE TABLE ns_needed_files (journal INTEGER, seq INTEGER, PRIMARY KEY (journal, seq)) WITHOUT ROWID;
CREATE INDEX ns_needed_files_seq ON ns_needed_files (seq);

CREATE TABLE ns_gates (
    gate INTEGER PRIMARY KEY, task TEXT NOT NULL, tenant TEXT NOT NULL, name TEXT NOT NULL, width INTEGER NOT NULL,
    per_ms INTEGER, taken INTEGER NOT NULL DEFAULT 0, held INTEGER NOT NULL DEFAULT 0, UNIQUE (task, tenant, name));
CREATE INDEX ns_gates_behind ON ns_gates (gate) WHERE held > 0 AND taken < width;
CREATE TABLE ns_held (
    gate INTEGER, rank INTEGER, turn INTEGER, seq INTEGER NOT NULL, PRIMARY KEY (gate, rank, turn)) WITHOUT ROWID;
CREATE TABLE ns_places (seq INTEGER, gate INTEGER, PRIMARY KEY (seq, gate)) WITHOUT ROWID;
CREATE INDEX ns_places_gate ON ns_places (gate);
CREATE TABLE ns_spent (
    gate INTEGER, frees_at INTEGER, places INTEGER NOT NULL, PRIMARY KEY (gate, frees_at)) WITHOUT ROWID;
CREATE INDEX ns_spent_due ON ns_spent (frees_at);

CREATE TABLE ns_tagged (tag TEXT, seq INTEGER, tenant TEXT NOT NULL, PRIMARY KEY (tag, seq)) WITHOUT ROWID;
CREATE INDEX ns_tagged_tenant ON ns_tagged (tag, tenant, seq);

CREATE TABLE ns_side_journals (
    journal INTEGER PRIMARY KEY, last INTEGER NOT NULL, segment INTEGER NOT NULL, previous INTEGER NOT NULL,
    removed INTEGER NOT NULL DEFAULT 0);
CREATE INDEX ns_side_journals_removed ON ns_side_journals (journal) WHERE removed;
CREATE TABLE ns_side_segments (
    journal INTEGER, first INTEGER, segment INTEGER NOT NULL, PRIMARY KEY (journal, first)) WITHOUT ROWID;
CREATE TABLE ns_side_entries (slot INTEGER PRIMARY KEY, at INTEGER NOT NULL, text TEXT NOT NULL);
CREATE TABLE ns_side_names (
    journal INTEGER, name TEXT, position INTEGER NOT NULL, slot INTEGER NOT NULL,
    PRIMARY KEY (journal, name)) WITHOUT ROWID;

-- RENAME would fail if the file's owner had a broken view of their own.
CREATE TABLE ns_active_leases (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL, fence TEXT NOT NULL, task TEXT NOT NULL, worker TEXT NOT NULL,
    attempt INTEGER NOT NULL, started_at INTEGER NOT NULL, until INTEGER NOT NULL,
    canceled INTEGER NOT NULL DEFAULT 0, stream INTEGER, progress TEXT,
    gated INTEGER NOT NULL DEFAULT 0, provisional INTEGER NOT NULL DEFAULT 0);
INSERT INTO ns_active_leases SELECT *, 0, 0 FROM ns_leases;
DROP TABLE ns_leases;

-- A process of c089dab never reads the schema's version again, but nearly all that it does reads "leases". So that name
-- is now a view, which only old processes use. It fails once the store holds something that they would misread, such as
-- a step. A view cannot RAISE, and a bad JSON path is an error that shows a text of our choosing.
CREATE VIEW ns_leases AS
SELECT seq, l.id, fence, task, worker, attempt, started_at, until, canceled, stream, progress
FROM ns_store CROSS JOIN ns_active_leases l
WHERE json_extract('1', iif(new_features_used,
    'The store now uses features that are newer than this Raincheck knows. Upgrade Raincheck in this process', '$'));
CREATE TRIGGER ns_leases_insert INSTEAD OF INSERT ON ns_leases BEGIN
    SELECT count(*) FROM ns_leases WHERE seq = NEW.seq;
    INSERT INTO ns_active_leases (seq, id, fence, task, worker, attempt, started_at, until, stream)
    VALUES (NEW.seq, NEW.id, NEW.fence, NEW.task, NEW.worker, NEW.attempt, NEW.started_at, NEW.until, NEW.stream);
END;
CREATE TRIGGER ns_leases_update INSTEAD OF UPDATE ON ns_leases BEGIN
    UPDATE ns_active_leases SET until = NEW.until, canceled = NEW.canceled, progress = NEW.progress WHERE seq = OLD.seq;
END;
CREATE TRIGGER ns_leases_delete INSTEAD OF DELETE ON ns_leases BEGIN
    DELETE FROM ns_active_leases WHERE seq = OLD.seq;
END;
