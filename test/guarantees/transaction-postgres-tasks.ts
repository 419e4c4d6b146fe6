/** The tasks of `transaction-tasks.ts` for a `pg` client, and those for what only such a client can do. */
import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskError, task } from 'raincheck';
import { z } from 'zod';

const TABLE = 'CREATE TABLE IF NOT EXISTS written (id text, attempt int)';
const INSERT = 'INSERT INTO written VALUES ($1, $2)';

async function write(db, { id, attempt }) {
  await db.query(TABLE);
  await db.query(INSERT, [id, attempt]);
  return { attempt };
}

function refuse(): never {
  throw new TaskError('refused', 'No.');
}

async function waitAtGate(gate, ctx) {
  ctx.log('began');
  while (!existsSync(gate)) await sleep(10);
}

const writeThen = (ctx, more) => ctx.transaction((db) => write(db, ctx).then(() => more(db, ctx)));
const writesThen = (name, more, options = {}) =>
  task({ name, retries: 1, backoff: 1, ...options, run: (_, ctx) => writeThen(ctx, more) });
const sends = (name, sql) => writesThen(name, (db) => db.query(sql).then(() => 'done'));

export const tasks = [
  task({
    name: 'rows',
    run: ({ id }, ctx) =>
      ctx.transaction(async (db) => {
        await db.query(TABLE);
        const { rows } = await db.query('SELECT attempt FROM written WHERE id = $1 ORDER BY 1', [id]);
        return rows.map(({ attempt }) => attempt);
      }),
  }),
  writesThen('commits', () => 'done'),
  writesThen('refuses', refuse),
  writesThen('throws-once', (db, ctx) => (ctx.attempt === 1 ? db.query('SELECT 1 / 0') : 'done')),
  writesThen('misses-schema', () => 'text', { output: z.number() }),
  writesThen('returns-bigint', () => 1n),
  sends('commits-itself', 'COMMIT'),
  sends('commits-and-begins', 'COMMIT; BEGIN'),
  sends('rolls-back-and-begins', 'ROLLBACK; BEGIN'),
  writesThen('rolls-back-and-writes', (db, ctx) => db.query('ROLLBACK').then(() => write(db, ctx))),
  writesThen('queues-behind-rollback', (db, { id }) => Promise.all([db.query('ROLLBACK'), db.query(INSERT, [id, 10])])),
  writesThen('hides-commit', (db) => db.query('COMMIT').catch(() => 'done')),
  writesThen('closes', (db) => db.end()),
  writesThen('releases', (db) => db.release()),
  writesThen('leaves-query', (db, { id }) => db.query(INSERT, [id, 10]) && 'done'),
  writesThen('calls-back', (db, { id }) => new Promise((resolve) => db.query(INSERT, [id, 10], () => resolve('done')))),
  writesThen('nests', async (db, { id }) => {
    await write(db, { id, attempt: 10 });
    await db.query('SAVEPOINT inner_work');
    await write(db, { id, attempt: 20 });
    await db.query('SELECT 1 / 0').catch(() => db.query('ROLLBACK TO inner_work'));
    return 'done';
  }),
  task({ name: 'forgets-await', run: (_, ctx) => void writeThen(ctx, () => 'done') }),
  task({
    name: 'forgets-rollback',
    async run(_, ctx) {
      await new Promise((resolve) => void writeThen(ctx, () => refuse(setImmediate(resolve))));
      return 'done';
    },
  }),
  task({ name: 'forgets-and-throws', run: (_, ctx) => writeThen(ctx, () => 'done') && refuse() }),
  task({ name: 'tries-again', run: (_, ctx) => writeThen(ctx, refuse).catch(() => writeThen(ctx, () => 'done')) }),
  task({
    name: 'with-file',
    async run({ fails }, ctx) {
      const file = await ctx.file('receipt.txt', 'paid');
      ctx.log('stored', { url: file.url });
      return writeThen(ctx, () => (fails ? refuse() : file));
    },
  }),
  task({
    name: 'gated',
    async run({ gate }, ctx) {
      await waitAtGate(`${gate}${ctx.attempt}`, ctx);
      return ctx.transaction((db) => write(db, ctx)).finally(() => writeFileSync(`${gate}-tried`, ''));
    },
  }),
  task({
    name: 'stays-open',
    run: ({ gate }, ctx) =>
      writeThen(ctx, () => waitAtGate(gate, ctx).then(() => ({ attempt: ctx.attempt }))).finally(() =>
        ctx.log('tried'),
      ),
  }),
];
