import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from './random.js';
import { LEASE_MS } from './settings.js';

/**
 * Resolves when the site is whole again. `false` means that it affected nothing, and must be injected again. Recovery is
 * timed from then, or from an earlier call of `struck`: a kill calls it at once, so that the restart counts as recovery.
 */
export type Inject = (random: Random, struck: () => void) => Promise<unknown>;

/** The weight says how often it is chosen. Faults that stop all work for seconds have low weights. */
export type FaultKind = [name: string, weight: number, inject: Inject];

export const pastLease = (random: Random): number => random.between(1.2 * LEASE_MS, 2 * LEASE_MS);
export const briefly = (random: Random): number => random.between(100, 1000);

/** A fault that does all its harm as it begins, such as a kill. */
export const atOnce =
  (harm: (random: Random) => Promise<unknown>): Inject =>
  (random, struck) => {
    struck();
    return harm(random);
  };

export interface Server {
  restart(): Promise<void>;
  freeze(): void;
  thaw(): void;
}

export function serverFaults(role: string, server: Server, killWeight: number): FaultKind[] {
  const freeze = async (random: Random): Promise<void> => {
    server.freeze();
    await sleep(random.between(LEASE_MS, 3 * LEASE_MS));
    server.thaw();
  };
  return [
    [`${role} killed`, killWeight, atOnce(() => server.restart())],
    [`${role} paused`, 1, freeze],
  ];
}
