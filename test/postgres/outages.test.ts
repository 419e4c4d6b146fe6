import { spawnSync } from 'node:child_process';
import { expect, onTestFinished } from 'vitest';
import { submission } from '../../src/store/conformance/builders.js';
import { addressOf } from '../../src/store/postgres/address.js';
import { Connections } from '../../src/store/postgres/connections.js';
import type { Store } from '../../src/store/store.js';
import { newName, postgresSite } from './site.js';

const { test, server, connect, open } = postgresSite();
const codeOf = (verb: Promise<unknown>) => verb.then(() => 'answered').catch((error) => error.code);

/** Sends more reads and more writes than there are connections for them. */
async function expectUnavailable(store: Store) {
  const verbs = ['x', 'y', 'z'].flatMap((id) => [
    store.write({ accept: [submission(id)] }),
    store.act({ kind: 'cancel' }, ['a']),
    store.sweep(10),
    store.get(['a']),
    store.ended(['a']),
    store.attempts('a'),
    store.list({ limit: 1 }),
    store.readStream({ tenant: 'acme', stream: 's', after: 0, limit: 1, maxBytes: 1 }),
  ]);
  expect(new Set(await Promise.all(verbs.map(codeOf)))).toEqual(new Set(['unavailable']));
}

async function untilIdle() {
  const admin = await connect();
  const busy = "SELECT FROM pg_stat_activity WHERE application_name = 'raincheck' AND state <> 'idle'";
  await expect.poll(async () => (await admin.query(busy)).rowCount).toBe(0);
}

test('what a frozen server was sent is not applied when it thaws', async () => {
  const { store, submit, drain } = await open();
  await Promise.all([submit('a'), store.sweep(1), store.sweep(1), store.sweep(1)]);
  onTestFinished(server.thaw);
  server.freeze();
  await expectUnavailable(store);
  server.thaw();
  await untilIdle();
  expect(await drain()).toEqual(['a']);
});

test('a write that waits too long for a lock is never applied', async () => {
  const { store, namespace, drain } = await open();
  const admin = await connect();
  await admin.query(`BEGIN; LOCK ${namespace}.operations`);
  expect(await codeOf(store.write({ accept: [submission('a')] }, 300))).toBe('unavailable');
  await admin.query('COMMIT');
  await untilIdle();
  expect(await drain()).toEqual([]);
});

test('after a kill nothing is lost, and connections and hints come back', async () => {
  const { store, namespace, submit, drain } = await open();
  const other = await open(namespace);
  const heard: string[] = [];
  other.store.watch((hint) => heard.push(hint));
  await submit('a', 'leased');
  const { claimed } = await store.write({ claim: { worker: 'w', leaseMs: 1, limit: 1, tasks: [{ name: 'report' }] } });
  await server.kill();
  await expectUnavailable(store);
  heard.length = 0;
  await server.restart();
  expect(await drain()).toEqual(['leased']);
  expect((await store.sweep(10)).lapsed).toMatchObject([{ fence: claimed[0].fence }]);

  // The first hints only say that the listener is back.
  await expect.poll(() => heard).toContain('outcome');
  await expect.poll(() => submit(newName()).then(() => heard.at(-1))).toBe('work');
});

test('no free connection and a full disk are both unavailable', async () => {
  const admin = await connect();
  await admin.query("CREATE USER few PASSWORD 'few'; CREATE SCHEMA few AUTHORIZATION few");
  const { store, submit } = await open('few', server.url.replace('postgres@', 'few:few@'));
  await admin.query('ALTER USER few CONNECTION LIMIT 0');
  expect(await codeOf(store.get(['a']))).toBe('unavailable');
  await admin.query(`ALTER USER few CONNECTION LIMIT -1;
    CREATE FUNCTION fill_disk() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
    CREATE TRIGGER no_room BEFORE INSERT ON few.queue EXECUTE FUNCTION fill_disk()`);
  expect(await codeOf(submit('a'))).toBe('unavailable');
  await admin.query('DROP FUNCTION fill_disk CASCADE');
  expect(await submit('a')).toEqual(['created a']);
});

test('a session that the server ends for idling in a transaction is unavailable', async () => {
  const connections = new Connections(addressOf(server.url), { max: 1 });
  onTestFinished(() => connections.close());
  const frozen = connections.use(async (client) => {
    const { rows } = await client.query('SELECT pg_backend_pid() AS pid');
    await client.query('BEGIN; SET LOCAL idle_in_transaction_session_timeout = 200');
    // The event loop stands still until the session has gone, so the server's final error comes as the COMMIT's answer.
    while (spawnSync('kill', ['-0', String(rows[0].pid)]).status === 0);
    await client.query('COMMIT');
  }, 30_000);
  expect(await codeOf(frozen)).toBe('unavailable');
});
