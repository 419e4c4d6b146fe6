/** Deals the faults out over the run. It keeps pace with the operations and not the time, so any machine gets the same mix. */
import { setTimeout as sleep } from 'node:timers/promises';
import { now, type Recorder } from '../history.js';
import { Random } from '../random.js';
import type { Fault } from './faults.js';

export interface Campaign {
  faults: Fault[];
  count: number;
  seed: number;
  /** The share of the operations that has been accepted. */
  progress(): number;
  record: Recorder;
  signal: AbortSignal;
}

/** Resolves once `count` faults have been done, and all are over. */
export async function strikeAll({ faults, count, seed, progress, record, signal }: Campaign): Promise<void> {
  const deck = deal(faults, count, new Random(seed, 'faults'));
  const hurting = new Map<string, Promise<void>>();
  let failure: unknown;
  let begun = 0;

  async function strike(card: Card): Promise<void> {
    const { name, target } = card.fault;
    const from = now();
    if ((await card.fault.strike(card.random)) !== false) return record({ type: 'fault', name, target, from });
    begun--;
    deck.push(card);
  }

  while (deck.length + hurting.size > 0 && failure === undefined && !signal.aborted) {
    const due = progress() >= (begun + 0.5) / count;
    const at = due ? deck.findIndex(({ fault }) => !hurting.has(fault.target)) : -1;
    for (const card of at < 0 ? [] : deck.splice(at, 1)) {
      const { target } = card.fault;
      const over = strike(card).catch((error: unknown) => {
        failure ??= error;
      });
      begun++;
      hurting.set(
        target,
        over.then(() => void hurting.delete(target)),
      );
    }
    await sleep(20);
  }
  // A fault that is under way may yet start a server, which the clean-up has to know of.
  await Promise.all(hurting.values());
  if (failure !== undefined) throw failure;
}

interface Card {
  fault: Fault;
  random: Random;
}

/** Every kind comes once, as far as `count` allows. The rest go by weight. */
function deal(faults: Fault[], count: number, random: Random): Card[] {
  const eachKind = [...new Map(random.shuffled(faults).map((fault) => [fault.name, fault])).values()].slice(0, count);
  const rest = Array.from({ length: count - eachKind.length }, () => random.weighted(faults));
  return random
    .shuffled([...eachKind, ...rest])
    .map((fault) => ({ fault, random: new Random(random.between(0, 2 ** 32), fault.name) }));
}
