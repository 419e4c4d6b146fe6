/** Fills a store by calling it directly, in batches, since submitting over HTTP would take several times as long. */

import { Catalog } from '../../../dist/backend/catalog.js';
import { toSubmission } from '../../../dist/operations/submit/submission.js';
import { toJson } from '../../../dist/protocol/json.js';
import { namedEntry } from '../../../dist/steps/records.js';
import { storeAt } from '../../../dist/store/open.js';

import { handle } from '../workload.mjs';
import * as tasks from './tasks.mjs';

const BATCH = 1000;
const TIMEOUT_MS = 120_000;
const catalog = new Catalog(Object.values(tasks).filter((each) => each.name));

export const openStore = ({ url }) => storeAt(url).open({ namespace: 'raincheck' });

export const claimOf = (name, limit) => ({ worker: 'prefill', leaseMs: TIMEOUT_MS, limit, tasks: [{ name }] });

/**
 * Stores operations at a low priority, so that measured work runs first. With `ended`, it also completes them. `describe`
 * may give each a `tenant`, `tags` and more `input`.
 */
export async function prefill(server, { task, count, ended = false, describe = () => ({}) }) {
  const submissionAt = (n) => {
    const { input, ...options } = describe(n);
    return submissionOf(task, { n, ...input }, { priority: -1, ...options });
  };
  const store = await openStore(server);
  const claim = ended ? claimOf(task, BATCH) : undefined;
  let stored = 0;
  let settle = [];
  try {
    for (let from = 0; from < count || settle.length > 0; from += BATCH) {
      const accept = await Promise.all(batchAt(from, count).map(submissionAt));
      const { accepted, settled, claimed } = await store.write({ accept, settle, claim }, TIMEOUT_MS);
      stored += (ended ? settled.filter((is) => is === 'applied') : accepted.filter(isCreated)).length;
      settle = claimed.map(successOf);
    }
  } finally {
    await store.close();
  }
  if (stored !== count) throw new Error(`The store took ${stored} of ${count} operations.`);
}

/** The journal entry with which the task `patient` begins each of its waits. */
const WAITS = {
  sleep: namedEntry({ kind: 'sleep', name: 'sleep', delayMs: tasks.LONG_SLEEP_MS }),
  signal: namedEntry({ kind: 'wait', name: 'signal' }),
};

/**
 * Leaves `count` operations of the task `patient` suspended, half asleep and half waiting for a signal. Each write
 * accepts and claims one batch, appends to the journals of the batch before, and suspends the batch before that.
 * Resolves to the id of the last that waits in each way.
 */
export async function prefillWaiting(server, count) {
  const store = await openStore(server);
  const { name } = tasks.patient;
  const last = {};
  let [stored, leased, settle] = [0, [], []];
  try {
    for (let from = 0; from < count || leased.length + settle.length > 0; from += BATCH) {
      const inputs = batchAt(from, count).map((n) => ({ n, waitsFor: n % 2 ? 'signal' : 'sleep' }));
      const accept = await Promise.all(inputs.map((input) => submissionOf(name, input)));
      const append = leased.map(({ id, fence, waitsFor }) => ({ id, fence, entries: [WAITS[waitsFor]] }));
      const written = await store.write({ accept, append, settle, claim: claimOf(name, BATCH) }, TIMEOUT_MS);
      stored += written.settled.filter((is) => is === 'applied').length;
      settle = leased.map((lease, at) => suspensionOf(lease, written.appended[at]));
      leased = written.claimed.map(({ id, fence, input }) => ({ id, fence, waitsFor: JSON.parse(input).waitsFor }));
      for (const { id, waitsFor } of leased) last[waitsFor] = id;
    }
  } finally {
    await store.close();
  }
  if (stored !== count) throw new Error(`The store suspended ${stored} of ${count} operations.`);
  return last;
}

function suspensionOf({ id, fence, waitsFor }, { kind, position, at }) {
  if (kind !== 'written') throw new Error(`The store answered an append with "${kind}".`);
  const wakeAt = waitsFor === 'sleep' ? at + tasks.LONG_SLEEP_MS : undefined;
  return { id, fence, verdict: { kind: 'suspend', waitsFor, seen: position, wakeAt, error: 'null' } };
}

const batchAt = (from, count) => Array.from({ length: Math.max(0, Math.min(BATCH, count - from)) }, (_, i) => from + i);

const isCreated = ({ kind }) => kind === 'created';

export function submissionOf(task, value, { tenant = 'default', ...options } = {}) {
  const input = toJson(value, Number.POSITIVE_INFINITY);
  return toSubmission({ tenant, task: catalog.find(task), input, options, now: 0 });
}

export function successOf({ id, fence, input }) {
  return { id, fence, verdict: { kind: 'succeed', result: JSON.stringify(handle(JSON.parse(input))) } };
}
