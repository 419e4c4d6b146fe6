import { expect, onTestFinished } from 'vitest';
import { startStandby } from '../services/postgres.js';
import { alterSystem, newName, postgresSite } from './site.js';

const { test, server, connect, open } = postgresSite();

/** Changes a server setting until the test ends. */
async function set(name: string, value: string) {
  const admin = await connect();
  const before = (await admin.query(`SHOW ${name}`)).rows[0][name];
  onTestFinished(() => alterSystem(admin, name, before));
  await alterSystem(admin, name, value);
}

test('fsync = off gets a warning', async () => {
  await set('fsync', 'off');
  expect((await open()).store.durability.report).toMatchObject({
    unsynced: true,
    remarks: [{ level: 'warn', text: expect.stringContaining('fsync = off') }],
  });
});

test('full_page_writes = off gets a warning', async () => {
  expect((await open()).store.durability.report.remarks).toEqual([]);
  await set('full_page_writes', 'off');
  expect((await open()).store.durability.report.remarks).toEqual([
    { level: 'warn', text: expect.stringContaining('full_page_writes = off') },
  ]);
});

test('a standby that commits do not wait for gets a warning, even from a user with few rights', async () => {
  const admin = await connect();
  await admin.query("CREATE USER app PASSWORD 'pw'; GRANT CREATE ON DATABASE postgres TO app");
  const report = async () =>
    (await open(newName(), `postgres://app:pw@127.0.0.1:${server.port}/postgres`)).store.durability.report;
  const asynchronous = { replicas: 0, remarks: [{ text: expect.stringContaining('synchronous_standby_names') }] };
  await startStandby(onTestFinished, server);
  expect(await report()).toMatchObject(asynchronous);

  await set('synchronous_standby_names', '*');
  expect(await report()).toMatchObject({ replicas: 1, remarks: [] });
  await set('synchronous_commit', 'local');
  expect(await report()).toMatchObject(asynchronous);
});
