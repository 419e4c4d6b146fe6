/** A plan is the input that tells `instrumented/plan.mjs` which calls of `ctx` to make. */
import type { Random } from '../random.js';

export interface Part {
  kind: 'step' | 'emit' | 'sleep' | 'signal' | 'all' | 'race' | 'call' | 'map' | 'submit' | 'upload';
  name?: string;
  /** The versions of the code that have this part. Default: all. */
  versions?: number[];
  [detail: string]: unknown;
}

/** Some steps are slow, so that faults find them under way, and some throw once. */
export const step = (random: Random, name: string, more?: object): Part => ({
  kind: 'step',
  name,
  ms: random.chance(0.15) ? random.between(10, 200) : undefined,
  throws: random.chance(0.04) || undefined,
  ...more,
});

export const steps = (random: Random, most: number, more?: object): Part[] =>
  Array.from({ length: random.between(1, most) }, (_, index) => step(random, `s${index}`, more));

export const nap = (ms: number, name = 'nap'): Part => ({ kind: 'sleep', name, ms });

/** Waits for the signal `go`. */
export const signal = (timeoutMs?: number): Part => ({ kind: 'signal', name: 'go', ms: timeoutMs });

export const children = (kind: 'call' | 'map' | 'submit', task: string, inputs: object[], more?: object): Part => ({
  kind,
  name: kind,
  task,
  inputs,
  ...more,
});

/** Children that only a cancel can end. They wait for a signal, run for an hour, or await such children in turn. */
export function endlessChildren(random: Random, depth = 1): Part {
  const part = (): Part => {
    if (depth < 3 && random.chance(0.3)) return endlessChildren(random, depth + 1);
    return random.chance(0.2) ? { kind: 'step', name: 'hour', ms: 3_600_000 } : signal();
  };
  const kind = random.pick(['call', 'map'] as const);
  const inputs = Array.from({ length: kind === 'call' ? 1 : random.between(2, 4) }, () => ({ plan: [part()] }));
  return children(kind, 'endless', inputs, { endless: true, concurrency: random.pick([2, undefined]) });
}

/** Emits inside and outside steps, around throws and, if `waits`, a sleep. */
export function outputPlan(random: Random, waits: boolean): Part[] {
  const emitting = () => ({ emits: random.between(1, 8), ms: random.between(0, 150), throws: random.chance(0.15) });
  const parts: Part[] = [
    { kind: 'emit', name: 'before', ...emitting(), varies: random.chance(0.3) },
    step(random, 'first', emitting()),
    ...(waits ? [nap(random.between(1, 100))] : []),
    step(random, 'second', emitting()),
    { kind: 'emit', name: 'after', ...emitting(), varies: true },
  ];
  return parts.filter(() => random.chance(0.7));
}
