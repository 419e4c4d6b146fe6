-- New columns of "operations". They follow the payloads, but SQLite reads a null, a 0 or a 1 from a row's header.
--
-- unfetched    How many of its submits have yet to fetch its result.
-- has_journal  Set while it has a row in "journals". Without it, no statement looks for one.
-- awaited      Set once it has been pending in a group. Without it, no statement looks in "pending".
-- wanted       Set if a caller outside its groups wants it, so that a closed group spares it.
-- folders      A JSON array of the fences whose files last as long as the operation.
--
-- New tables.
--
-- suspensions      One row for each suspended operation. These operations alone are stored with the status "running".
-- journals         Each journal's last position, and that of its last news. When a journal is removed or forgotten,
--                  "seq" becomes null, and sweeps delete what belongs to it.
-- journal_entries  It has a rowid, because a table without one reads a long text whole to compare keys.
-- groups           Each group of children. "pending" counts its rows in that table, and "held" those that are held.
-- pending          One row for each outcome that a group awaits. "joined" orders the rows, and "item" is the child's
--                  index. "delay" is what a held child has to wait once it is admitted.
-- needed_files     The children whose files a journal refers to.

ALTER TABLE ns_operations ADD COLUMN unfetched INTEGER NOT NULL DEFAULT 1;
ALTER TABLE ns_operations ADD COLUMN has_journal INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ns_operations ADD COLUMN awaited INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ns_operations ADD COLUMN wanted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ns_operations ADD COLUMN uncharged INTEGER;
ALTER TABLE ns_operations ADD COLUMN parent TEXT;
ALTER TABLE ns_operations ADD COLUMN lineage TEXT;
ALTER TABLE ns_operations ADD COLUMN folders TEXT;
ALTER TABLE ns_tasks ADD COLUMN waiting INTEGER NOT NULL DEFAULT 0;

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
