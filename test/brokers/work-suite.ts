/** How work is handed out through a broker. Only `testSharing` depends on which broker it is. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NOTICE_WINDOW } from '../../src/background/relay.js';
import { brokerSite, range } from './site.js';

export interface WorkBackend {
  /** Asked once for each test. */
  url(): string | Promise<string>;
  /** Unset for SQLite. */
  store?(): string;
}

const ranOnce = (ids: string[]) => ids.flatMap((id) => [`start ${id}`, `end ${id}`]);

const siteOn = async ({ url, store }: WorkBackend, env?: Record<string, string>) =>
  brokerSite(await url(), { store: store?.(), env });

export function testBacklog(backend: WorkBackend) {
  test('a backlog with no workers is one window of notices, and runs once though they are all lost', async () => {
    const site = await siteOn(backend);
    const api = await site.gateway();
    const heard = [];
    const interceptor = await site.intercept(['plain', 'once'], (notice) => heard.push(notice));
    const ids = [await api.submit('plain')];
    await expect.poll(() => heard).toEqual([{ task: 'plain', id: ids[0], number: 1 }]);
    for (const _ of range(11)) ids.push(...(await Promise.all(range(50).map(() => api.submit('plain')))));

    // By the time that a second gateway's notice is heard, its relay has seen the backlog too.
    const marker = await (await site.gateway()).submit('once');
    await expect.poll(() => heard.map(({ id }) => id)).toContain(marker);
    await expect.poll(() => heard.length).toBe(NOTICE_WINDOW + 1);
    expect(
      heard
        .filter(({ task }) => task === 'plain')
        .map(({ number }) => number)
        .sort((a, b) => a - b),
    ).toEqual(range(NOTICE_WINDOW).map((index) => index + 1));

    // If it stayed, it would go on taking most of the notices, and the test would be a race against its timeout.
    await interceptor.close();
    await site.work();
    await expect.poll(() => site.journal(ids).length).toBe(2 * ids.length);
    expect(site.journal(ids).toSorted()).toEqual(ranOnce(ids).toSorted());
  });
}

export function testUnreliableNotices(backend: WorkBackend) {
  test('guarantees and order hold while notices are dropped, repeated and reordered', async () => {
    const site = await siteOn(backend);
    const api = await site.gateway();
    const fates = fc.sample(fc.noBias(fc.constantFrom('drop', 'repeat', 'repeat', 'hold')), { seed: 5, numRuns: 200 });
    const held = [];
    let meddled = 0;
    await site.intercept(['serial', 'abreast', 'once'], (notice, link) => {
      const fate = fates[meddled++] ?? 'pass';
      if (fate === 'hold') held.push(notice);
      if (fate === 'drop' || fate === 'hold') return;
      const notices = [notice, ...(fate === 'repeat' ? [notice] : []), ...held.splice(0).reverse()];
      const messages = notices.map((each) => ({ to: { kind: 'work', task: each.task }, body: JSON.stringify(each) }));
      // Under pub/sub it hears its own repeats, so it stops when it runs out of fates.
      if (meddled <= fates.length) link.publish(messages).catch(() => undefined);
    });
    const submitted = { serial: [], abreast: [], once: [] };
    for (const n of range(12)) {
      for (const name of Object.keys(submitted)) {
        submitted[name].push(await api.submit(name, { key: 'k', n, flaky: name === 'serial' && n % 4 === 1 }));
      }
    }
    await expect.poll(() => meddled).toBeGreaterThan(12);
    await Promise.all([site.work('--concurrency', '3'), site.work('--concurrency', '3')]);

    for (const id of Object.values(submitted).flat()) expect((await api.ended(id)).status).toBe('succeeded');
    const attempts = submitted.serial.flatMap((id, n) => (n % 4 === 1 ? [id, id] : [id]));
    expect(site.journal(submitted.serial)).toEqual(ranOnce(attempts));
    expect(site.journal(submitted.once).toSorted()).toEqual(ranOnce(submitted.once).toSorted());
    const { outcomes } = (await api.get('/v1/streams/abreast/k')).body;
    expect(outcomes.map(({ id }) => id)).toEqual(submitted.abreast);
  });
}

export function testSharing(backend: WorkBackend) {
  test('a full worker holds up nothing, and a killed one loses nothing', async () => {
    const site = await siteOn(backend, { RAINCHECK_LEASE: '2s' });
    const full = await site.serve('--concurrency', '1');
    const gate = join(site.folder, 'gate');
    const slow = await full.submit('plain', { gate });
    await expect.poll(() => site.journal([slow])).toEqual([`start ${slow}`]);

    const api = await site.serve();
    const quick = await Promise.all(range(10).map((n) => api.run(n % 2 ? 'plain' : 'once', { n })));
    expect(quick.map(({ body }) => body.n)).toEqual(range(10));
    expect(site.journal([slow])).toEqual([`start ${slow}`]);

    await full.stop('SIGKILL');
    writeFileSync(gate, '');
    expect(await api.ended(slow)).toMatchObject({ status: 'succeeded', attempt: 2 });
  });

  test('a signal and a child each wake a waiting operation, and its step runs once', async () => {
    const site = await siteOn(backend);
    const api = await site.serve();
    const id = await api.submit('flow');
    await expect.poll(() => api.operation(id)).toMatchObject({ status: 'running', waitsFor: 'signal' });
    const gate = join(site.folder, 'gate');
    expect((await api.post(`/v1/operations/${id}/signals/go`, { gate })).status).toBe(200);
    await expect.poll(() => api.operation(id)).toMatchObject({ status: 'running', waitsFor: 'children' });
    writeFileSync(gate, '');
    expect((await api.result(id)).body).toEqual({ gate });
    expect(site.journal([id])).toEqual(ranOnce([id]));
  });
}

/** `comeBackEmpty` starts the broker on the same port, with no data. */
export function testOutage(
  backend: WorkBackend,
  outage: { kill(): Promise<unknown>; comeBackEmpty(): Promise<unknown> },
) {
  test('while it is down, submits are accepted and nothing starts; back empty, all run once', async () => {
    const site = await siteOn(backend);
    const api = await site.gateway();
    const before = await Promise.all(range(5).map(() => api.submit('once')));
    const early = await site.work('--only', 'plain,brief');
    expect((await api.run('plain', { n: 1 })).body).toEqual({ n: 1 });

    await outage.kill();
    const during = await Promise.all(range(5).map(() => api.submit('plain')));
    // A worker that read the store would start this before it expired.
    expect(await api.ended(await api.submit('brief'))).toMatchObject({ attempt: 0, error: { code: 'expired' } });
    await site.work('--only', 'once');

    await outage.comeBackEmpty();
    const ids = [...before, ...during];
    for (const id of ids) expect(await api.ended(id)).toMatchObject({ status: 'succeeded', attempt: 1 });
    expect(site.journal(ids).toSorted()).toEqual(ranOnce(ids).toSorted());
    expect((await early.stop()).code).toBe(0);
  }, 120_000);
}
