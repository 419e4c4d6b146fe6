import { expect, test } from 'vitest';
import { childrenOf } from '../services/process-stats.js';
import { began, logOf, newGate, times, unruly } from './probes.js';

const TENANTS = Array.from({ length: 6 }, (_, index) => `tenant${index}`);
const keyOf = (tenant: string) => `${tenant}-key-0123456789`;
const ENV = { AT_MOST_ONCE: 'yes', RAINCHECK_KEYS: TENANTS.map((name) => `${name}:${keyOf(name)}`).join() };

async function serve(env = {}, ...flags: string[]) {
  const site = await unruly({ env: { ...ENV, ...env } });
  const server = await site.serve(...flags);
  return { site, server, tenants: TENANTS.map((name) => server.as(keyOf(name))) };
}

test("at-most-once work outlives the crashes and kills of other tasks, and of its own task's other tenants", async () => {
  const { server, tenants } = await serve({ NODE_OPTIONS: '--max-old-space-size=128' });
  const [own, other] = tenants;
  const { gate, open } = newGate();
  const id = await own.submit('once', { gate });
  await began(server, id);
  const outcomes = await Promise.all([
    own.run('once-too', { how: 'rejection' }),
    other.run('once', { how: 'exit' }),
    own.run('poison', { how: 'memory' }),
    own.run('spins'),
  ]);
  expect(outcomes.map(({ body }) => body.error.code)).toEqual(['worker_lost', 'worker_lost', 'worker_lost', 'timeout']);
  open();
  expect((await own.result(id)).body).toEqual({ attempt: 1 });
});

test('a process stays warm for its task and tenant, and serves no other', async () => {
  const [one, two] = (await serve()).tenants;
  const round = async () =>
    [await one.run('once'), await two.run('once'), await one.run('once-too')].map(({ body }) => body);
  const pids = await round();
  expect(new Set(pids).size).toBe(3);
  expect(await round()).toEqual(pids);
});

test('with more tasks and tenants than processes, the rest stay queued, and other work goes on', async () => {
  // With so little memory there is room for four processes.
  const little = 'data:text/javascript,process.constrainedMemory=()=>2**29';
  const { server, tenants } = await serve({ NODE_OPTIONS: `--import=${little}` });
  const { gate, open } = newGate();
  const submits = tenants.flatMap((api) => ['once', 'once-too'].map((task) => ({ api, task })));
  const ids = await times(submits.length, (index) => submits[index].api.submit(submits[index].task, { gate }));
  await expect.poll(() => logOf(server).filter(({ msg }) => msg === 'began')).toHaveLength(4);
  expect((await tenants[0].run('echo', 1)).body).toBe(1);

  const operations = await times(ids.length, (index) => submits[index].api.operation(ids[index]));
  expect(operations.filter(({ status }) => status === 'queued')).toHaveLength(8);
  // Besides the four, there are the shared process and a spare.
  expect(childrenOf(server.pid).length).toBeLessThanOrEqual(6);

  open();
  for (const [index, id] of ids.entries()) expect((await submits[index].api.result(id)).body).toEqual({ attempt: 1 });
  expect(new Set(await Promise.all(ids.map((id) => began(server, id)))).size).toBe(12);
});

test('at-most-once work that is still waiting for a process at a shutdown goes back to the queue', async () => {
  const { site, server, tenants } = await serve({ SLOW_START_MS: '3000' }, '--grace', '0s');
  await tenants[0].run('once');
  const id = await tenants[1].submit('once');
  await expect.poll(async () => (await tenants[1].operation(id)).status).toBe('running');
  await server.stop();
  const next = (await site.serve('--workers', '0')).as(keyOf(TENANTS[1]));
  expect((await next.operation(id)).status).toBe('queued');
});

test('at-most-once work that its process died without beginning runs in another', async () => {
  const { server, tenants } = await serve();
  const [api] = tenants;
  const pid = (await api.run('once')).body;
  process.kill(pid, 'SIGSTOP');
  const id = await api.submit('once');
  await expect.poll(async () => (await api.operation(id)).status).toBe('running');
  process.kill(pid, 'SIGKILL');
  expect((await api.ended(id)).status).toBe('succeeded');
  expect(logOf(server).filter((line) => line.id === id && line.msg === 'began')).toHaveLength(1);
});
