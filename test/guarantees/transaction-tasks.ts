/** Each task writes a row under its operation's id, and `rows` tells which attempts' rows were committed. */
import { existsSync, writeFileSync, writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskError, task } from 'raincheck';
import { z } from 'zod';

const TABLE = 'CREATE TABLE IF NOT EXISTS written (id TEXT, attempt INTEGER)';
const insertion = (db) => db.exec(TABLE).prepare('INSERT INTO written VALUES (?, ?)');

function write(db, { id, attempt }) {
  insertion(db).run(id, attempt);
  return { attempt };
}

function refuse(): never {
  throw new TaskError('refused', 'No.');
}

/** Ignores `ctx.signal`, so only the transaction's fence can stop the write that follows. */
async function waitAtGate(gate, ctx) {
  ctx.log('began');
  while (!existsSync(gate)) await sleep(10);
}

/** Writes, and then does something more in the same transaction. */
const writeThen = (ctx, more) => ctx.transaction((db) => write(db, ctx) && more(db, ctx));
const writesThen = (name, more, options = {}) =>
  task({ name, retries: 1, backoff: 1, ...options, run: (_, ctx) => writeThen(ctx, more) });

export const tasks = [
  task({
    name: 'rows',
    run: ({ id }, ctx) =>
      ctx.transaction((db) => db.exec(TABLE).prepare('SELECT attempt FROM written WHERE id = ?').pluck().all(id)),
  }),
  writesThen('commits', () => 'done'),
  writesThen('refuses', refuse),
  writesThen('throws-once', (_, ctx) => (ctx.attempt === 1 ? JSON.parse('{') : 'done')),
  writesThen('misses-schema', () => 'text', { output: z.number() }),
  writesThen('returns-bigint', () => 1n),
  writesThen('returns-promise', (db, ctx) => {
    const statement = insertion(db);
    return sleep(1).then(() => statement.run(ctx.id, 0));
  }),
  writesThen('commits-itself', (db) => void db.exec('COMMIT')),
  writesThen('commits-and-begins', (db) => void db.exec('COMMIT; BEGIN')),
  writesThen('rolls-back-and-begins', (db) => void db.exec('ROLLBACK; BEGIN')),
  writesThen('rolls-back-and-writes', (db, ctx) => write(db.exec('ROLLBACK'), ctx)),
  writesThen('closes', (db) => void db.close()),
  writesThen('leaves-iterator', (db) => db.prepare('SELECT 1 UNION SELECT 2').pluck().iterate().next().value && 'done'),
  writesThen('nests', (db, { id }) => {
    db.transaction(() => write(db, { id, attempt: 10 }))();
    try {
      db.transaction(() => write(db, { id, attempt: 20 }) && refuse())();
    } catch {
      return 'done';
    }
  }),
  writesThen(
    'spins',
    (_, ctx) => {
      writeSync(1, `${JSON.stringify({ msg: 'spinning', id: ctx.id })}\n`);
      for (;;);
    },
    { retries: 0 },
  ),
  task({ name: 'is-async', run: (_, ctx) => ctx.transaction(async (db) => write(db, ctx)) }),
  task({ name: 'forgets-await', run: (_, ctx) => void writeThen(ctx, () => 'done') }),
  task({
    name: 'forgets-rollback',
    async run(_, ctx) {
      await new Promise((resolve) => void writeThen(ctx, () => refuse(setImmediate(resolve))));
      return 'done';
    },
  }),
  task({ name: 'forgets-and-throws', run: (_, ctx) => ctx.transaction((db) => write(db, ctx)) && refuse() }),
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
  task({ name: 'bystander', retries: 0, run: ({ gate }, ctx) => waitAtGate(gate, ctx) }),
];
