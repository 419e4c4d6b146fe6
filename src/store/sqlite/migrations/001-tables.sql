-- The SQLite store's tables. The prefix "ns_" stands for the namespace, and times are milliseconds since 1970.
-- Other tables refer to an operation by its "seq", which is never used twice.
--
-- store       One row: the store's id, and the counter that numbers both operations and their turns in the queue.
-- operations  One row for each operation, written at its accept and when an attempt ends. The status "running" is never
--             stored: a running operation is "queued" here, and has a lease. It came due at "not_before" or, without
--             one, at "created_at". The payloads come last, so that reading a status does not page through them.
-- queue       Only the operations that can be claimed now, in the order of claims. "rank" is the priority, negated.
-- lanes       For each task and tenant, how many operations are queued, and how many of those are in "queue".
-- tasks       For each task, the sums of its lanes, its count of dead letters, its pause and its mean run time.
-- notices     For each task, the numbers of the last broker notice that was offered and of the last that was taken.
-- starts      The recent starts of each task that has a rate limit, numbered without gaps.
-- leases      The attempts that workers hold. It never outgrows their concurrency, so it is scanned and has no index.
-- attempts    The attempts that did not succeed. The one that did is read from its operation.
-- keys        Idempotency keys. When a key's operation is removed, "seq" becomes null and "forget_at" is set.
-- senders     Each sender's numbering, as lifecycle/sender.ts describes it.
-- numbers     The operation that each number of a sender stands for. "held_until" is set while it waits behind a gap.
-- streams     Each stream's last position. "stopping" counts its canceled attempts whose handlers still run.
-- entries     One row for each position in a stream. "status" and "error" are set only if the operation was reopened
--             after this position closed, and keep the outcome that it had here.
-- notes       Status records. "board" is the record's kind, "at" is when it was stored, and "until" is its expiry.

CREATE TABLE ns_store (id TEXT NOT NULL, counter INTEGER NOT NULL);
INSERT INTO ns_store VALUES (lower(hex(randomblob(8))), 0);

CREATE TABLE ns_operations (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL, tenant TEXT NOT NULL, task TEXT NOT NULL,
    status TEXT NOT NULL, waits_for TEXT, priority INTEGER NOT NULL, turn INTEGER,
    policy TEXT NOT NULL, keep_for INTEGER NOT NULL, keep_failed_for INTEGER, start_within INTEGER,
    attempt INTEGER NOT NULL DEFAULT 0, failures INTEGER NOT NULL DEFAULT 0, alone INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL, not_before INTEGER, expires_at INTEGER,
    started_at INTEGER, finished_at INTEGER, kept_until INTEGER,
    stream INTEGER, position INTEGER, serial INTEGER NOT NULL DEFAULT 0, block INTEGER NOT NULL DEFAULT 0,
    follow_ups TEXT, worker TEXT, fence TEXT, files TEXT, code TEXT, error TEXT, input TEXT NOT NULL, result TEXT);
CREATE UNIQUE INDEX ns_operations_id ON ns_operations (id);
CREATE INDEX ns_operations_task ON ns_operations (task);
CREATE INDEX ns_operations_tenant ON ns_operations (tenant) WHERE tenant <> 'default';
CREATE INDEX ns_operations_live ON ns_operations (status) WHERE status <> 'succeeded';
CREATE INDEX ns_operations_delayed ON ns_operations (not_before) WHERE waits_for = 'delay';
CREATE INDEX ns_operations_expiring ON ns_operations (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX ns_operations_kept ON ns_operations (kept_until) WHERE kept_until IS NOT NULL;
CREATE INDEX ns_operations_dead ON ns_operations (task, finished_at, seq, code) WHERE status = 'failed';
CREATE INDEX ns_operations_blocking ON ns_operations (stream, position)
    WHERE status = 'failed' AND block AND position IS NOT NULL;

CREATE TABLE ns_queue (
    task TEXT, tenant TEXT, rank INTEGER, turn INTEGER, seq INTEGER NOT NULL,
    PRIMARY KEY (task, tenant, rank, turn)) WITHOUT ROWID;
CREATE TABLE ns_lanes (
    task TEXT, tenant TEXT, queued INTEGER NOT NULL, ready INTEGER NOT NULL,
    PRIMARY KEY (task, tenant)) WITHOUT ROWID;
CREATE INDEX ns_lanes_ready ON ns_lanes (task, tenant) WHERE ready > 0;
CREATE TABLE ns_tasks (
    task TEXT PRIMARY KEY, queued INTEGER NOT NULL DEFAULT 0, ready INTEGER NOT NULL DEFAULT 0,
    failed INTEGER NOT NULL DEFAULT 0, paused INTEGER NOT NULL DEFAULT 0, mean_run_ms REAL) WITHOUT ROWID;
CREATE TABLE ns_notices (task TEXT PRIMARY KEY, offered INTEGER NOT NULL, taken INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE ns_starts (task TEXT, n INTEGER, at INTEGER NOT NULL, PRIMARY KEY (task, n)) WITHOUT ROWID;

CREATE TABLE ns_leases (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL, fence TEXT NOT NULL, task TEXT NOT NULL, worker TEXT NOT NULL,
    attempt INTEGER NOT NULL, started_at INTEGER NOT NULL, until INTEGER NOT NULL,
    canceled INTEGER NOT NULL DEFAULT 0, stream INTEGER, progress TEXT);
CREATE TABLE ns_attempts (
    seq INTEGER, attempt INTEGER, worker TEXT NOT NULL, started_at INTEGER NOT NULL, finished_at INTEGER NOT NULL,
    error TEXT NOT NULL, PRIMARY KEY (seq, attempt)) WITHOUT ROWID;

CREATE TABLE ns_keys (
    tenant TEXT, task TEXT, key TEXT, seq INTEGER, fingerprint TEXT, forget_at INTEGER,
    PRIMARY KEY (tenant, task, key)) WITHOUT ROWID;
CREATE INDEX ns_keys_seq ON ns_keys (seq) WHERE seq IS NOT NULL;
CREATE INDEX ns_keys_forget ON ns_keys (forget_at) WHERE forget_at IS NOT NULL;

CREATE TABLE ns_senders (
    sender INTEGER PRIMARY KEY, tenant TEXT NOT NULL, name TEXT NOT NULL,
    through INTEGER NOT NULL DEFAULT 0, missing TEXT NOT NULL DEFAULT '[]', UNIQUE (tenant, name));
CREATE TABLE ns_numbers (
    sender INTEGER, number INTEGER, seq INTEGER, fingerprint TEXT, held_until INTEGER,
    PRIMARY KEY (sender, number)) WITHOUT ROWID;
CREATE INDEX ns_numbers_seq ON ns_numbers (seq);
CREATE INDEX ns_numbers_held ON ns_numbers (held_until) WHERE held_until IS NOT NULL;
CREATE INDEX ns_numbers_holders ON ns_numbers (sender, held_until) WHERE held_until IS NOT NULL;

CREATE TABLE ns_streams (
    stream INTEGER PRIMARY KEY, tenant TEXT NOT NULL, name TEXT NOT NULL,
    last INTEGER NOT NULL DEFAULT 0, stopping INTEGER NOT NULL DEFAULT 0, UNIQUE (tenant, name));
CREATE TABLE ns_entries (
    stream INTEGER, position INTEGER, seq INTEGER NOT NULL, open INTEGER NOT NULL, status TEXT, error TEXT,
    PRIMARY KEY (stream, position)) WITHOUT ROWID;
CREATE INDEX ns_entries_open ON ns_entries (stream, position, seq) WHERE open;
CREATE INDEX ns_entries_seq ON ns_entries (seq);

CREATE TABLE ns_notes (
    board TEXT NOT NULL, name TEXT NOT NULL, at INTEGER NOT NULL, until INTEGER NOT NULL, text TEXT NOT NULL,
    UNIQUE (board, name));
CREATE INDEX ns_notes_posted ON ns_notes (board, at, name);
CREATE INDEX ns_notes_expiring ON ns_notes (until);
