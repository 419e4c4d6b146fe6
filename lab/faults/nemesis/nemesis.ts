/** Paces the faults by accepted operations, not by time, so that fast and slow machines get the same mix. */
import { setTimeout as sleep } from 'node:timers/promises';
import { now, type Recorder } from '../history.js';
import { Random } from '../random.js';
import type { Fault } from './faults.js';

export interface Schedule {
  faults: Fault[];
  count: number;
  seed: number;
  /** The fraction of the planned operations that has been accepted. */
  progress(): number;
  record: Recorder;
  signal: AbortSignal;
}

/** Resolves when `count` faults have been injected and have ended. */
export async function injectAll({ faults, count, seed, progress, record, signal }: Schedule): Promise<void> {
  const pending = planFaults(faults, count, new Random(seed, 'faults'));
  const active = new Map<string, Promise<void>>();
  let failure: unknown;
  let begun = 0;

  async function inject(planned: PlannedFault): Promise<void> {
    const { name, target } = planned.fault;
    const from = now();
    if ((await planned.fault.inject(planned.random, () => {})) !== false)
      return record({ type: 'fault', name, target, from });
    begun--;
    pending.push(planned);
  }

  while (pending.length + active.size > 0 && failure === undefined && !signal.aborted) {
    const due = progress() >= (begun + 0.5) / count;
    const at = due ? pending.findIndex(({ fault }) => !active.has(fault.target)) : -1;
    for (const planned of at < 0 ? [] : pending.splice(at, 1)) {
      const { target } = planned.fault;
      const over = inject(planned).catch((error: unknown) => {
        failure ??= error;
      });
      begun++;
      active.set(
        target,
        over.then(() => void active.delete(target)),
      );
    }
    await sleep(20);
  }
  // Wait for active faults even after a failure: one may still start a server, which the clean-up must then stop.
  await Promise.all(active.values());
  if (failure !== undefined) throw failure;
}

interface PlannedFault {
  fault: Fault;
  random: Random;
}

/** Plans one fault of each kind, if `count` allows, and chooses the rest at random by weight. */
function planFaults(faults: Fault[], count: number, random: Random): PlannedFault[] {
  const eachKind = [...new Map(random.shuffled(faults).map((fault) => [fault.name, fault])).values()].slice(0, count);
  const rest = Array.from({ length: count - eachKind.length }, () => random.weighted(faults));
  return random
    .shuffled([...eachKind, ...rest])
    .map((fault) => ({ fault, random: new Random(random.between(0, 2 ** 32), fault.name) }));
}
