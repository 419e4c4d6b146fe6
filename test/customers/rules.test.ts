/** Limits, batches, uploads and schedules on `raincheck/testing`, where the clock moves only when told to. */
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Catalog } from '../../src/backend/catalog.js';
import { ADMIN } from '../../src/operations/caller.js';
import { Operations } from '../../src/operations/operations.js';
import { noInput } from '../../src/protocol/json.js';
import { counter, echo, fail, rig, TaskError, task } from '../replay/rig.js';

const SECOND = 1000;

describe('limits', () => {
  test('hold through retries and waits, whichever are set, and everything ends', async () => {
    const most = fc.option(fc.integer({ min: 1, max: 3 }), { nil: undefined });
    const limit = fc.record({ active: most, rate: most, counts: fc.constantFrom('starts', 'operations') });
    const story = fc.record({
      tenant: fc.constantFrom('a', 'b'),
      key: fc.constantFrom('x', 'y'),
      failures: fc.nat(2),
      naps: fc.boolean(),
    });
    const optionsOf = ({ active, rate, counts }) => ({
      maxActive: () => active,
      rateLimit: { max: () => rate, per: '10s', counts },
    });
    const property = fc.asyncProperty(
      limit,
      limit,
      fc.array(story, { minLength: 4, maxLength: 12 }),
      async (ofTenant, ofKey, stories) => {
        const [active, starts] = [new Map(), []];
        function isPast(limit, isCounted) {
          const since = raincheck.now - 10 * SECOND;
          const recent = starts.filter(({ at, attempt }) => at > since && (attempt === 1 || limit.counts === 'starts'));
          return (
            [...active.values()].filter(isCounted).length > limit.active || recent.filter(isCounted).length > limit.rate
          );
        }
        const work = task({
          name: 'work',
          perTenant: () => optionsOf(ofTenant),
          perKey: { key: ({ key }) => key, ...optionsOf(ofKey) },
          async run({ key, failures, naps }, ctx) {
            const { id, tenant, attempt } = ctx;
            starts.push({ tenant, key, attempt, at: raincheck.now });
            active.set(id, { tenant, key });
            if (isPast(ofTenant, (each) => each.tenant === tenant)) throw new TaskError('over', 'Past perTenant.');
            if (isPast(ofKey, (each) => each.tenant === tenant && each.key === key))
              throw new TaskError('over', 'Past perKey.');
            if (attempt <= failures) throw new Error('Again.');
            if (naps) await ctx.sleep('nap', '3s');
            active.delete(id);
          },
        });
        const raincheck = await rig([work]);
        for (const { tenant, ...input } of stories) await raincheck.submit(work, input, { tenant });
        await raincheck.advance('1h');
        expect((await raincheck.list()).map(({ status, error }) => error?.message ?? status)).toEqual(
          stories.map(() => 'succeeded'),
        );
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 12 });
  });

  test('a rate that counts operations does not hold up their retries', async () => {
    const perTenant = { rateLimit: { max: 1, per: '1h', counts: 'operations' } };
    const raincheck = await rig([
      task({ name: 'work', perTenant, run: (_input, ctx) => ctx.attempt > 1 || fail(new Error('Again.')) }),
    ]);
    expect([await raincheck.run('work'), raincheck.now.toISOString()]).toEqual([true, '2026-01-05T10:00:01.000Z']);
  });

  test("a key at its rate takes none of its tenant's places, and says when it will go", async () => {
    const perKey = { key: ({ key }) => key, rateLimit: { max: 1, per: '1m' } };
    const work = task({ name: 'work', perTenant: { maxActive: 1 }, perKey, run: () => 1 });
    const raincheck = await rig([work]);
    const ids = [];
    for (const key of ['busy', 'busy', 'busy', 'other']) ids.push((await raincheck.submit(work, { key })).id);
    await raincheck.drain();
    expect(await Promise.all(ids.map((id) => raincheck.get(id)))).toMatchObject([
      { status: 'succeeded' },
      { waitsFor: 'key_limit', ahead: 0, eta: '2026-01-05T10:01:00.000Z' },
      { waitsFor: 'key_limit', ahead: 1, eta: '2026-01-05T10:02:00.000Z' },
      { status: 'succeeded' },
    ]);
    expect((await raincheck.list({ status: 'queued' })).map(({ waitsFor }) => waitsFor)).toEqual([
      'key_limit',
      'key_limit',
    ]);
  });

  test.each([
    [1, [1], ['deadlock']],
    [2, [1], ['succeeded']],
    [2, [2], ['deadlock']],
    [3, [1, 1], ['succeeded', 'succeeded']],
  ])('with maxActive %i, recursion to depths %j gives %j', async (maxActive, depths, expected) => {
    const raincheck = await rig(recursive(maxActive));
    const ids = [];
    for (const depth of depths) ids.push((await raincheck.submit('deep', { depth })).id);
    await raincheck.drain();
    const endings = await Promise.all(ids.map((id) => raincheck.get(id)));
    expect(endings.map(({ status, error }) => error?.code ?? status)).toEqual(expected);
  });

  test('parents that fill every place, and each wait for one more, do not wait for ever', async () => {
    const raincheck = await rig(recursive(2));
    for (const pause of [0, '1s']) await raincheck.submit('deep', { depth: 1, pause });
    await raincheck.advance('1m');
    const parents = (await raincheck.list({ task: 'deep' })).filter(({ parent }) => !parent);
    expect(parents.map(({ status, error }) => error?.code ?? status)).toEqual(['deadlock', 'succeeded']);
  });

  test('a limit that is lowered under a waiting parent fails its wait, and frees its tenant', async () => {
    let maxActive = 2;
    const run = ({ count }, ctx) => (count ? ctx.map('parts', 'fan', Array(count).fill({})) : ctx.sleep('nap', '1s'));
    const raincheck = await rig([task({ name: 'fan', perTenant: { maxActive: () => maxActive }, run })]);
    const parent = await raincheck.submit('fan', { count: 4 });
    await raincheck.drain();
    maxActive = 1;
    const next = await raincheck.submit('fan');
    await raincheck.advance('1m');
    expect([(await raincheck.get(parent.id)).error?.code, (await raincheck.get(next.id)).status]).toEqual([
      'deadlock',
      'succeeded',
    ]);
    maxActive = 2;
    await raincheck.retry(parent.id);
    expect((await raincheck.finish(parent.id)).status).toBe('succeeded');
  });

  test('a limit that is lifted lets go of what waits, at the next submit', async () => {
    let rateLimit = { max: 1, per: '1h' };
    const raincheck = await rig([
      task({ name: 'work', perKey: { key: () => 'k', rateLimit: () => rateLimit }, run: () => 1 }),
    ]);
    for (const _ of [1, 2, 3]) await raincheck.submit('work');
    rateLimit = undefined;
    await raincheck.submit('work');
    await expect.poll(() => raincheck.drain().then(() => raincheck.list({ status: 'succeeded' }))).toHaveLength(4);
  });

  function recursive(maxActive) {
    const between = task({ name: 'between', run: (input, ctx) => ctx.call('down', 'deep', input) });
    async function run({ depth, pause }, ctx) {
      if (pause) await ctx.sleep('pause', pause);
      if (depth > 0) await ctx.call('down', between, { depth: depth - 1 });
    }
    return [task({ name: 'deep', perTenant: { maxActive }, run }), between];
  }

  test('a submit that waits to be stored still starts at its time', async () => {
    const raincheck = await rig([echo]);
    const { submitter } = raincheck.operations;
    const submission = await submitter.prepare(ADMIN, 'echo', noInput(), { at: '2026-01-05T11:00:00Z' });
    await raincheck.advance('10m');
    await submitter.accept(submission);
    expect((await raincheck.finish(submission.id)).startedAt).toBe('2026-01-05T11:00:00.000Z');
  });

  test('a child and a submit can start at a time', async () => {
    const parent = task({ name: 'parent', run: ({ at }, ctx) => ctx.call('later', echo, {}, { at }) });
    const raincheck = await rig([parent, echo]);
    const { id } = await raincheck.submit(
      parent,
      { at: '2026-01-07T10:00:00+01:00' },
      { at: new Date('2026-01-06T10:00:00Z') },
    );
    await raincheck.finish(id);
    expect((await raincheck.list()).map(({ createdAt, finishedAt }) => [createdAt, finishedAt])).toEqual([
      ['2026-01-06T10:00:00.000Z', '2026-01-07T09:00:00.000Z'],
      ['2026-01-05T10:00:00.000Z', '2026-01-07T09:00:00.000Z'],
    ]);
  });
});

describe('a batch', () => {
  async function finish(raincheck, id) {
    await raincheck.finish(id);
    const { results, ...counts } = await raincheck.result(id);
    const lines = String(await raincheck.file(results))
      .split('\n')
      .filter(Boolean);
    return { ...counts, results: lines.map((line) => JSON.parse(line).result) };
  }
  const numbers = (length) => Array.from({ length }, (_, n) => n);

  test("obeys its task's limits, and leaves room and the first turn to its tenant's other work", async () => {
    const order = [];
    const rateLimit = { max: 1, per: '1s' };
    const work = task({ name: 'work', maxQueued: 8, perTenant: { rateLimit }, run: (n) => order.push(n) && n });
    const raincheck = await rig([work]);
    const { id } = await raincheck.batch(work, numbers(20));
    await raincheck.advance('2s');
    expect((await raincheck.list({ task: 'work', status: 'queued' })).length).toBeLessThanOrEqual(4);
    await raincheck.submit(work, 'urgent');
    expect(await finish(raincheck, id)).toEqual({ succeeded: 20, failed: 0, results: numbers(20) });
    expect([order.indexOf('urgent'), raincheck.now.toISOString()]).toEqual([3, '2026-01-05T10:00:20.000Z']);
  });

  test("takes turns with its tenant's other batches, so that together they stay within maxQueued", async () => {
    const work = task({ name: 'work', maxQueued: 4, rateLimit: { max: 1, per: '1s' }, run: (n) => n });
    const raincheck = await rig([work]);
    const batches = [];
    for (const _ of [1, 2, 3]) batches.push(await raincheck.batch(work, numbers(5)));
    await raincheck.drain();
    expect((await raincheck.list({ task: 'work', status: 'queued' })).length).toBeLessThanOrEqual(2);
    expect((await raincheck.get(batches[2].id)).waitsFor).toBe('tenant_limit');
    for (const { id } of batches) expect((await finish(raincheck, id)).results).toEqual(numbers(5));
  });

  test('reaches the next key, however many inputs wait for the first', async () => {
    const perKey = { key: (n) => (n < 2300 ? 'first' : 'next'), rateLimit: { max: 1, per: '1h' } };
    const raincheck = await rig([task({ name: 'work', perKey, run: (n) => n })]);
    await raincheck.batch('work', numbers(2301));
    await raincheck.advance('2s');
    expect(await raincheck.list({ task: 'work', status: 'succeeded' })).toHaveLength(2);
  });

  test("is refused if its tenant's plan cannot be read, and says so if its results are too large", async () => {
    const broken = task({ name: 'broken', perTenant: () => fail(new Error('Down.')), run: () => 1 });
    const raincheck = await rig([broken, task({ name: 'large', run: () => 'x'.repeat(2000) })], { maxFile: '1kb' });
    await expect(raincheck.batch(broken, [{}])).rejects.toMatchObject({ code: 'unavailable' });
    expect((await raincheck.finish((await raincheck.batch('large', [{}])).id)).error.message).toMatch(
      /^Every child has ended/,
    );
  });

  test('stops at a cancel, and a retry runs only the rest', async () => {
    const { counts, count } = counter();
    const rateLimit = { max: 3, per: '1m' };
    const run = (n) => (count(n) && n === 1 ? fail(new TaskError('no', 'No.')) : n);
    const raincheck = await rig([task({ name: 'work', maxQueued: 12, rateLimit, run })]);
    const { id } = await raincheck.batch('work', numbers(10));
    await raincheck.drain();
    await raincheck.cancel(id);
    await raincheck.advance('1h');
    expect(counts).toEqual({ 0: 1, 1: 1, 2: 1 });
    await raincheck.retry(id);
    expect(await finish(raincheck, id)).toEqual({ succeeded: 9, failed: 1, results: numbers(10).with(1, undefined) });
    expect(Object.values(counts)).toEqual(Array(10).fill(1));
  });

  test('may be empty, end out of order, or repeat an identity', async () => {
    const run = async (n, ctx) => ctx.sleep('nap', (9 - n) * SECOND).then(() => n);
    const raincheck = await rig([task({ name: 'work', identity: (n) => n, run })]);
    for (const inputs of [[], [1, 2, 1, 1, 3, 2]]) {
      const { id } = await raincheck.batch('work', inputs);
      expect(await finish(raincheck, id)).toEqual({ succeeded: inputs.length, failed: 0, results: inputs });
    }
    expect(await raincheck.list({ task: 'work' })).toHaveLength(3);
  });
});

test('what was internal stays hidden from its tenant, in a batch too, and once its task has gone', async () => {
  const raincheck = await rig([task({ name: 'secret', internal: true, run: () => 1 })]);
  const options = { tenant: 'acme', idempotencyKey: 'k' };
  const { id } = await raincheck.batch('secret', [{}], options);
  await raincheck.submit('secret', {}, options);
  await raincheck.schedules.put('daily', { task: 'secret', cron: '0 0 * * *' }, { tenant: 'acme' });
  await raincheck.drain();
  const acme = { tenant: 'acme', admin: false };
  const backend = { ...raincheck.driver.backend, catalog: new Catalog([echo]) };
  for (const operations of [raincheck.operations, new Operations(backend, { maxBody: 1000 }, undefined)]) {
    expect([(await operations.list(acme, {})).operations, (await operations.schedules.list(acme)).schedules]).toEqual([
      [],
      [],
    ]);
    await expect(operations.get(acme, id)).rejects.toMatchObject({ code: 'unknown_operation' });
    await expect(operations.list(acme, { task: 'secret' })).rejects.toMatchObject({ code: 'unknown_task' });
    await expect(operations.submitter.submit(acme, 'secret', noInput(), options)).rejects.toMatchObject({
      code: 'unknown_task',
    });
  }
});

describe('uploads', () => {
  test('count in an identity, and a failure that is sent again keeps its links and steps', async () => {
    const { counts, count } = counter();
    const part = task({
      name: 'part',
      run: async ({ link, start }, ctx) => text(await ctx.open(link, { start, end: start + 1 })),
    });
    const whole = task({
      name: 'whole',
      uploads: { csv: '1kb' },
      identity: () => 'same',
      async run(_input, ctx) {
        const link = await ctx.step('keep', () => count('keep') && ctx.uploads.csv);
        if (count('run') === 1) throw new TaskError('no', 'Not yet.');
        const made = await ctx.step('copy', async () => ctx.file('copy', await ctx.open(link)));
        return ctx.map('parts', part, [
          { link, start: 0 },
          { link: made, start: 2 },
        ]);
      },
    });
    const raincheck = await rig([whole, part]);
    const submit = (csv) => raincheck.submit(whole, {}, { uploads: { csv } });
    const { id } = await submit('abcd');
    expect((await raincheck.finish(id)).status).toBe('failed');
    expect((await submit(new File(['abcd'], 'other.csv'))).id).toBe(id);
    await raincheck.finish(id);
    expect([await raincheck.result(id), counts.keep]).toEqual([['ab', 'cd'], 1]);
    expect((await submit({ data: Buffer.from('abce'), name: 'a.csv' })).id).not.toBe(id);
  });

  test('may be needed only for some inputs', async () => {
    const either = task({
      name: 'either',
      uploads: { csv: { max: 10, optional: ({ url }) => url !== undefined } },
      run: () => 1,
    });
    const raincheck = await rig([either]);
    await expect(raincheck.submit(either, {})).rejects.toThrow('needs the file "csv"');
    expect([
      await raincheck.run(either, { url: 'x' }),
      await raincheck.run(either, {}, { uploads: { csv: 'a' } }),
    ]).toEqual([1, 1]);
  });

  test('cannot be left out by a child or a batch', async () => {
    const needy = task({ name: 'needy', uploads: { csv: 10 }, run: () => 1 });
    const raincheck = await rig([needy, task({ name: 'parent', run: (_input, ctx) => ctx.call('child', needy) })]);
    await expect(raincheck.run('parent')).rejects.toThrow('needs the file "csv"');
    await expect(raincheck.batch(needy, [{}])).rejects.toThrow('needs the file "csv"');
  });
});

describe('a schedule', () => {
  const ticksOf = async (raincheck) =>
    (await raincheck.list({ task: 'echo' })).map(({ createdAt }) => createdAt.slice(5, 16)).reverse();

  test('ticks once a day across both changes of the clocks', async () => {
    const ticks = [];
    for (const now of ['2026-03-28T00:00:00Z', '2026-10-24T00:00:00Z']) {
      const raincheck = await rig([echo], { now });
      await raincheck.schedules.put('nightly', { task: echo, cron: '30 2 * * *', timezone: 'Europe/Paris' });
      await raincheck.advance('3d');
      ticks.push(await ticksOf(raincheck));
    }
    expect(ticks).toEqual([
      ['03-28T01:30', expect.stringMatching(/^03-29T01:[03]0$/), '03-30T00:30'],
      ['10-24T00:30', '10-25T00:30', '10-26T01:30'],
    ]);
  });

  test('neither loses nor repeats a tick when it is put again, and stops when it is deleted', async () => {
    const raincheck = await rig([task({ ...echo.options, keepFor: '1y' })]);
    const put = (input) =>
      raincheck.schedules.put('weekly', { task: 'echo', cron: '0 12 * * 1', input }, { tenant: 'acme' });
    await put(1);
    await raincheck.advance('3d');
    await put(2);
    await raincheck.advance('7d');
    await raincheck.schedules.delete('weekly', { tenant: 'acme' });
    await raincheck.advance('30d');
    const ticks = (await raincheck.list()).reverse();
    expect([await ticksOf(raincheck), ticks.map(({ tenant }) => tenant)]).toEqual([
      ['01-05T12:00', '01-12T12:00'],
      ['acme', 'acme'],
    ]);
    expect(await Promise.all(ticks.map(({ id }) => raincheck.result(id)))).toEqual([1, 2]);
  });

  test.each([
    ['latest', ['01-05T15:30', '01-05T16:00']],
    ['skip', ['01-05T16:00']],
  ])('with missed: %s, an outage gives %j', async (missed, expected) => {
    const raincheck = await rig([echo]);
    await raincheck.schedules.put('hourly', { task: echo, cron: '0 * * * *', missed });
    await raincheck.drain();
    // Nothing runs while the clock jumps.
    raincheck.clock.now += 5.5 * 3600 * SECOND;
    await raincheck.advance('45m');
    expect(await ticksOf(raincheck)).toEqual(expected);
  });
});
