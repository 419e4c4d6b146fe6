import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test, vi } from 'vitest';
import { claimOf, submission, succeed } from '../conformance/builders.js';
import { openSqliteStore } from './index.js';
import { openSqliteTransactor } from './transactor.js';

const tables = (key: string) => `
  CREATE TABLE rows (name TEXT PRIMARY KEY);
  CREATE TABLE links (name REFERENCES rows ${key});
  PRAGMA foreign_keys = OFF;
  INSERT INTO links VALUES ('old orphan')`;

/** Runs the transactions a, b and c together. Each inserts its name, and then runs its SQL, if it has any. */
async function together(sql: Record<string, string>, key = '', onFailure?: (error: Error) => void) {
  const folder = mkdtempSync(join(tmpdir(), 'raincheck-shared-'));
  const [path, options] = [join(folder, 'store.db'), { namespace: 'raincheck' }];
  const store = await openSqliteStore(path, options);
  const database = new Database(path).exec(tables(key));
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
        db.exec(sql[lease.id] ?? '');
        return succeed();
      }),
    ),
  );
  const statuses = (await store.get(names)).map(({ status }) => status);
  onFailure?.(answers.find(({ reason }) => reason)?.reason);
  return { answers: answers.map(({ value = 'threw' }) => value), rows: rows(), statuses, seenOutside };
}

const ONLY_B_FAILS = {
  answers: [true, 'threw', true],
  rows: ['a', 'c'],
  statuses: ['succeeded', 'running', 'succeeded'],
};
const ORPHAN = "INSERT INTO links VALUES ('missing')";

test('transactions that wait together share one commit', async () => {
  const statuses = Array(3).fill('succeeded');
  expect(await together({})).toEqual({ answers: [true, true, true], rows: ['a', 'b', 'c'], statuses, seenOutside: [] });
});

test.for([
  "INSERT INTO rows VALUES ('a')",
  "INSERT OR ROLLBACK INTO rows VALUES ('a')",
  `PRAGMA defer_foreign_keys = ON; ${ORPHAN}`,
  'ROLLBACK',
  'ROLLBACK; BEGIN',
  'COMMIT',
])('one that fails by %s takes no other with it', async (b) => {
  expect(await together({ b })).toMatchObject(ONLY_B_FAILS);
});

test.for(['', '; SELECT nope'])('one that wrote after ending the transaction is not run again%s', async (rest) => {
  const { answers, rows } = await together({ b: `ROLLBACK; INSERT INTO rows VALUES ('stray' || random())${rest}` });
  expect([answers, rows]).toEqual([ONLY_B_FAILS.answers, ['a', 'c', expect.stringContaining('stray')]]);
});

test.for([
  ["SELECT 'rollback'", 'UNIQUE constraint failed'],
  ['SAVEPOINT s; ROLLBACK TO s', 'UNIQUE constraint failed'],
  ['-- undo\n rollback; BEGIN', 'Leave COMMIT'],
  ['/* undo */ ROLLBACK TRANSACTION; BEGIN', 'Leave COMMIT'],
])('a statement that fails and ends the transaction after %j says: %s', async ([first, says]) => {
  const onFailure = vi.fn();
  const b = `${first}; INSERT OR\n ROLLBACK INTO rows VALUES ('twice'), ('twice')`;
  expect(await together({ b }, '', onFailure)).toMatchObject(ONLY_B_FAILS);
  expect(onFailure.mock.lastCall[0].message).toContain(says);
});

test('none fails on account of a write that was not committed', async () => {
  const seat = "INSERT INTO rows VALUES ('seat')";
  const tries = [seat, 'SELECT no_such_column'];
  const { answers, rows } = await together({
    get a() {
      return tries.shift();
    },
    b: seat,
    c: 'ROLLBACK',
  });
  expect([answers, rows]).toEqual([
    ['threw', true, 'threw'],
    ['b', 'seat'],
  ]);
});

test.for([
  ['DEFERRABLE INITIALLY DEFERRED', ORPHAN],
  ['', `PRAGMA defer_foreign_keys = ON; ${ORPHAN}`],
])("none hides another's broken key (%s)", async ([key, b]) => {
  expect(await together({ b, c: "DELETE FROM links WHERE name = 'old orphan'" }, key)).toMatchObject(ONLY_B_FAILS);
});
