/** Spreads the faults over the run, by operations accepted and not by time, so that any machine gets the same mix. */
import { setTimeout as sleep } from 'node:timers/promises';
import { now, type Recorder } from '../history.js';
import { Random } from '../random.js';
import type { Fault } from './faults.js';

export interface Schedule {
  faults: Fault[];
  count: number;
  seed: number;
  /** The share of the operations that has been accepted. */
  progress(): number;
  record: Recorder;
  signal: AbortSignal;
}

/** Resolves once `count` faults have been done, and all are over. */
export async function injectAll({ faults, count, seed, progress, record, signal }: Schedule): Promise<void> {
  const pending = planFaults(faults, count, new Random(seed, 'faults'));
  const active = new Map<string, Promise<void>>();
  let failure: unknown;
  let begun = 0;

  async function inject(planned: PlannedFault): Promise<void> {
    const { name, target } = planned.fault;
    const from = now();
    if ((await planned.fault.inject(planned.random)) !== false) return record({ type: 'fault', name, target, from });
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
  // A fault that is under way may yet start a server, which the clean-up has to stop.
  await Promise.all(active.values());
  if (failure !== undefined) throw failure;
}

interface PlannedFault {
  fault: Fault;
  random: Random;
}

/** Every kind comes once, as far as `count` allows. The rest go by weight. */
function planFaults(faults: Fault[], count: number, random: Random): PlannedFault[] {
  const eachKind = [...new Map(random.shuffled(faults).map((fault) => [fault.name, fault])).values()].slice(0, count);
  const rest = Array.from({ length: count - eachKind.length }, () => random.weighted(faults));
  return random
    .shuffled([...eachKind, ...rest])
    .map((fault) => ({ fault, random: new Random(random.between(0, 2 ** 32), fault.name) }));
}
