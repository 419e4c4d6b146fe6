/**
 * Warns of the settings with which Postgres can lose a commit. It refuses none, since someone has chosen each of them for
 * the whole database. A reload can change them, so it checks at intervals.
 */
import { Durability, type DurabilityReport, type Remark } from '../durability.js';
import type { Connections } from './connections.js';

const CHECK_MS = 10_000;

/**
 * Any user may read all of this. A logical subscription's WAL sender has a database, and a standby's has none. The
 * routines raise a `synchronous_commit` of `off` to `on`, so only `local` skips the standbys. It is fetched as text,
 * since a program can change how `pg` parses types.
 */
const SETTINGS = `SELECT json_build_object(
  'fsync', current_setting('fsync')::bool,
  'fullPageWrites', current_setting('full_page_writes')::bool,
  'synchronous', current_setting('synchronous_standby_names') <> '' AND current_setting('synchronous_commit') <> 'local',
  'standbys', (SELECT count(*) FROM pg_stat_replication r JOIN pg_stat_activity a USING (pid)
    WHERE a.datid IS NULL AND r.application_name NOT IN ('pg_basebackup', 'pg_receivewal'))
)::text AS json`;

interface Settings {
  fsync: boolean;
  fullPageWrites: boolean;
  /** Each commit waits for a standby. */
  synchronous: boolean;
  standbys: number;
}

/** Resolves after the first check. */
export async function watchDurability(connections: Connections): Promise<{ durability: Durability; stop(): void }> {
  const durability = new Durability();
  const check = (): Promise<void> =>
    connections
      .use((client) => client.query(SETTINGS))
      .then(({ rows }) => durability.update(toReport(JSON.parse(rows[0].json))))
      // The sweeper reports an outage.
      .catch(() => undefined);
  await check();
  const timer = setInterval(check, CHECK_MS).unref();
  return { durability, stop: () => clearInterval(timer) };
}

function toReport({ fsync, fullPageWrites, synchronous, standbys }: Settings): DurabilityReport {
  const warnings = [
    !fsync &&
      'Postgres has fsync = off, so a power cut could lose accepted work. ' +
        'Set it to on, unless this database is for tests.',
    // This is safe on some storage, and SQL cannot tell which storage the server has.
    fsync &&
      !fullPageWrites &&
      'Postgres has full_page_writes = off, so a power cut could corrupt it, unless its storage never tears a page. ' +
        'If in doubt, set it to on.',
    standbys > 0 &&
      !synchronous &&
      'Postgres has a standby that commits do not wait for, so a failover could lose accepted work. ' +
        'Name it in synchronous_standby_names, and set synchronous_commit = on.',
  ];
  return {
    replicas: synchronous ? standbys : 0,
    unsynced: !fsync,
    remarks: warnings.filter((text) => text !== false).map((text): Remark => ({ level: 'warn', text })),
  };
}
