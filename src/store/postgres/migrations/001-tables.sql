-- Creates the tables and types. Like every migration, it runs under the advisory lock that schema.ts takes.
--
-- A plan that was made for an empty table may still be in use at a million rows, and on an empty table every index
-- looks as good as any other. So where two indexes share a column, they are partial, on a condition that every row
-- meets but only the intended statements imply.

CREATE TABLE store (id text PRIMARY KEY, version int NOT NULL);
INSERT INTO store VALUES (left(md5(gen_random_uuid()::text), 16), 0);
-- Numbers operations, their turns in the queue, and whatever else needs a number.
CREATE SEQUENCE counter;

CREATE TYPE follow_up AS (
  tenant text COLLATE "C", task text COLLATE "C", address text, with_result boolean, line text COLLATE "C",
  policy text, keep_for bigint, keep_failed_for bigint, start_within bigint);

-- A row is written when it is accepted and when an attempt ends. "running" is never stored: it means having a lease.
-- The operation came due at "not_before" or, without one, at "created_at".
CREATE TABLE operations (
  seq bigint PRIMARY KEY, id text COLLATE "C" NOT NULL UNIQUE,
  tenant text COLLATE "C" NOT NULL, task text COLLATE "C" NOT NULL,
  status text COLLATE "C" NOT NULL DEFAULT 'queued', waits_for text, priority int NOT NULL, turn bigint,
  policy text NOT NULL, keep_for bigint, keep_failed_for bigint, start_within bigint,
  attempt int NOT NULL DEFAULT 0, failures int NOT NULL DEFAULT 0, alone boolean NOT NULL DEFAULT false,
  created_at bigint NOT NULL, not_before bigint, expires_at bigint,
  started_at bigint, finished_at bigint, kept_until bigint,
  stream bigint, position bigint, serial boolean NOT NULL DEFAULT false, block boolean NOT NULL DEFAULT false,
  worker text, fence text, files text, code text, error text, input text NOT NULL, result text, follow_ups follow_up[]
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);
CREATE INDEX operations_task ON operations (task, seq) WHERE task <> '';
CREATE INDEX operations_tenant ON operations (tenant, seq) WHERE tenant <> 'default';
CREATE INDEX operations_live ON operations (status, seq) WHERE result IS NULL;
CREATE INDEX operations_waiting ON operations (task, tenant) WHERE waits_for IS NOT NULL AND finished_at IS NULL;
CREATE INDEX operations_delayed ON operations (not_before, seq) WHERE waits_for = 'delay';
CREATE INDEX operations_expiring ON operations (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX operations_kept ON operations (kept_until) WHERE kept_until IS NOT NULL;
CREATE INDEX operations_dead ON operations (task, finished_at, seq) WHERE status = 'failed' AND code IS NOT NULL;
CREATE INDEX operations_blocking ON operations (stream, position) WHERE status = 'failed' AND block AND position IS NOT NULL;

-- Only what can be claimed now. Rows are never updated. "rank" is the negated priority, "bytes" the input's size.
CREATE TABLE queue (
  seq bigint NOT NULL, turn bigint, xid xid8 DEFAULT pg_current_xact_id(), rank int NOT NULL, bytes int NOT NULL,
  task text COLLATE "C" NOT NULL, tenant text COLLATE "C" NOT NULL, expires_at bigint
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0,
  vacuum_index_cleanup = on, vacuum_truncate = false);
ALTER TABLE queue REPLICA IDENTITY FULL;
CREATE INDEX queue_order ON queue (task, tenant, rank, turn) WHERE turn IS NOT NULL;
CREATE INDEX queue_arrivals ON queue (task, xid) WHERE xid IS NOT NULL;

CREATE TABLE leases (
  seq bigint PRIMARY KEY, xid xid8 DEFAULT pg_current_xact_id(), id text NOT NULL, fence text NOT NULL,
  task text COLLATE "C" NOT NULL, worker text NOT NULL, attempt int NOT NULL, started_at bigint NOT NULL,
  until bigint NOT NULL, canceled boolean NOT NULL DEFAULT false, stream bigint, progress text
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0,
  vacuum_index_cleanup = on, vacuum_truncate = false);
CREATE INDEX leases_arrivals ON leases (task, xid) WHERE xid IS NOT NULL;

-- See routines/bookmarks.sql.
CREATE TYPE front AS (tenant text COLLATE "C", rank int, turn bigint);
CREATE TABLE bookmarks (
  task text COLLATE "C", n bigint, server_start timestamptz, next_xid xid8, open_xids xid8[],
  fronts front[], lease_xids xid8[], running int, mean_run_ms float8, arrivals int, PRIMARY KEY (task, n)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0,
  vacuum_index_cleanup = on, vacuum_truncate = false);

-- See routines/tallies.sql. "live" counts queued and running operations.
CREATE TABLE tallies (
  xid xid8 NOT NULL DEFAULT pg_current_xact_id(), live bigint NOT NULL, ready bigint NOT NULL, failed bigint NOT NULL,
  task text COLLATE "C" NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0,
  vacuum_index_cleanup = on, vacuum_truncate = false);
ALTER TABLE tallies REPLICA IDENTITY FULL;
CREATE INDEX tallies_arrivals ON tallies (xid);
CREATE TABLE folds (n bigint PRIMARY KEY, server_start timestamptz, next_xid xid8, open_xids xid8[]
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0,
  vacuum_index_cleanup = on, vacuum_truncate = false);

CREATE TABLE pauses (task text COLLATE "C" PRIMARY KEY);
-- Status records. "board" is the kind of the record.
CREATE UNLOGGED TABLE notes (
  board text COLLATE "C", name text COLLATE "C", at bigint NOT NULL, until bigint NOT NULL, text text NOT NULL,
  PRIMARY KEY (name, board));
CREATE INDEX notes_posted ON notes (board, at);
CREATE INDEX notes_expiring ON notes (until);

-- See routines/offer.sql.
CREATE TABLE notices (
  task text COLLATE "C", n bigint, offered bigint NOT NULL, taken bigint NOT NULL, PRIMARY KEY (task, n)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0,
  vacuum_index_cleanup = on, vacuum_truncate = false);

-- One row for each claim of a task with a rate limit. "total" counts its starts so far, these included.
CREATE TABLE starts (task text COLLATE "C", at bigint, total bigint, count int NOT NULL, PRIMARY KEY (task, at, total));

-- Attempts that did not succeed. A successful attempt is read from its operation.
CREATE TABLE attempts (
  seq bigint, attempt int, worker text NOT NULL, started_at bigint NOT NULL, finished_at bigint NOT NULL,
  error text NOT NULL, PRIMARY KEY (seq, attempt));

CREATE TABLE keys (
  tenant text COLLATE "C", task text COLLATE "C", key text COLLATE "C", seq bigint, fingerprint text, forget_at bigint,
  PRIMARY KEY (tenant, task, key));
CREATE INDEX keys_seq ON keys (seq) WHERE seq IS NOT NULL;
CREATE INDEX keys_forget ON keys (forget_at) WHERE forget_at IS NOT NULL;

CREATE TABLE senders (
  sender bigint PRIMARY KEY DEFAULT nextval('counter'), tenant text COLLATE "C" NOT NULL, name text COLLATE "C" NOT NULL,
  through bigint NOT NULL DEFAULT 0, missing int8multirange NOT NULL DEFAULT '{}', UNIQUE (tenant, name)
) WITH (fillfactor = 70);
CREATE TABLE numbers (
  sender bigint, number bigint, seq bigint, fingerprint text, held_until bigint, PRIMARY KEY (sender, number));
CREATE INDEX numbers_seq ON numbers (seq) WHERE seq IS NOT NULL;
CREATE INDEX numbers_held ON numbers (held_until) WHERE held_until IS NOT NULL;
CREATE INDEX numbers_holders ON numbers (sender, held_until) WHERE coalesce(held_until, 0) <> 0;

-- "head" is the first open position, or the next to be given. "stopping" counts canceled handlers that still run.
CREATE TABLE streams (
  stream bigint PRIMARY KEY DEFAULT nextval('counter'), tenant text COLLATE "C" NOT NULL, name text COLLATE "C" NOT NULL,
  last bigint NOT NULL DEFAULT 0, head bigint NOT NULL DEFAULT 1, stopping int NOT NULL DEFAULT 0, UNIQUE (tenant, name)
) WITH (fillfactor = 70);
-- "status" and "error" are set only once the operation has been reopened, and keep its outcome at this position.
CREATE TABLE entries (
  stream bigint, position bigint, seq bigint NOT NULL, open boolean NOT NULL DEFAULT true, status text, error text,
  PRIMARY KEY (stream, position));
CREATE INDEX entries_seq ON entries (seq);

-- The routines' arguments. "n" is the place in the batch, from 1. "repeats" means an earlier item has the key or id.
CREATE TYPE submission AS (
  n int, id text COLLATE "C", tenant text COLLATE "C", task text COLLATE "C", input text, priority int, delay bigint,
  policy text, keep_for bigint, keep_failed_for bigint, start_within bigint,
  if_exists text, key text COLLATE "C", fingerprint text, sender text COLLATE "C", number bigint, gap_timeout bigint,
  stream text COLLATE "C", serial boolean, block boolean, max_queued bigint, repeats boolean,
  follow_ups follow_up[]);
CREATE TYPE renewal AS (n int, seq bigint, id text, fence text, lease_ms bigint, progress text);
CREATE TYPE settlement AS (
  n int, seq bigint, id text, fence text, if_lapsed boolean,
  status text, result text, files text, code text, error text, delay bigint, charged boolean, alone boolean);
-- The last four are set if an attempt ends with the operation.
CREATE TYPE ending AS (
  seq bigint, status text, result text, files text, code text, error text,
  fence text, worker text, attempt int, started_at bigint);

-- Submissions that wait for their caller's COMMIT. No row is ever committed. See routines/staging.sql.
CREATE UNLOGGED TABLE staged (
  n bigint PRIMARY KEY DEFAULT nextval('counter'), xid xid8 NOT NULL DEFAULT pg_current_xact_id(),
  names text[] NOT NULL, submission submission NOT NULL, answer json NOT NULL, clock bigint);
CREATE INDEX staged_xid ON staged (xid);
CREATE INDEX staged_key ON staged ((names[1])) WHERE names[1] IS NOT NULL;
CREATE INDEX staged_number ON staged ((names[2])) WHERE names[2] IS NOT NULL;
CREATE INDEX staged_id ON staged ((names[3])) WHERE names[3] IS NOT NULL;
