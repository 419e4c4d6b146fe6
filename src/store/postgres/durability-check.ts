/**
 * Warns of the settings with which Postgres can lose a commit. It refuses none, since someone has chosen each of them for
 * the whole database. It does refuse submits while there is a standby that it cannot wait for. A reload can change the
 * settings, so it checks at intervals.
 */
import type pg from 'pg';
import { Durability, type DurabilityReport, type Remark } from '../durability.js';
import type { Address } from './address.js';
import type { Connections } from './connections.js';
import { haveFlushed, type Sighting, Standbys } from './standbys.js';

const CHECK_MS = 10_000;
/** Tools that watch a server open replication connections for a moment. To some users, those look like standbys. */
const HIDDEN_GRACE_MS = 1000;

/** It is fetched as text, since a program can change how `pg` parses types. */
const SETTINGS = `SELECT json_build_object(
  'fsync', current_setting('fsync')::bool, 'fullPageWrites', current_setting('full_page_writes')::bool)::text AS json`;

const WAITS =
  'Postgres has an asynchronous standby, so answers wait until it has their data, and stop while it is away. ' +
  'If it is never promoted, add ?wait=0 to --store.';

interface Settings {
  fsync: boolean;
  fullPageWrites: boolean;
}

/** Resolves after the first check. */
export async function watchDurability(
  connections: Connections,
  address: Address,
  schema: string,
): Promise<{ durability: Durability; standbys: Standbys; stop(): void }> {
  const durability = new Durability();
  let settings: Settings = { fsync: true, fullPageWrites: true };
  // A standby that is there at the start gets no grace.
  let refuseFrom: number | undefined = 0;
  const standbys = new Standbys(connections, address, schema, (seen) => {
    const hidden = address.wait !== '0' && !seen.synchronous && seen.standbys.find(({ flushed }) => flushed === null);
    refuseFrom = hidden ? (refuseFrom ?? performance.now() + HIDDEN_GRACE_MS) : undefined;
    const refuses = hidden && performance.now() >= (refuseFrom as number);
    durability.update({ ...toReport(settings, seen), ...(refuses && { refusal: cannotSee(hidden.name) }) });
  });
  async function read(client: pg.ClientBase): Promise<void> {
    settings = JSON.parse((await client.query(SETTINGS)).rows[0].json);
    await standbys.look(client);
  }
  // The sweeper reports an outage.
  const check = (): Promise<void> => connections.use(read).catch(() => undefined);
  await check();
  const timer = setInterval(check, CHECK_MS).unref();
  return { durability, standbys, stop: () => clearInterval(timer) };
}

function cannotSee(name: string): string {
  return (
    `Postgres has an asynchronous standby ("${name}") whose progress this user cannot see, so a failover could lose accepted work. ` +
    'Grant the user pg_read_all_stats, or give the standby a replication slot. If it is never promoted, add ?wait=0 to --store.'
  );
}

function toReport({ fsync, fullPageWrites }: Settings, seen: Sighting): DurabilityReport {
  const warnings = [
    !fsync &&
      'Postgres has fsync = off, so a power cut could lose accepted work. ' +
        'Set it to on, unless this database is for tests.',
    // This is safe on some storage, and SQL cannot tell which storage the server has.
    fsync &&
      !fullPageWrites &&
      'Postgres has full_page_writes = off, so a power cut could corrupt it, unless its storage never tears a page. ' +
        'If in doubt, set it to on.',
    seen.unknown === true &&
      'Postgres does not let this user see its standbys, so writes wait for no standby. ' +
        'If it has an asynchronous one, a failover could lose accepted work.',
  ];
  const remarks = warnings.filter((text) => text !== false).map((text): Remark => ({ level: 'warn', text }));
  if (!seen.synchronous && seen.needed > 0) remarks.push({ level: 'info', text: WAITS });
  const replicas = seen.synchronous ? seen.standbys.length : Math.min(seen.needed, haveFlushed(seen, 0));
  return { replicas, unsynced: !fsync, remarks };
}
