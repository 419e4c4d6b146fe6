/** Checks the settings with which Postgres can lose a commit. A reload can change them, so it checks again and again. */
import { SetupError } from '../../protocol/errors.js';
import { Durability, type DurabilityReport, type Remark } from '../durability.js';
import { type Address, cannotConnect } from './address.js';
import type { Connections } from './connections.js';

const CHECK_MS = 2000;

/**
 * Any user may read all of this. The sender of a logical subscription has a database, and a standby's has none. The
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

const UNSYNCED =
  'has fsync = off, so a power cut could lose accepted work. ' +
  'Set fsync = on, or add ?volatile=true to the URL to accept the loss.';

export class DurabilityCheck {
  readonly durability: Durability = new Durability();
  /** The user accepts that a power cut loses work. */
  readonly #volatile: boolean;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly address: Address,
    url: string,
  ) {
    const volatile = new URLSearchParams(/\?(.*)/s.exec(url)?.[1]).get('volatile') ?? 'false';
    if (!/^(true|false)$/.test(volatile)) throw new SetupError("The Postgres URL's volatile must be true or false.");
    this.#volatile = volatile === 'true';
  }

  /** Refuses the start, unless the server is fit for use. */
  async start(connections: Connections): Promise<void> {
    await this.#check(connections).catch((error: unknown) => Promise.reject(cannotConnect(this.address, error)));
    if (this.durability.report.refusal) throw new SetupError(`Postgres at ${this.address.place} ${UNSYNCED}`);
    // The sweeper reports an outage.
    this.#timer = setInterval(() => this.#check(connections).catch(() => undefined), CHECK_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  async #check(connections: Connections): Promise<void> {
    const { rows } = await connections.use((client) => client.query(SETTINGS));
    this.durability.update(judge(JSON.parse(rows[0].json), this.#volatile));
  }
}

function judge({ fsync, fullPageWrites, synchronous, standbys }: Settings, volatile: boolean): DurabilityReport {
  const warnings = [
    !fsync &&
      synchronous &&
      'Postgres has fsync = off, so after a power cut only its synchronous standby is sure to have every commit.',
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
    refusal: fsync || synchronous || volatile ? undefined : `Postgres ${UNSYNCED}`,
    replicas: synchronous ? standbys : 0,
    unsynced: !fsync,
    remarks: warnings.filter((text) => text !== false).map((text): Remark => ({ level: 'warn', text })),
  };
}
