import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { deployment } from '../rig/deployment.js';
import { ROOT } from '../rig/process.js';
import { startStandby } from '../services/postgres.js';
import { freePorts } from '../services/program.js';
import { alterSystem, postgresSite } from './site.js';

const { test, server, connect, open, refusal } = postgresSite({ fsync: 'off' });
const tasks = join(ROOT, 'test/postgres/connection-tasks.ts');
const among = (...ports: number[]) => `postgres://postgres@${ports.map((port) => `127.0.0.1:${port}`)}/postgres`;
const setReadOnly = (admin, value) => alterSystem(admin, 'default_transaction_read_only', value);

async function caughtUp(standby: { url: string }, primary: { url: string }) {
  const { lsn } = (await (await connect(primary.url)).query('SELECT pg_current_wal_lsn() AS lsn')).rows[0];
  const client = await connect(standby.url);
  await expect
    .poll(async () => (await client.query('SELECT WHERE pg_last_wal_replay_lsn() >= $1', [lsn])).rowCount)
    .toBe(1);
}

test('a lone server is not ready while it is read-only or a standby, answers reads meanwhile, and recovers', async () => {
  const api = await (await deployment({ tasks, store: server.url })).serve('--workers', '0');
  const id = await api.submit('where');
  const readiness = async () => (await api.get('/readyz')).status;
  async function expectReadOnly() {
    await expect.poll(async () => (await api.get('/readyz')).text).toContain('read-only');
    expect([await readiness(), (await api.post('/v1/tasks/where', {})).status]).toEqual([503, 503]);
    await expect.poll(async () => (await api.get(`/v1/operations/${id}`)).body.status).toBe('queued');
  }

  const admin = await connect();
  await setReadOnly(admin, 'on');
  await expectReadOnly();
  await setReadOnly(admin, 'off');
  await expect.poll(readiness).toBe(200);

  await server.restartAsStandby();
  await expectReadOnly();
  await (await connect()).query('SELECT pg_promote()');
  await expect.poll(readiness).toBe(200);
});

test('every connection finds the primary among several hosts, and follows a switchover', async () => {
  const old = server;
  const next = await startStandby(onTestFinished, old);
  const [closed] = await freePorts(1);
  expect(await refusal(among(closed, next.port))).toMatch(
    new RegExp(`No host.*\n.*:${closed} \\(connection refused.*\n.*:${next.port} .*read-only`),
  );

  const store = `${among(closed, next.port, old.port)}?target_session_attrs=read-write`;
  const site = await deployment({ tasks, store });
  const api = await site.serve('--workers', '1');
  expect((await api.run('where', {})).body.port).toBe(old.port);
  const [oldAdmin, nextAdmin] = [await connect(old.url), await connect(next.url)];
  const listeners = async (admin) =>
    (await admin.query("SELECT FROM pg_stat_activity WHERE application_name = 'raincheck' AND query ~ '^(LISTEN|$)'"))
      .rowCount;
  await expect.poll(() => listeners(oldAdmin)).toBe(1);

  const { store: reader } = await open(site.namespace, store);
  await reader.list({ limit: 1 });

  // The old primary stays up, and keeps its connections.
  await setReadOnly(oldAdmin, 'on');
  onTestFinished(() => setReadOnly(oldAdmin, 'off'));
  await expect.poll(async () => (await api.get('/readyz')).status).toBe(503);
  await caughtUp(next, old);
  await nextAdmin.query('SELECT pg_promote()');
  await expect.poll(async () => (await api.get('/readyz')).status).toBe(200);
  const id = await api.submit('where');
  expect((await api.result(id)).body.port).toBe(next.port);
  await expect.poll(() => reader.get([id])).toMatchObject([{ status: 'succeeded' }]);
  await expect.poll(async () => [await listeners(oldAdmin), await listeners(nextAdmin)]).toEqual([0, 1]);
});

test('a host that stops answering is left for the next, even with no target_session_attrs', async () => {
  const first = server;
  const second = await startStandby(onTestFinished, first);
  const { store, submit, drain } = await open(undefined, `${among(first.port, second.port)}?connect_timeout=1`);
  await submit('a');
  const admin = await connect(second.url);
  await caughtUp(second, first);
  onTestFinished(first.thaw);
  first.freeze();
  await admin.query('SELECT pg_promote()');
  await expect.poll(() => store.write({}, 200).then(Boolean, () => false)).toBe(true);
  await submit('b');
  expect(await drain()).toEqual(['a', 'b']);
});
