/** Each task writes a row under its operation's id, and `rows` tells which attempts' rows were committed. */

import { writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { task } from 'raincheck';
import { refuse, transactionTasks, waitAtGate } from './transaction-portable-tasks.js';

const TABLE = 'CREATE TABLE IF NOT EXISTS written (id TEXT, attempt INTEGER)';
const insertion = (db) => db.exec(TABLE).prepare('INSERT INTO written VALUES (?, ?)');

function write(db, { id, attempt }) {
  insertion(db).run(id, attempt);
  return { attempt };
}

const writeThen = (ctx, more) => ctx.transaction((db) => write(db, ctx) && more(db, ctx));
const { writesThen, portable } = transactionTasks(writeThen);

export const tasks = [
  ...portable,
  task({
    name: 'rows',
    run: ({ id }, ctx) =>
      ctx.transaction((db) => db.exec(TABLE).prepare('SELECT attempt FROM written WHERE id = ?').pluck().all(id)),
  }),
  writesThen('throws-once', (_, ctx) => (ctx.attempt === 1 ? JSON.parse('{') : 'done')),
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
  task({ name: 'bystander', retries: 0, run: ({ gate }, ctx) => waitAtGate(gate, ctx) }),
];
