/** Checks what handlers were given by their steps, sleeps, signals and races. */
import { isDeepStrictEqual } from 'node:util';
import type { Event } from '../history.js';
import { type Evidence, groupBy, type Rule, violation } from './evidence.js';

/** The store's clock is read in whole milliseconds, and may be slewed. */
export const CLOCK_SLACK_MS = 10;

const nameOf = ({ id, name }: { id: string; name: string }): string => `${id}/${name}`;
const givenAs = (evidence: Evidence, kind: Event<'given'>['kind']) =>
  evidence.all('given').filter((each) => each.kind === kind);

/** For each step, as `{operation}/{step}`: the attempt whose value the handler was given. */
export function storedSteps(evidence: Evidence): Map<string, number> {
  return new Map(givenAs(evidence, 'step').map((given) => [nameOf(given), given.value as number]));
}

export const replaysAgree: Rule = function* (evidence) {
  for (const [first, ...later] of groupBy(evidence.all('given'), nameOf).values()) {
    const other = later.find(({ value }) => !isDeepStrictEqual(value, first.value));
    if (other) yield violation('duplicated', first.id, `was given two outcomes for the ${first.kind} "${first.name}"`);
  }
};

/** A run in a later attempt means that the step ran though it was stored, or that a superseded attempt stored it. */
export const storedStepRunsOnce: Rule = function* (evidence) {
  const runs = groupBy(evidence.all('step'), nameOf);
  for (const given of givenAs(evidence, 'step')) {
    const own = runs.get(nameOf(given)) ?? [];
    // A transaction's value is stored before its step's, so a later try can return it, until the step's value is given.
    const last = Math.max(...own.filter((run) => !run.transacts || run.at > given.at).map(({ attempt }) => attempt));
    const storedBy = own[0]?.transacts ? given.attempt : (given.value as number);
    if (!own.some(({ attempt }) => attempt === given.value))
      yield violation('invented', given.id, `was given a value that "${given.name}" never returned`);
    else if (last > storedBy)
      yield violation(
        'duplicated',
        given.id,
        `ran "${given.name}" in attempt ${last}, and has its value from attempt ${given.value}`,
      );
  }
};

export const stepCommitsOnce: Rule = function* (evidence) {
  const rows = groupBy(evidence.all('row'), ({ id }) => id);
  const transacting = new Set(evidence.all('step').flatMap((run) => (run.transacts ? nameOf(run) : [])));
  const stored = storedSteps(evidence);
  for (const name of transacting) {
    const [id, committed] = [name.split('/')[0] as string, rows.get(name) ?? []];
    if (committed.length > 1)
      yield violation('duplicated', id, `committed a step's transaction ${committed.length} times`);
    else if (stored.has(name) && committed[0]?.attempt !== stored.get(name))
      yield violation('lost', id, 'has a step without its transaction');
  }
};

/** Reports a wait of `ms` that ended sooner than that after its operation's first start. */
function* ifEarly(evidence: Evidence, { id, at, kind }: Event<'given'>, ms: number): ReturnType<Rule> {
  const from = evidence.operations.get(id)?.starts[0]?.at ?? at;
  if (at - from < ms - CLOCK_SLACK_MS && !evidence.hasLeap(from, at))
    yield violation('out of order', id, `woke within ${Math.round(at - from)} ms from a ${kind} wait of ${ms}`);
}

export const sleepsLast: Rule = function* (evidence) {
  for (const given of givenAs(evidence, 'sleep')) yield* ifEarly(evidence, given, given.value as number);
};

export const timeoutsLast: Rule = function* (evidence) {
  for (const given of evidence.all('given')) {
    if (given.kind === 'signal' && given.value === null)
      yield* ifEarly(evidence, given, given.timeoutMs ?? Number.POSITIVE_INFINITY);
  }
};

/** A sender repeats its signal until it is answered, so it knows whether its value won. */
export const signalsHaveOneWinner: Rule = function* (evidence) {
  const signals = groupBy(evidence.all('signal'), ({ id }) => id);
  const taken = (id: string): string[] =>
    signals.get(id)?.flatMap(({ status, value }) => (status === 200 ? value : [])) ?? [];
  for (const id of signals.keys())
    if (new Set(taken(id)).size > 1) yield violation('duplicated', id, 'took two values of one signal');
  for (const { id, value } of givenAs(evidence, 'signal')) {
    const [winner = null] = taken(id);
    if (value === null && winner !== null) yield violation('lost', id, 'took a signal, and its wait timed out');
    else if (value !== null && !taken(id).includes(value as string))
      yield violation('invented', id, 'was given a signal that it did not take');
  }
};

export const readersFinish: Rule = function* (evidence) {
  for (const { id, done } of evidence.all('read'))
    if (!done) yield violation('lost', id, 'has a reader who never got to its end');
};

/** A succeeded operation's result lists what one clean run emits. */
export const readersEndClean: Rule = function* (evidence) {
  for (const { id, values, done } of evidence.all('read')) {
    if (!done) continue;
    const clean = evidence.operations.get(id)?.kept?.result?.output;
    if (!clean || isDeepStrictEqual(values, clean)) continue;
    const kind = values.length < clean.length ? 'lost' : values.length > clean.length ? 'duplicated' : 'out of order';
    yield violation(kind, id, `left a reader with [${values}], and a clean run gives [${clean}]`);
  }
};
