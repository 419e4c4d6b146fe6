/** Paces the faults by accepted operations, not by time, so that fast and slow machines get the same mix. */
import { setTimeout as sleep } from 'node:timers/promises';
import { now, type Recorder } from '../history.js';
import { Random } from '../random.js';
import type { Fault } from './faults.js';
import type { Probes } from './probes.js';

/** A schedule that has fallen behind still leaves this long between the starts of faults. */
const LEAST_GAP_MS = 200;

export interface Schedule {
  faults: Fault[];
  count: number;
  seed: number;
  /** The fraction of the planned operations that has been accepted. */
  progress(): number;
  record: Recorder;
  probes: Probes;
  signal: AbortSignal;
}

/** Resolves when `count` faults have been injected and have ended. */
export async function injectAll({ faults, count, seed, progress, record, probes, signal }: Schedule): Promise<void> {
  const pending = planFaults(faults, count, new Random(seed, 'faults'));
  const active = new Map<string, Promise<void>>();
  let failure: unknown;
  let begun = 0;

  async function inject(planned: PlannedFault, alone?: Probes): Promise<void> {
    const { fault, random } = planned;
    const interrupted = await alone?.begin();
    const from = now();
    let recovering: Promise<number | undefined> | undefined;
    const struck = (): void => {
      recovering ??= timeRecovery(alone, interrupted);
      recovering.catch(() => undefined);
    };
    const affected = await fault.inject(random, struck);
    struck();
    const recoveryMs = await recovering;
    if (affected !== false) return record({ type: 'fault', name: fault.name, target: fault.target, from, recoveryMs });
    begun--;
    pending.push(planned);
  }

  while (pending.length + active.size > 0 && failure === undefined && !signal.aborted) {
    const due = progress() >= (begun + 0.5) / count;
    const at = due ? pending.findIndex(({ fault }) => !active.has(fault.target)) : -1;
    for (const planned of at < 0 ? [] : pending.splice(at, 1)) {
      const { target } = planned.fault;
      const alone = planned.isAlone ? probes : undefined;
      const others = [...active.values()];
      const injecting = alone
        ? Promise.all(others)
            .then(() => alone.run())
            .then(() => inject(planned, alone))
        : inject(planned);
      const over = injecting.catch((error: unknown) => {
        failure ??= error;
      });
      begun++;
      active.set(
        target,
        over.then(() => void active.delete(target)),
      );
      await (alone ? over : sleep(LEAST_GAP_MS));
    }
    await sleep(20);
  }
  // Wait for active faults even after a failure: one may still start a server, which the clean-up must then stop.
  await Promise.all(active.values());
  if (failure !== undefined) throw failure;
}

async function timeRecovery(probes?: Probes, interrupted?: () => Promise<unknown>): Promise<number | undefined> {
  if (!probes) return undefined;
  const from = now();
  // Let a kill that follows `struck` land first.
  await sleep(1);
  await Promise.all([interrupted?.(), probes.run()]);
  return Math.round(now() - from);
}

interface PlannedFault {
  fault: Fault;
  random: Random;
  isAlone: boolean;
}

/** Plans one fault of each kind, if `count` allows, and chooses the rest at random by weight. */
function planFaults(faults: Fault[], count: number, random: Random): PlannedFault[] {
  const eachKind = [...new Map(random.shuffled(faults).map((fault) => [fault.name, fault])).values()].slice(0, count);
  const rest = Array.from({ length: count - eachKind.length }, () => random.weighted(faults));
  const planned: Record<string, number> = {};
  return random.shuffled([...eachKind, ...rest]).map((fault) => {
    const earlier = planned[fault.name] ?? 0;
    planned[fault.name] = earlier + 1;
    const isAlone = runsAlone(fault, earlier, count, eachKind.length);
    return { fault, random: new Random(random.between(0, 2 ** 32), fault.name), isAlone };
  });
}

/**
 * Faults overlap, so recovery is timed only for a sample of each kind, which runs alone. That is slow, so a run of under
 * 1,000 faults samples only those of its servers, unless it has few kinds.
 */
function runsAlone({ target }: Fault, earlier: number, count: number, kinds: number): boolean {
  if (count >= 1000) return earlier % 16 === 0;
  return (kinds <= 3 || /^(store|broker|broker link|files)$/.test(target)) && earlier % 4 === 0;
}
