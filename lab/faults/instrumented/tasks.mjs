// All the tasks share one handler. The input selects its behaviour, and it records each step in the history.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskError, task } from 'raincheck';
import journal from './journal.cjs';

const { FAULTS_HISTORY, FAULTS_RETRIES, RAINCHECK_STORE } = process.env;
const { record } = journal.openJournal(FAULTS_HISTORY);
const worker = process.ppid;

async function run(input, ctx) {
  const { id, attempt } = ctx;
  record({ type: 'start', id, attempt, n: input.n, worker });
  try {
    const result = await behave(input, ctx);
    const returned = () => {
      record({ type: 'end', id, attempt, how: 'returned' });
      return result;
    };
    return input.transacts ? await ctx.transaction((db) => insertRow(db, ctx, returned)) : returned();
  } catch (error) {
    record({ type: 'end', id, attempt, how: error instanceof TaskError ? 'refused' : 'threw' });
    throw error;
  }
}

async function behave({ n, ms, rerunMs = ms, blockMs, crashes, throws = 0, refuses = 0, stuck, file, transacts }, ctx) {
  const { id, attempt, signal } = ctx;
  if (crashes) process.exit(1);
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

function insertRow(db, { id, attempt }, then) {
  if (RAINCHECK_STORE.startsWith('postgres'))
    return db.query('INSERT INTO ledger VALUES ($1, $2)', [id, attempt]).then(then);
  db.prepare('INSERT INTO ledger VALUES (?, ?)').run(id, attempt);
  return then();
}

const validate = (value) => (value.invalid ? { issues: [{ message: 'Invalid on purpose.' }] } : { value });
const input = { '~standard': { version: 1, vendor: 'faults', validate } };
const key = ({ key }) => key;

export const tasks = [
  { name: 'plain' },
  { name: 'once', guarantee: 'at-most-once' },
  { name: 'exact', guarantee: 'exactly-once' },
  { name: 'shared', identity: ({ n }) => n },
  { name: 'hasty', timeout: 100 },
  { name: 'brief', keepFor: 500 },
  { name: 'serial', order: { key, mode: 'serial' } },
  { name: 'blocking', order: { key, mode: 'serial', onFailure: 'block' } },
  { name: 'results', order: { key, mode: 'results' } },
].map((options) => task({ retries: Number(FAULTS_RETRIES), backoff: 20, timeout: '15s', input, run, ...options }));
