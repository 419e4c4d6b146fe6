/** What a primary shows of its standbys, in one query that any user may run. */
import type pg from 'pg';

export interface Replication {
  /** Postgres itself makes each commit wait for a standby. */
  synchronous: boolean;
  readOnly: boolean;
  /** Changes with a promotion. Null on a standby, and on a primary that is not known to have had one. */
  timeline: string | null;
  /** How far the primary has flushed its WAL. Every commit that can be read lies before this. */
  flushed: number;
  standbys: Standby[];
  /** Some process has seen an asynchronous standby on this timeline. */
  recorded: boolean;
}

export interface Standby {
  name: string;
  /** How far it has flushed the WAL. Null if this user may not see that. */
  flushed: number | null;
}

/**
 * The kind of the status record that tells a new process of a standby that is away. It never expires. Its name is the
 * timeline, and its text is the oid of its table, so that it does not count on a server that was restored from a dump.
 */
const KIND = 'standby';

/**
 * A logical WAL sender has a database. Of the physical ones, only a standby replays, and one that is still catching up
 * does not count. A user without pg_read_all_stats sees none of that, so the backup tools are told by their names, and
 * only a replication slot shows a position. These functions are behind pg_stat_replication and pg_replication_slots, and
 * are quicker to plan.
 */
const STANDBYS = `SELECT a.application_name AS name,
    CASE WHEN r.state IS NOT NULL OR s.active THEN coalesce(r.flush_lsn, s.restart_lsn, '0/0') - '0/0' END AS flushed
  FROM pg_stat_get_wal_senders() r CROSS JOIN pg_stat_get_activity(r.pid) a
    LEFT JOIN pg_get_replication_slots() s ON s.active_pid = r.pid
  WHERE a.datid IS NULL AND CASE WHEN r.state IS NOT NULL THEN r.state IN ('streaming', 'stopping') AND r.replay_lsn IS NOT NULL
    ELSE a.application_name !~ '^(pg_basebackup|pg_receivewal|barman_)' AND coalesce(s.slot_name, '') !~ '^pg_basebackup_'
      AND r.pid NOT IN (SELECT pid FROM pg_stat_get_progress_info('BASEBACKUP')) END`;

/**
 * The routines raise a `synchronous_commit` of `off` to `on`, so only `local` skips the standbys. The WAL's functions
 * are called only where there have been standbys, since some hosted servers lack them. The answer is fetched as text,
 * since a program can change how `pg` parses types.
 */
const replicationIn = (schema: string): string => `WITH standbys AS (${STANDBYS}),
  records AS (SELECT name FROM ${schema}.notes WHERE board = '${KIND}' AND text = tableoid::text),
  wal AS MATERIALIZED (SELECT CASE WHEN NOT pg_is_in_recovery()
    AND ($1 OR EXISTS (SELECT FROM standbys) OR EXISTS (SELECT FROM records)) THEN pg_current_wal_flush_lsn() END AS lsn)
  SELECT json_build_object(
    'synchronous', current_setting('synchronous_standby_names') <> '' AND current_setting('synchronous_commit') <> 'local',
    'readOnly', current_setting('transaction_read_only')::bool, 'timeline', timeline, 'flushed', coalesce(lsn - '0/0', 0),
    'standbys', ARRAY(SELECT s FROM standbys s WHERE lsn IS NOT NULL),
    'recorded', EXISTS (SELECT FROM records WHERE name = timeline)
  )::text AS json FROM wal, left(pg_walfile_name(lsn), 8) timeline`;

export async function readReplication(
  client: pg.ClientBase,
  schema: string,
  hadStandby: boolean,
): Promise<Replication> {
  return JSON.parse((await client.query(replicationIn(schema), [hadStandby])).rows[0].json);
}

export async function recordStandby(client: pg.ClientBase, schema: string, timeline: string): Promise<void> {
  await client.query(
    `INSERT INTO ${schema}.notes SELECT '${KIND}', $1, at, ${Number.MAX_SAFE_INTEGER}, $2::regclass::oid::text
     FROM ${schema}.clock(NULL) at ON CONFLICT (name, board) DO UPDATE SET text = excluded.text`,
    [timeline, `${schema}.notes`],
  );
}

/** Its commit does not wait for a synchronous standby, which may be frozen. */
export async function forgetStandby(client: pg.ClientBase, schema: string): Promise<void> {
  await client.query(`SET LOCAL synchronous_commit = local; DELETE FROM ${schema}.notes WHERE board = '${KIND}'`);
}
