/** An upgraded file, as the statements of c089dab find it. `lab/faults/upgrade` runs that release itself. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { submission } from '../conformance/builders.js';
import { FIRST_USES, startPlainWork } from '../conformance/first-uses.js';
import { TOO_OLD } from '../schema-version.js';
import { Connection } from './connection.js';
import { openSqliteStore } from './index.js';
import tables from './migrations/001-tables.sql';

const GET = `SELECT l.fence FROM ns_operations o LEFT JOIN ns_leases l ON l.seq = o.seq AND NOT l.canceled WHERE o.id = ?`;
const CLAIM = `INSERT OR FAIL INTO ns_leases (seq, id, fence, task, worker, attempt, started_at, until, stream)
  VALUES (99, 'old', '99-1', 'report', 'w', 1, 0, 9e12, NULL)`;

async function upgraded(before = '') {
  const folder = mkdtempSync(join(tmpdir(), 'raincheck-sqlite-'));
  const old = new Connection(join(folder, 'store.db'), 'raincheck');
  old.makeDurable();
  old.script(`${tables}; CREATE TABLE ns_migrations (version INTEGER PRIMARY KEY);
    INSERT INTO ns_migrations VALUES (1); ${before}`);
  const store = await openSqliteStore(old.database.name, { namespace: 'raincheck' });
  onTestFinished(async () => {
    await store.close();
    old.database.close();
    rmSync(folder, { recursive: true });
  });
  return { old, store };
}

test('an old gateway lists by task and by tenant', async () => {
  const { old, store } = await upgraded();
  await store.write({ accept: [submission({ id: 'a', tenant: 'default' }), submission('b')] });
  const list = (source: string) => old.all(`SELECT id FROM ns_operations INDEXED BY ${source} ORDER BY seq`);
  expect(list(`ns_operations_task WHERE task = 'report'`)).toEqual([{ id: 'a' }, { id: 'b' }]);
  expect(list(`ns_operations_tenant WHERE tenant <> 'default' AND tenant = 'acme'`)).toEqual([{ id: 'b' }]);
});

test('an old worker keeps its lease through the migration, and goes on using leases', async () => {
  const { old, store } = await upgraded(CLAIM);
  const leases = () => old.all('SELECT id, until, canceled FROM ns_active_leases');
  old.run('UPDATE ns_leases SET until = 5, canceled = 1 WHERE seq = 99');
  expect(leases()).toEqual([{ id: 'old', until: 5, canceled: 1 }]);
  old.run('DELETE FROM ns_leases WHERE seq = 99');
  expect(leases()).toEqual([]);
  old.run(CLAIM);
  expect(await store.oversight.leases(['w'])).toMatchObject([{ id: 'old' }]);
});

test.for(Object.keys(FIRST_USES))('an old process is shut out by the first %s', async (name) => {
  const { old, store } = await upgraded();
  const lease = await startPlainWork(store);
  expect(old.one(GET, 'a')).toEqual({ fence: lease.fence });
  await store.write(FIRST_USES[name](lease));
  expect(() => old.one(GET, 'a')).toThrow(TOO_OLD);
  expect(() => old.run(CLAIM)).toThrow(TOO_OLD);
  // SQLite checks every view when the file's owner renames a table.
  old.script('CREATE TABLE mine (a); ALTER TABLE mine RENAME TO renamed');
});
