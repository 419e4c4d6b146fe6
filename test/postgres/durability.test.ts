import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { claimOf, keyed, submission, succeed } from '../../src/store/conformance/builders.js';
import { openPostgresTransactor } from '../../src/store/postgres/transactor.js';
import type { Store } from '../../src/store/store.js';
import { findPostgres, startPgBouncer, startStandby } from '../services/postgres.js';
import { newFolder, startProgram } from '../services/program.js';
import { alterSystem, newName, postgresSite } from './site.js';

const { test, server, connect, open } = postgresSite({ wal_level: 'logical' });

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

test('a durable status record has been flushed when it is acknowledged', async () => {
  const [{ store }, admin] = [await open(), await connect()];
  const position = async (kind: string) =>
    BigInt((await admin.query(`SELECT pg_current_wal_${kind}_lsn() - '0/0' AS n`)).rows[0].n);
  await set('wal_writer_delay', '10s');
  for (const name of 'abcde') {
    const before = await position('insert');
    await store.oversight.putRecords([{ kind: 'k', name, text: '', keepForMs: 1000, durable: true }]);
    expect(await position('flush')).toBeGreaterThan(before);
  }
});

test('full_page_writes = off gets a warning', async () => {
  expect((await open()).store.durability.report.remarks).toEqual([]);
  await set('full_page_writes', 'off');
  expect((await open()).store.durability.report.remarks).toEqual([
    { level: 'warn', text: expect.stringContaining('full_page_writes = off') },
  ]);
});

const REPLICATING = 'SELECT FROM pg_stat_replication';
const WAITING = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
const untilRows = (sql: string, count: number) => expect.poll(() => server.query(sql)).toHaveLength(count);

/** Resolves to the refusal's message, or to "accepted". Each call with one name repeats the same submit. */
const offer = (store: Store, name: string, patienceMs = 300) =>
  store.write({ accept: [submission(keyed(name, name))] }, patienceMs).then(
    () => 'accepted',
    (error) => `${error.code}: ${error.message}`,
  );
const isSettled = (promise: Promise<unknown>) =>
  Promise.race([promise.then(() => true), new Promise(setImmediate).then(() => false)]);

async function streamingStandby() {
  await untilRows(REPLICATING, 0);
  const standby = await startStandby(onTestFinished, server);
  await untilRows(`${REPLICATING} WHERE state = 'streaming' AND replay_lsn IS NOT NULL`, 1);
  return standby;
}

/** The URL of a new user who may not see the standbys' positions. */
async function plainUser() {
  const name = newName();
  await server.query(`CREATE USER ${name} PASSWORD 'pw'; GRANT CREATE ON DATABASE postgres TO ${name}`);
  return { name, url: server.url.replace('postgres@', `${name}:pw@`) };
}

test('no write, repeat, read or transaction is answered until an asynchronous standby has it', async () => {
  const standby = await streamingStandby();
  const { store, namespace, submit } = await open();
  const { store: other } = await open(namespace);
  const { store: careless } = await open(namespace, `${server.url}?wait=0`);
  const transactor = await openPostgresTransactor(server.url, { namespace });
  onTestFinished(() => transactor.close());
  expect([store.durability.report.replicas, careless.durability.report.replicas]).toEqual([1, 0]);
  await submit('first');
  const [lease] = (await store.write({ claim: claimOf() })).claimed;

  const committed = transactor.transact(lease, async () => {
    standby.freeze();
    return succeed();
  });
  await expect.poll(() => careless.get(['first'])).toMatchObject([{ status: 'succeeded' }]);
  const read = other.get(['first']);
  expect(await offer(store, 'early')).toMatch(/^unavailable/);
  expect([await isSettled(committed), await isSettled(read)]).toEqual([false, false]);
  standby.thaw();
  expect([await committed, await read]).toMatchObject([true, [{ status: 'succeeded' }]]);

  await submit('caught up');
  standby.freeze();
  expect(await offer(careless, 'a', 4000)).toBe('accepted');
  expect(await offer(store, 'a', 1000)).toMatch(/^unavailable/);
  expect(await offer(store, 'held back', 2000)).toMatch(/^unavailable.*standby is frozen/);
  expect(await careless.get(['held back'])).toEqual([undefined]);
  standby.thaw();
  expect(await offer(store, 'a', 4000)).toBe('accepted');
});

test('writes stop when the last standby leaves, even in a new process, and go on once it is promoted', async () => {
  const standby = await streamingStandby();
  const bouncer = await startPgBouncer(onTestFinished, server);
  const { store, namespace, submit, drain } = await open(undefined, bouncer.url);
  await submit('a');
  standby.freeze();
  const unconfirmed = offer(store, 'unconfirmed', 30_000);
  await untilRows(`SELECT FROM ${namespace}.operations`, 2);
  await standby.kill();
  // It comes back with no way to the primary, and so without the latest write.
  writeFileSync(join(standby.data, 'postgresql.auto.conf'), '');
  await standby.restart();
  await standby.query('SELECT pg_promote()');
  await untilRows(REPLICATING, 0);
  expect(await offer((await open(namespace)).store, 'lost', 2000)).toMatch(/^unavailable.*standby has left/);
  expect(await offer((await open(namespace, `${server.url}?wait=connected`)).store, 'risked', 4000)).toBe('accepted');

  // The pooler now sends the first write's wait to a server that never had that write.
  bouncer.pointAt(standby);
  expect(await unconfirmed).toMatch(/^unavailable.*failed over/);
  await expect.poll(() => offer(store, 'b')).toBe('accepted');
  expect(await drain()).toEqual(['a', 'b']);
});

test('a user who cannot see how far a standby is has submits refused, until it has a slot or the user has the right', async () => {
  const [standby, user] = [await streamingStandby(), await plainUser()];
  const report = async (query = '') => (await open(newName(), user.url + query)).store.durability.report;
  expect((await report()).refusal).toMatch(/"standby".*pg_read_all_stats.*slot.*wait=0/);
  expect((await report('?wait=0')).refusal).toBeUndefined();
  await server.query(`GRANT pg_read_all_stats TO ${user.name}`);
  expect(await report()).toEqual({
    replicas: 1,
    unsynced: false,
    remarks: [expect.objectContaining({ level: 'info' })],
  });

  await server.query(
    `REVOKE pg_read_all_stats FROM ${user.name}; SELECT pg_create_physical_replication_slot('s', true)`,
  );
  await standby.query("ALTER SYSTEM SET primary_slot_name = 's'");
  await standby.query('SELECT pg_reload_conf()');
  await untilRows('SELECT FROM pg_replication_slots WHERE active', 1);
  const { store } = await open(newName(), user.url);
  expect([store.durability.report.refusal, await offer(store, 'a', 4000)]).toEqual([undefined, 'accepted']);
  standby.freeze();
  expect(await offer(store, 'b')).toMatch(/^unavailable/);
});

test('no user waits for a backup, a WAL archiver or a logical subscriber', async () => {
  await untilRows(REPLICATING, 0);
  await server.query("SELECT pg_create_logical_replication_slot('changes', 'pgoutput')");
  const run = (tool: string, url: string, ...flags: string[]) =>
    startProgram(join(dirname(findPostgres()), tool), ['-d', url, ...flags], onTestFinished);
  const [backup, archive] = [newFolder(onTestFinished), newFolder(onTestFinished)];
  run(
    'pg_basebackup',
    `${server.url}?application_name=nightly`,
    '-D',
    backup,
    '-X',
    'none',
    '--checkpoint=fast',
    '--max-rate=32k',
  );
  run('pg_receivewal', server.url, '-D', archive);
  run(
    'pg_recvlogical',
    server.url,
    '--slot=changes',
    '--start',
    '-f',
    '-',
    '-o',
    'proto_version=1',
    '-o',
    'publication_names=p',
  );
  await untilRows(`${REPLICATING} WHERE state <> 'startup'`, 3);
  for (const url of [server.url, (await plainUser()).url])
    expect((await open(newName(), url)).store.durability.report).toEqual({ replicas: 0, unsynced: false, remarks: [] });
});

test('with a synchronous standby, neither a canceled wait nor its repeat is acknowledged', async () => {
  const standby = await streamingStandby();
  const { url } = await plainUser();
  const namespace = newName();
  await set('synchronous_standby_names', 'standby');
  const { store } = await open(namespace, `${url}?options=-c%20client_min_messages=error`);
  expect(store.durability.report).toEqual({ replicas: 1, unsynced: false, remarks: [] });

  standby.freeze();
  for (const end of ['pg_cancel_backend', 'pg_terminate_backend', 'pg_cancel_backend']) {
    const answer = offer(store, 'a', 30_000);
    await untilRows(`SELECT ${WAITING}`, 1);
    await server.query(`SELECT ${end}(pid) ${WAITING}`);
    expect(await answer).toMatch(/^unavailable/);
  }
  standby.thaw();
  expect(await offer(store, 'a', 4000)).toBe('accepted');

  await set('synchronous_commit', 'local');
  expect((await open(namespace, url)).store.durability.report.refusal).toContain('asynchronous standby');
});

test('a standby that has left is waited for however long ago that was, unless it was synchronous or the store is a copy', async () => {
  const standby = await streamingStandby();
  const [left, copied, managed] = [await open(), await open(), await open()];
  const admin = await connect();
  await alterSystem(admin, 'synchronous_standby_names', 'standby');
  await open(managed.namespace);
  await alterSystem(admin, 'synchronous_standby_names', '');
  await standby.kill();
  await untilRows(REPLICATING, 0);
  await admin.query(`SET search_path = ${copied.namespace}; ALTER TABLE notes RENAME TO dumped;
    CREATE TABLE notes (LIKE dumped INCLUDING ALL); INSERT INTO notes TABLE dumped`);
  await admin.query(`SELECT ${left.namespace}.post_notes(${Date.now() + 9000}, 9e12::bigint, '[]')`);
  const offerAnew = async ({ namespace }) => offer((await open(namespace)).store, 'a', 2000);
  expect(await offerAnew(left)).toMatch(/standby has left/);
  expect([await offerAnew(copied), await offerAnew(managed)]).toEqual(['accepted', 'accepted']);
});
