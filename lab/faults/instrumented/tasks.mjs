// The one-shot tasks, which the last release can run too. The input selects a handler's behaviour.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskError, task } from 'raincheck';
import journal from './journal.cjs';

const { FAULTS_HISTORY, FAULTS_RETRIES, RAINCHECK_STORE } = process.env;
export const { record } = journal.openJournal(FAULTS_HISTORY);
const worker = process.ppid;

/** A handler that records the start and the end of `behave` in the history. */
export const recorded = (behave, version) => async (input, ctx) => {
  const { id, attempt, tenant } = ctx;
  record({ type: 'start', id, attempt, n: input.n, tenant, worker, pid: process.pid, version });
  try {
    const result = await behave(input, ctx);
    const returned = () => {
      record({ type: 'end', id, attempt, how: 'returned' });
      return result;
    };
    return input.transacts ? await ctx.transaction((db) => insertRow(db, { id, attempt }, returned)) : returned();
  } catch (error) {
    record({ type: 'end', id, attempt, how: error instanceof TaskError ? 'refused' : 'threw' });
    throw error;
  }
};

async function behave({ n, ms, rerunMs = ms, blockMs, crashes, throws = 0, refuses = 0, stuck, file, transacts }, ctx) {
  const { id, attempt, signal } = ctx;
  if (crashes) {
    // The last release, which has no steps, does not promise to keep a crash away from at-most-once work.
    if (ctx.step) record({ type: 'crash', id, pid: process.pid });
    process.exit(1);
  }
  if (blockMs && attempt === 1) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, blockMs);
  const url = file && (await ctx.file('proof.txt', `${id} ${attempt}`)).url;
  if (url) record({ type: 'file', id, attempt, url });
  if (ms) {
    ctx.progress({ done: attempt });
    await sleep(attempt === 1 ? ms : rerunMs, undefined, { signal });
  }
  if (attempt <= throws) throw new Error('Thrown on purpose.');
  if (attempt <= refuses || (stuck && !existsSync(join(FAULTS_HISTORY, 'unstuck'))))
    throw new TaskError('refused', 'Refused on purpose.');
  return { n, attempt, url, transacts };
}

export function insertRow(db, { id, attempt }, then) {
  if (RAINCHECK_STORE.startsWith('postgres'))
    return db.query('INSERT INTO ledger VALUES ($1, $2)', [id, attempt]).then(then);
  db.prepare('INSERT INTO ledger VALUES (?, ?)').run(id, attempt);
  return then();
}

const validate = (value) => (value.invalid ? { issues: [{ message: 'Invalid on purpose.' }] } : { value });
const input = { '~standard': { version: 1, vendor: 'faults', validate } };
const key = ({ key }) => key;

export const defaults = { retries: Number(FAULTS_RETRIES), backoff: 20, timeout: '15s', input, run: recorded(behave) };

export const tasks = [
  { name: 'plain' },
  { name: 'probe' },
  { name: 'once', guarantee: 'at-most-once' },
  { name: 'exact', guarantee: 'exactly-once' },
  { name: 'shared', identity: ({ n }) => n },
  { name: 'hasty', timeout: 100 },
  { name: 'brief', keepFor: 500 },
  { name: 'serial', order: { key, mode: 'serial' } },
  { name: 'blocking', order: { key, mode: 'serial', onFailure: 'block' } },
  { name: 'results', order: { key, mode: 'results' } },
].map((options) => task({ ...defaults, ...options }));
