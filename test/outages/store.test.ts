import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test, vi } from 'vitest';
import { Sweeper } from '../../src/background/sweeper.js';
import { createRaincheck, task } from '../../src/index.js';
import { storeAt } from '../../src/store/open.js';
import { deployment } from '../rig/deployment.js';
import { tempFolder, untilTestEnds } from '../rig/process.js';
import { findPostgres, startPostgres } from '../services/postgres.js';
import { findRedis, startRedis } from '../services/redis.js';

const STORES = [
  { name: 'Postgres', found: findPostgres(), start: startPostgres },
  { name: 'Redis', found: findRedis(), start: startRedis },
];

/** Moves the clock of every Node process that is given these variables. */
function skewedBy(ms: number) {
  const preload = join(tempFolder(), 'skew.mjs');
  const skewed = `
    const now = Date.now;
    globalThis.Date = class extends Date {
      constructor(...given) { super(...(given.length ? given : [Date.now()])); }
      static now() { return now() + ${ms}; }
    };`;
  writeFileSync(preload, skewed);
  return { NODE_OPTIONS: `--import ${pathToFileURL(preload)}` };
}

for (const { name, found, start } of STORES) {
  describe.skipIf(!found)(name, () => {
    test.each([
      ['dead', 'kill', 'restart'],
      ['frozen', 'freeze', 'thaw'],
    ])('while it is %s submits are refused for good, and afterwards everything resumes', async (_, fail, mend) => {
      const server = await start(untilTestEnds);
      const site = await deployment({ store: server.url });
      const [api] = await Promise.all([site.serve('--workers', '0'), site.work()]);
      const gate = join(site.folder, 'gate');
      const id = await api.submit('gated', { gate });
      await expect.poll(async () => (await api.operation(id)).status).toBe('running');
      const waiting = api.run('gated', { gate });
      await expect.poll(async () => (await api.get('/v1/operations?status=running')).body.operations).toHaveLength(2);

      await server[fail]();
      writeFileSync(gate, '');
      const refused = await Promise.all([
        api.post('/v1/tasks/echo'),
        api.get('/readyz'),
        api.get(`/v1/operations/${id}`),
      ]);
      expect(refused.map(({ status, body }) => `${status} ${body.code}`)).toEqual(Array(3).fill('503 unavailable'));
      expect((await api.get('/healthz')).status).toBe(200);

      await server[mend]();
      expect((await waiting).body).toEqual({ attempt: 1 });
      await expect.poll(async () => (await api.get('/readyz')).status).toBe(200);
      expect((await api.result(id)).body).toEqual({ attempt: 1 });
      expect((await api.run('add', { a: 1, b: 2 })).body).toEqual({ sum: 3 });
      expect((await api.get('/v1/operations?task=echo')).body.operations).toEqual([]);
    });

    test('a process that starts after an outage gives living workers time to renew', async () => {
      const { url } = await start(untilTestEnds);
      const site = await deployment({ store: url });
      const [first, worker] = await Promise.all([site.serve('--workers', '0'), site.work('--lease', '1s')]);
      const gate = join(site.folder, 'gate');
      const id = await first.submit('gated', { gate });
      await expect.poll(async () => (await first.operation(id)).status).toBe('running');
      await first.stop();

      // To the store, a worker that has yet to reconnect is the same as one that is paused.
      untilTestEnds(() => worker.signal('SIGCONT'));
      worker.signal('SIGSTOP');
      const store = await storeAt(url).open({ namespace: site.namespace });
      untilTestEnds(() => store.close());
      await expect.poll(async () => (await store.sweep(1)).lapsed).toHaveLength(1);
      const second = await site.serve('--workers', '0');
      worker.signal('SIGCONT');
      writeFileSync(gate, '');
      expect((await second.result(id)).body).toEqual({ attempt: 1 });
    });

    test("workers whose clocks are a day out take no one's leases, and stamp nothing", async () => {
      const { url: store } = await start(untilTestEnds);
      const site = await deployment({ store });
      const api = await site.serve('--workers', '0');
      const skewed = (ms) => deployment({ store, env: { RAINCHECK_NAMESPACE: site.namespace, ...skewedBy(ms) } });
      const before = Date.now();
      const gate = join(site.folder, 'gate');
      const id = await api.submit('gated', { gate });
      const later = await api.submit('echo', {}, { 'raincheck-delay': '1h' });
      await (await skewed(-86_400_000)).work('--only', 'gated');
      await expect.poll(async () => (await api.operation(id)).status).toBe('running');
      // It has swept once by the time that it is ready.
      await (await skewed(86_400_000)).work();
      expect((await api.run('add', { a: 1, b: 2 })).body).toEqual({ sum: 3 });

      writeFileSync(gate, '');
      const { attempt, startedAt, finishedAt } = await api.ended(id);
      expect(attempt).toBe(1);
      expect([before, Date.parse(startedAt), Date.parse(finishedAt), Date.now()]).toSatisfy((times) =>
        times.every((time, index) => time >= (times[index - 1] ?? 0)),
      );
      expect((await api.operation(later)).waitsFor).toBe('delay');
    });

    test("a process whose clock is a day out, and whose first sweeps fail, starts by the store's clock", async () => {
      const { url: store } = await start(untilTestEnds);
      vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 86_400_000 });
      const sweeping = vi.spyOn(Sweeper.prototype, 'start').mockResolvedValue();
      untilTestEnds(() => {
        vi.useRealTimers();
        sweeping.mockRestore();
      });
      const tick = task({ name: 'tick', run() {} });
      const raincheck = createRaincheck({ tasks: [tick], store, logLevel: 'silent' });
      untilTestEnds(() => raincheck.close());
      const { next } = await raincheck.schedules.put('often', { task: 'tick', cron: '* * * * *' });
      expect(Date.parse(next) - vi.getRealSystemTime()).toBeLessThan(3_600_000);
    });
  });
}
