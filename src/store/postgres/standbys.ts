/**
 * Holds back each answer until the standbys have the WAL behind it, where Postgres does not do that itself.
 *
 * It waits for all the WAL that the primary has flushed, not for one commit. So it also covers a read, and a repeat that
 * finds what an earlier, unconfirmed write left. It waits for every standby that streams, since a failover may promote any.
 *
 * When the last standby leaves, answers stop. The primary cannot tell a standby that has died from one that is across a
 * partition, and has been promoted there. A newly promoted primary needs no standby until it has had one of its own.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import { PATIENCE_MS } from '../store.js';
import type { Address } from './address.js';
import type { Connections } from './connections.js';
import { sqlState, unavailable } from './failures.js';
import { forgetStandby, type Replication, readReplication, recordStandby } from './replication.js';

/** While there is nothing to wait for, the server is asked again only after this long. */
const FRESH_MS = 2000;
/** A standby that leaves is still waited for this long, since it may have left because it was promoted. */
const DEPARTURE_MS = 3000;
const SLOWEST_POLL_MS = 50;
/** The shares of a call's patience by which it gives up on the standbys, before its work and after it. */
const CATCH_UP_SHARE = 0.25;
const CONFIRM_SHARE = 0.9;
/** A view or function that is forbidden, missing or not supported. */
const CANNOT_ASK = /^(42501|42883|0A000)$/;

export interface Sighting extends Replication {
  /** How many standbys must have a write. */
  needed: number;
  /** The server does not let this user ask. */
  unknown?: true;
}

const NOTHING: Sighting = {
  synchronous: false,
  readOnly: false,
  timeline: null,
  flushed: 0,
  standbys: [],
  recorded: false,
  needed: 0,
};

export class Standbys {
  #latest: Sighting | undefined;
  #staleAt = 0;
  /** The latest timeline that had an asynchronous standby. */
  #streamedOn: string | undefined;
  /** The most standbys that have streamed lately. */
  #most = { count: 0, until: 0 };
  /** The state after the latest work that the standbys missed. It is cleared once they have that work. */
  #missed: Sighting | undefined;
  /** The look that calls share: the one under way, and the one after it. */
  #looking: Promise<unknown> = Promise.resolve();
  #nextLook: Promise<Sighting> | undefined;

  constructor(
    private readonly connections: Connections,
    private readonly address: Address,
    private readonly schema: string,
    private readonly onLook?: (seen: Sighting) => void,
  ) {}

  /** Like `pool.use`, but waits for the standbys, and holds no connection meanwhile. */
  async use<Value>(
    pool: Connections,
    work: (client: pg.PoolClient, seen: Sighting) => Promise<Value>,
    patienceMs: number = PATIENCE_MS,
  ): Promise<Value> {
    const giveUpAt = performance.now() + patienceMs;
    const catchingUp = this.catchUp(patienceMs);
    if (catchingUp) await catchingUp;
    const { seen, value } = await pool.use(async (client) => {
      const seen = this.recent() ?? (await this.look(client));
      return { seen, value: await work(client, seen) };
    }, giveUpAt - performance.now());
    if (waits(seen)) await this.confirm(seen, giveUpAt - performance.now());
    return value;
  }

  recent(): Sighting | undefined {
    return performance.now() < this.#staleAt ? this.#latest : undefined;
  }

  /**
   * A write that the standbys miss still stands on the primary. So no more are made until they have caught up.
   * Otherwise each claim would start leases that no worker hears of, and use up their operations' retries.
   */
  catchUp(patienceMs: number): Promise<void> | undefined {
    const missed = this.#missed;
    // A write has to reach a read-only server, since its refusal is what makes the process look for the new primary.
    const isReady = (seen: Sighting): boolean =>
      !waits(seen) ||
      seen.readOnly ||
      haveFlushed(seen, missed?.timeline === seen.timeline ? missed.flushed : 0) >= seen.needed;
    if (!missed && (!this.#latest || isReady(this.#latest))) return undefined;
    return this.#poll(isReady, CATCH_UP_SHARE * patienceMs, patienceMs).then(() => {
      if (this.#missed === missed) this.#missed = undefined;
    });
  }

  /** Resolves once the standbys have all that is committed now. `before` is what was seen before the work. */
  async confirm(before: Sighting, patienceMs: number): Promise<void> {
    if (!waits(before)) return;
    let written: Sighting | undefined;
    const isConfirmed = (seen: Sighting): boolean => {
      if (seen.timeline !== before.timeline) throw unavailable(this.address, new Error('it has just failed over'));
      written ??= seen;
      return haveFlushed(seen, written.flushed) >= seen.needed;
    };
    await this.#poll(isConfirmed, CONFIRM_SHARE * patienceMs, patienceMs).catch((error: unknown) => {
      this.#missed = written ?? before;
      throw error;
    });
  }

  async look(client: pg.ClientBase): Promise<Sighting> {
    const askedAt = performance.now();
    const seen = await readReplication(client, this.schema, this.#streamedOn !== undefined).then(
      (replication) => this.#count(replication),
      (error: unknown): Sighting => {
        if (this.#streamedOn !== undefined || !CANNOT_ASK.test(sqlState(error))) throw error;
        return { ...NOTHING, unknown: true };
      },
    );
    this.#latest = seen;
    this.#staleAt = askedAt + FRESH_MS;
    this.onLook?.(seen);
    await this.#record(client, seen).catch((error: unknown) => {
      // A full disk, or a clash with another process's record, is no reason to fail the call.
      if (!sqlState(error)) throw error;
    });
    return seen;
  }

  async #record(client: pg.ClientBase, seen: Sighting): Promise<void> {
    if (seen.readOnly) return;
    if (seen.recorded && seen.synchronous) await forgetStandby(client, this.schema);
    if (!seen.recorded && waits(seen) && haveFlushed(seen, 0) > 0)
      await recordStandby(client, this.schema, seen.timeline as string);
  }

  #count(replication: Replication): Sighting {
    const { timeline, synchronous, recorded } = replication;
    const { wait } = this.address;
    if (timeline === null || wait === '0') return { ...replication, needed: 0 };
    const [count, now] = [haveFlushed(replication, 0), performance.now()];
    const isNew = timeline !== this.#streamedOn;
    if (isNew || count >= this.#most.count || now >= this.#most.until)
      this.#most = { count, until: now + DEPARTURE_MS };
    // Whoever turns synchronous replication off when its standby dies, as Patroni does, means writes to go on.
    if (synchronous) this.#streamedOn = undefined;
    else if (count > 0) this.#streamedOn = timeline;
    const keepsOne = wait !== 'connected' && (recorded || timeline === this.#streamedOn);
    return { ...replication, needed: Math.max(this.#most.count, Number(keepsOne)) };
  }

  /** It polls for `waitMs`. Only a server that does not answer makes it last until `patienceMs`. */
  async #poll(isDone: (seen: Sighting) => boolean, waitMs: number, patienceMs: number): Promise<void> {
    const since = performance.now();
    const spent = (): number => performance.now() - since;
    for (let pauseMs = 1; ; pauseMs = Math.min(1.5 * pauseMs, SLOWEST_POLL_MS)) {
      const seen = await this.connections.within(this.#sharedLook(), patienceMs - spent());
      if (isDone(seen)) return;
      if (spent() + pauseMs >= waitMs) throw unavailable(this.address, new Error(describeLack(seen)));
      await sleep(pauseMs);
    }
  }

  /** A look that begins after this call. One under way may have missed the caller's commit. */
  #sharedLook(): Promise<Sighting> {
    this.#nextLook ??= this.#looking.then(() => {
      const look = this.connections.use((client) => this.look(client));
      this.#looking = look.catch(() => undefined);
      this.#nextLook = undefined;
      return look;
    });
    return this.#nextLook;
  }
}

function waits({ synchronous, needed }: Sighting): boolean {
  return needed > 0 && !synchronous;
}

/** How many standbys are known to have the WAL up to `position`. */
export function haveFlushed({ standbys }: Replication, position: number): number {
  return standbys.filter(({ flushed }) => flushed !== null && flushed >= position).length;
}

function describeLack(seen: Sighting): string {
  return haveFlushed(seen, 0) < seen.needed
    ? 'a standby has left; to go on without one, add ?wait=connected to the URL'
    : 'a standby is frozen, cut off or far behind; if it is never promoted, add ?wait=0 to the URL';
}
