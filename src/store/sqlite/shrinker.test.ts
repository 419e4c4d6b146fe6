import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { claimOf, ids, submission, succeed } from '../conformance/builders.js';
import { openSqliteStore } from './index.js';

const MB = 2 ** 20;

/** Stores 20 MB that retention then deletes, beside one operation that stays. Resolves to the file's size after that. */
async function sizeAfterDeleting(before?: string) {
  const folder = mkdtempSync(join(tmpdir(), 'raincheck-shrink-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, 'store.db');
  if (before) new Database(path).exec(before).close();
  const store = await openSqliteStore(path, { namespace: 'raincheck' });
  const input = JSON.stringify('x'.repeat(100_000));
  await store.write({ accept: ids('a', 200).map((id) => submission({ id, input, terms: { keepForMs: 0 } })) });
  for (let claimed = [], round = 0; round < 7; round++) {
    const settle = claimed.map(({ id, fence }) => ({ id, fence, verdict: succeed() }));
    ({ claimed } = await store.write({ settle, claim: claimOf({ limit: 200 }) }));
  }
  await store.write({ accept: [submission({ id: 'stays', input })] });
  while ((await store.sweep(250)).nextInMs === 0);
  const { size } = statSync(path);
  expect(await store.get(['a1', 'stays'], { input: true })).toMatchObject([undefined, { input }]);
  await store.close();
  return size;
}

test('sweeps give the space of deleted operations back', async () => {
  expect(await sizeAfterDeleting()).toBeLessThan(2 * MB);
});

test('so they do in a file that was made without auto_vacuum', async () => {
  expect(await sizeAfterDeleting('PRAGMA journal_mode = WAL')).toBeLessThan(2 * MB);
});

test("but one that has an application's tables too is never rebuilt, since that could renumber their rows", async () => {
  expect(await sizeAfterDeleting('CREATE TABLE raincheck_audit (text)')).toBeGreaterThan(15 * MB);
});
