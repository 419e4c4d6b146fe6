import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test, vi } from 'vitest';
import { claimOf, submission, succeed } from '../conformance/builders.js';
import { openSqliteStore } from './index.js';
import { openSqliteTransactor } from './transactor.js';

const TABLES = `
  CREATE TABLE rows (name TEXT PRIMARY KEY);
  CREATE TABLE links (name REFERENCES rows DEFERRABLE INITIALLY DEFERRED)`;

/** Runs the transactions a, b and c together. Each inserts its name, and b then runs `sql`. */
async function together(sql: string) {
  const folder = mkdtempSync(join(tmpdir(), 'raincheck-shared-'));
  const [path, options] = [join(folder, 'store.db'), { namespace: 'raincheck' }];
  const store = await openSqliteStore(path, options);
  const database = new Database(path).exec(TABLES);
  const transactor = await openSqliteTransactor(path, options);
  const clock = vi.spyOn(performance, 'now').mockReturnValue(0);
  onTestFinished(async () => {
    clock.mockRestore();
    await Promise.all([transactor.close(), store.close(), database.close()]);
    rmSync(folder, { recursive: true });
  });
  const names = ['a', 'b', 'c'];
  const { claimed } = await store.write({ accept: names.map(submission), claim: claimOf() });
  const seenOutside = [];
  const rows = () => database.prepare('SELECT name FROM rows').pluck().all().sort();
  const answers = await Promise.allSettled(
    claimed.map((lease) =>
      transactor.transact(lease, async (db) => {
        seenOutside.push(...rows());
        db.prepare('INSERT INTO rows VALUES (?)').run(lease.id);
        if (lease.id === 'b') db.exec(sql);
        return succeed();
      }),
    ),
  );
  const statuses = (await store.get(names)).map(({ status }) => status);
  return { answers: answers.map(({ value = 'threw' }) => value), rows: rows(), statuses, seenOutside };
}

test('transactions that wait together share one commit', async () => {
  const statuses = Array(3).fill('succeeded');
  const all = { answers: [true, true, true], rows: ['a', 'b', 'c'], statuses, seenOutside: [] };
  expect(await together('SELECT 1')).toEqual(all);
});

test.for([
  "INSERT INTO rows VALUES ('b')",
  "INSERT OR ROLLBACK INTO rows VALUES ('b')",
  "INSERT INTO links VALUES ('missing')",
  'ROLLBACK',
  'ROLLBACK; BEGIN',
  'COMMIT',
])('one that fails by %s takes no other with it', async (sql) => {
  const statuses = ['succeeded', 'running', 'succeeded'];
  expect(await together(sql)).toMatchObject({ answers: [true, 'threw', true], rows: ['a', 'c'], statuses });
});
