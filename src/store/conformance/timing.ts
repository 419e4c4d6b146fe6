import { expect } from 'vitest';
import { EXPIRED } from '../failures.js';
import { again, fail, ids, serial, sleep, TASK } from './builders.js';
import { type It, T0 } from './rig.js';

const within100 = { terms: { startWithinMs: 100 } };

export function timing(it: It): void {
  it('holds a delayed operation until it is due', async ({ submit, pass, start }) => {
    await submit({ id: 'a', delayMs: 100 }, { id: 'now', delayMs: 0 });
    expect(await start()).toEqual(['now']);
    await pass(99);
    expect(await start()).toEqual([]);
    await pass(1);
    expect(await start()).toEqual(['a']);
  });

  it('puts delayed operations at the back, earliest due first', async ({ submit, pass, drain }) => {
    await submit({ id: 'late', delayMs: 300 }, { id: 'z', delayMs: 100 }, { id: 'y', delayMs: 100 }, 'before');
    await pass(300);
    await submit('after');
    expect(await drain()).toEqual(['before', 'z', 'y', 'late', 'after']);
  });

  for (const kind of ['delays', 'waits']) {
    it(`ends another task's timers, in order, while a crowd of ${kind} is still due`, async (rig) => {
      const other = { tasks: [{ name: 'other' }] };
      const crowd = ids('c', 60);
      await rig.submit(...crowd.map((id) => ({ id, delayMs: kind === 'delays' ? 100 : 0 })), {
        id: 'z',
        task: 'other',
      });
      for (const id of [...(await rig.start({ limit: 60 })), ...(await rig.start(other))])
        await rig.settle(id, sleep(T0 + (id === 'z' ? 101 : 100)));
      await rig.submit(...ids('o', 7).map((id) => ({ id, task: 'other', delayMs: 100 })));
      rig.advance(101);
      for (let sweeps = 0; sweeps < 5; sweeps++) expect((await rig.store.sweep(5)).nextInMs).toBe(0);
      const started = await rig.drain(other);
      expect([started.filter((id) => id !== 'z'), started.includes('z')]).toEqual([ids('o', 7), true]);
      await rig.pass(0);
      expect(await rig.drain()).toEqual(crowd);
    });
  }

  it("ends another task's timer while a crowd that is spread over many tasks is still due", async (rig) => {
    const crowd = ids('c', 80).map((id, at) => ({ id, task: `crowd${at % 8}`, delayMs: 100 }));
    await rig.submit(...crowd, { id: 'z', task: 'other', delayMs: 101 });
    rig.advance(101);
    for (let sweeps = 0; sweeps < 3; sweeps++) await rig.store.sweep(16);
    expect(await rig.drain({ tasks: [{ name: 'other' }] })).toEqual(['z']);
  });

  it("does not leave a task's timers behind a crowd because it had a burst of them", async (rig) => {
    const other = { tasks: [{ name: 'other' }] };
    const delayed = (names: string[], delayMs: number, task = TASK) => names.map((id) => ({ id, task, delayMs }));
    await rig.submit(
      ...delayed(ids('c', 60), 100),
      ...delayed(ids('o', 7), 101, 'other'),
      ...delayed(['z'], 200, 'other'),
    );
    for (const ms of [101, 0, 0, 0, 99, 0, 0, 0]) {
      rig.advance(ms);
      await rig.store.sweep(5);
    }
    expect(await rig.drain(other)).toEqual([...ids('o', 7), 'z']);
  });

  it('keeps the priority of a delayed operation', async ({ submit, pass, drain }) => {
    await submit('a', { id: 'b', delayMs: 100, priority: 1 });
    await pass(100);
    expect(await drain()).toEqual(['b', 'a']);
  });

  it('lets others pass a backoff, and then gives back its place', async ({ run, submit, pass, start, drain }) => {
    await run('a', again({ delayMs: 100 }));
    await submit('b', 'c');
    await pass(99);
    expect(await start({ limit: 1 })).toEqual(['b']);
    await pass(1);
    expect(await drain()).toEqual(['a', 'c']);
  });

  it('does not delay a retry by hand', async ({ submit, cancel, retry, drain, pass }) => {
    await submit({ id: 'a', delayMs: 100 });
    await cancel('a');
    await retry('a');
    expect(await drain()).toEqual(['a']);
    await pass(100);
    expect(await drain()).toEqual([]);
  });

  it('fails what has not started in time', async ({ submit, pass, statuses, get, store }) => {
    await submit({ id: 'a', terms: { startWithinMs: 100, keepFailedForMs: 500 } });
    await pass(99);
    expect(await statuses('a')).toEqual(['queued']);
    await pass(1);
    const expired = { status: 'failed', error: EXPIRED.error, attempt: 0, finishedAt: T0 + 100, keptUntil: T0 + 600 };
    expect(await get('a')).toMatchObject(expired);
    expect(await store.attempts('a')).toEqual([]);
  });

  it('never starts what is past its deadline, swept or not', async ({ submit, advance, start, pass, listed }) => {
    const stale = ids('a', 30);
    await submit(...stale.map((id) => ({ id, ...within100 })), { id: 'b', terms: { startWithinMs: 101 } }, 'c');
    advance(100);
    expect(await start({ limit: 2 })).toEqual(['b', 'c']);
    await pass(0);
    expect(await listed({ code: EXPIRED.code, oldestFirst: true })).toEqual(stale);
  });

  it('counts the deadline from the end of a delay', async ({ submit, pass, statuses }) => {
    await submit({ id: 'a', delayMs: 1000, ...within100 });
    await pass(1099);
    expect(await statuses('a')).toEqual(['queued']);
    await pass(1);
    expect(await statuses('a')).toEqual(['failed']);
  });

  it('expires what waits behind a serial head', async ({ begin, pass, settle, drain, shown }) => {
    await begin(serial('a'), serial('b', {}, within100), serial('c'));
    await pass(100);
    await settle('a');
    expect(await drain()).toEqual(['c']);
    expect(await shown()).toEqual(['1 a succeeded', '2 b failed', '3 c succeeded']);
  });

  it('has no deadline once it has started', async ({ begin, start, pass, settle }) => {
    await begin({ id: 'a', ...within100 });
    await pass(200);
    expect(await settle('a', again({ delayMs: 200 }))).toBe('applied');
    await pass(1000);
    expect(await start()).toEqual(['a']);
  });

  it('does not expire what was canceled', async ({ submit, cancel, pass, statuses }) => {
    await submit({ id: 'a', ...within100 });
    await cancel('a');
    await pass(100);
    expect(await statuses('a')).toEqual(['canceled']);
  });

  it('starts the deadline afresh at a retry or a reopen', async ({ run, pass, retry, submit, statuses }) => {
    await run({ id: 'a', ...within100 }, fail());
    await submit({ id: 'b', ...within100 });
    await pass(1000);
    await retry('a');
    await submit({ id: 'b', ifExists: 'reopen', ...within100 });
    await pass(99);
    expect(await statuses('a', 'b')).toEqual(['queued', 'queued']);
    await pass(1);
    expect(await statuses('a', 'b')).toEqual(['failed', 'failed']);
  });
}
