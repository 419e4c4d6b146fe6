/** The tasks of `transaction-tasks.ts` for a `pg` client, and those for what only such a client can do. */

import { task } from 'raincheck';
import { transactionTasks, waitAtGate } from './transaction-portable-tasks.js';

const TABLE = 'CREATE TABLE IF NOT EXISTS written (id text, attempt int)';
const INSERT = 'INSERT INTO written VALUES ($1, $2)';

async function write(db, { id, attempt }) {
  await db.query(TABLE);
  await db.query(INSERT, [id, attempt]);
  return { attempt };
}

const writeThen = (ctx, more) => ctx.transaction((db) => write(db, ctx).then(() => more(db, ctx)));
const { writesThen, portable } = transactionTasks(writeThen);
const sends = (name, sql) => writesThen(name, (db) => db.query(sql).then(() => 'done'));

export const tasks = [
  ...portable,
  task({
    name: 'rows',
    run: ({ id }, ctx) =>
      ctx.transaction(async (db) => {
        await db.query(TABLE);
        const { rows } = await db.query('SELECT attempt FROM written WHERE id = $1 ORDER BY 1', [id]);
        return rows.map(({ attempt }) => attempt);
      }),
  }),
  writesThen('throws-once', (db, ctx) => (ctx.attempt === 1 ? db.query('SELECT 1 / 0') : 'done')),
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
  task({
    name: 'stays-open',
    run: ({ gate }, ctx) =>
      writeThen(ctx, () => waitAtGate(gate, ctx).then(() => ({ attempt: ctx.attempt }))).finally(() =>
        ctx.log('tried'),
      ),
  }),
];
