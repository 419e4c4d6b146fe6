import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { hooks } from '../../src/task/hooks.js';
import { counter, echo, fail, flow, RetryLater, rig, TaskError, task } from './rig.js';

test('a crash after each step repeats only the code outside steps', async () => {
  const { counts, count } = counter();
  const { result } = await flow(
    async (_, ctx) => {
      count('outside');
      const values = [await ctx.step('a', () => count('a')), await ctx.step('b', () => void count('b'))];
      await ctx.sleep('rest', '2d');
      return [...values, await ctx.call('c', echo, { c: 1 })];
    },
    { crashAfterEachStep: true, retries: 0 },
  );
  expect(await result()).toEqual([1, null, { c: 1 }]);
  expect(counts).toEqual({ outside: 6, a: 1, b: 1 });
});

test('a large value is the same live and replayed, wherever its parts are cut', async () => {
  const large = '😀"'.repeat(2 ** 20 + 1);
  const run = async (_, ctx) => (await ctx.step('large', () => ({ large }))).large === large;
  expect(await (await flow(run)).result()).toBe(true);
  expect(await (await flow(run, { crashAfterEachStep: true })).result()).toBe(true);
});

test('each step has retries of its own, after a backoff that holds no slot, and the handler sees none', async () => {
  const { count } = counter();
  const flaky = (name) => () => (count(name) < 3 ? fail(new Error('Not yet.')) : name);
  const run = async (_, ctx) => [await ctx.step('a', flaky('a')).catch(() => 'seen'), await ctx.step('b', flaky('b'))];
  const raincheck = await rig([task({ name: 'flow', retries: 2, backoff: '1m', run })]);
  const { id } = await raincheck.submit('flow');
  await raincheck.advance('1m');
  expect(await raincheck.get(id)).toMatchObject({
    status: 'running',
    waitsFor: 'sleep',
    wakesAt: '2026-01-05T10:03:00.000Z',
  });
  expect(await raincheck.steps(id)).toMatchObject([
    { name: 'a', status: 'waiting', failures: 2, error: { message: 'Step "a" threw an error.' } },
  ]);
  expect((await raincheck.finish(id)).finishedAt).toBe('2026-01-05T10:06:00.000Z');
  expect(await raincheck.result(id)).toEqual(['a', 'b']);
});

test("a step's last failure fails the operation, with no further attempt and no leak", async () => {
  const { counts, count } = counter();
  const { error } = await flow((_, ctx) => ctx.step('a', () => count('a') && fail(new Error('secret'))), {
    retries: 2,
  });
  expect(error).toEqual({
    code: 'handler_error',
    message: 'Step "a" threw an error.',
    detail: expect.stringContaining('secret'),
  });
  expect(counts).toEqual({ a: 3 });
});

test('attempts that fail between steps are counted afresh after each step', async () => {
  const { count } = counter();
  const run = async (_, ctx) => {
    for (const name of ['a', 'b', 'c']) {
      await ctx.step(name, () => name);
      if (count(name) === 1) throw new Error('Once.');
    }
    throw new Error('Always.');
  };
  expect(await flow(run, { retries: 1 })).toMatchObject({
    attempt: 4,
    error: { detail: expect.stringContaining('Always.') },
  });
});

class ApiError extends Error {
  get isFinal() {
    return true;
  }
  describe() {
    return `${this.message}!`;
  }
}
class Declined extends ApiError {}
class Refused extends TaskError {}

test.each([
  [
    () => new TaskError('no', 'No.'),
    (error) => [error instanceof TaskError, error.code, error instanceof Refused],
    [true, 'no', false],
  ],
  [() => new Refused('no', 'No.'), (error) => [error instanceof Refused, error instanceof TaskError], [true, true]],
  [
    () => new TypeError('No.', { cause: new RangeError('Why.') }),
    (error) => [error instanceof TypeError, error.cause instanceof RangeError],
    [true, true],
  ],
  [
    () => new DOMException('No.', 'TimeoutError'),
    (error) => [error instanceof DOMException, error.name, error.code],
    [true, 'TimeoutError', 23],
  ],
  [() => new AggregateError([new TypeError('a')]), (error) => [error.errors[0] instanceof TypeError], [true]],
  [
    () => Object.assign(new Declined('No'), { code: 'E1', response: { status: 402, socket: process.stdout } }),
    (error) => [
      error instanceof ApiError,
      error instanceof Declined,
      error instanceof TypeError,
      error.code,
      error.response,
      error.isFinal,
      error.describe(),
    ],
    [true, true, false, 'E1', { status: 402 }, true, 'No!'],
  ],
  [
    () => z.object({ n: z.number() }).parse({}),
    (error) => [error instanceof z.ZodError, error.issues[0].path, Object.keys(error).includes('_zod')],
    [true, ['n'], false],
  ],
  [
    () => Object.assign(new Error('No.'), { ids: new Set([1]), names: new Map([[1, 'a']]) }),
    (error) => [error.ids, error.names],
    [new Set([1]), new Map([[1, 'a']])],
  ],
  [
    () => Object.defineProperty(new TaskError('no', 'No.'), 'status', { get: () => fail(new Error('No response.')) }),
    (error) => [error instanceof TaskError, error.code, error.status],
    [true, 'no', undefined],
  ],
  [
    () => Object.assign(new Error('No.'), { errors: [Object.assign(new Declined('No'), { code: 'E1' })] }),
    ({ errors: [first] }) => [first instanceof Declined, first.code],
    [true, 'E1'],
  ],
  [
    () => Object.assign(new Error('No.'), { lines: Array(1000).fill('x'.repeat(8000)) }),
    (error) => [JSON.stringify(error).length < 150_000],
    [true],
  ],
  [() => 'text', (error) => [error], ['text']],
])('an error is the same live and replayed: %s', async (make, look, expected) => {
  const seen = [];
  await flow(
    async (_, ctx) => {
      await ctx.step('a', () => fail(make())).catch((error) => seen.push(look(error)));
      await ctx.sleep('again', '1s');
    },
    { retries: 0 },
  );
  expect(seen).toEqual([expected, expected]);
});

test('RetryLater costs no retry, is not cut short by a signal, and inside a step repeats only that step', async () => {
  const { counts, count } = counter();
  const run = async (_, ctx) => {
    if (ctx.attempt < 3) throw new RetryLater('1h');
    await ctx.step('a', () => count('a'));
    await ctx
      .step('b', () => count('b') < 3 && fail(new RetryLater(new Date(raincheck.now.getTime() + 60_000))))
      .catch(() => count('caught'));
  };
  const raincheck = await rig([task({ name: 'flow', retries: 0, run })]);
  const { id } = await raincheck.submit('flow');
  await raincheck.drain();
  await raincheck.signal(id, 'poke');
  await raincheck.advance('59m');
  expect(await raincheck.get(id)).toMatchObject({ status: 'running', waitsFor: 'sleep', attempt: 1 });
  expect(await raincheck.finish(id)).toMatchObject({ status: 'succeeded', finishedAt: '2026-01-05T12:02:00.000Z' });
  expect(counts).toEqual({ a: 1, b: 3 });
});

test("a signal is given as its schema puts it out, with its defaults fixed, and after the wait's time is refused", async () => {
  const seen = [];
  const signals = { go: z.object({ at: z.coerce.date(), key: z.string().default(() => crypto.randomUUID()) }) };
  const run = async (_, ctx) => {
    seen.push(await ctx.waitFor('go'));
    return (await ctx.waitFor('late', { timeout: '1h' })) ?? 'timed out';
  };
  const { id, raincheck, result } = await flow(run, { signals });
  await expect(raincheck.signal(id, 'go', { at: 'soon' })).rejects.toThrow(/signal "go".*value\.at/);
  await raincheck.signal(id, 'go', { at: '2026-01-01' });
  await raincheck.finish(id);
  expect(seen).toEqual([{ at: new Date('2026-01-01'), key: expect.any(String) }, seen[0]]);
  expect(await result()).toBe('timed out');
  await expect(raincheck.signal(id, 'late')).rejects.toThrow('has timed out');
  await expect(raincheck.signal(id, 'other')).rejects.toThrow('has ended');
  expect(await raincheck.signal(id, 'go', { at: '2026-01-01' })).toMatchObject({ status: 'succeeded' });
});

test('outcomes reach the handler in the same order in every attempt', async () => {
  const call = fc.record({
    kind: fc.constantFrom('step', 'fails', 'sleep', 'call', 'submit', 'signal'),
    ms: fc.nat(3),
  });
  const branches = fc.array(fc.array(call, { minLength: 1, maxLength: 3 }), { minLength: 2, maxLength: 4 });
  const property = fc.asyncProperty(branches, fc.boolean(), async (program, crashAfterEachStep) => {
    const orders = [];
    const run = async (_, ctx) => {
      const order = [];
      orders.push(order);
      const calls = {
        step: (name, ms) => ctx.step(name, () => sleep(ms)),
        fails: (name, ms) => ctx.step(name, () => sleep(ms).then(() => fail(new Error()))),
        sleep: (name, ms) => ctx.sleep(name, ms * 1000),
        call: (name, ms) => ctx.call(name, echo, {}, { delay: ms * 1000 }),
        submit: (name) => ctx.submit(name, echo),
        signal: (name, ms) => ctx.waitFor(name, { timeout: ms * 1000 }),
      };
      const branch = async (steps, at) => {
        for (const [index, { kind, ms }] of steps.entries()) {
          await calls[kind](`${at}.${index}`, ms).catch(() => undefined);
          order.push(`${at}.${index}`);
        }
      };
      await Promise.all(program.map(branch));
      await ctx.sleep('replay', '1h');
    };
    expect(await flow(run, { crashAfterEachStep, retries: 1 })).toMatchObject({ status: 'succeeded' });
    expect(orders.at(-1)).toHaveLength(program.flat().length);
    for (const order of orders) expect(order).toEqual(orders.at(-1).slice(0, order.length));
  });
  await fc.assert(property, { seed: 16, numRuns: 40 });
});

test('a sleep or a signal can win a race against a step that is still running', async () => {
  const run = (_, ctx) =>
    Promise.race([
      ctx.step('slow', () => new Promise(() => {})),
      ctx.waitFor('stop'),
      ctx.sleep('limit', '1m').then(() => 'limit'),
    ]);
  const raincheck = await rig([task({ name: 'flow', run })]);
  const [signaled, timed] = [await raincheck.submit('flow'), await raincheck.submit('flow')];
  await raincheck.start();
  await expect.poll(() => raincheck.steps(timed.id)).toHaveLength(2);
  await raincheck.signal(signaled.id, 'stop', 'stopped');
  await expect.poll(() => raincheck.result(signaled.id).catch(() => undefined)).toBe('stopped');
  await raincheck.advance('1m');
  await raincheck.drain();
  expect(await raincheck.result(timed.id)).toBe('limit');
});

test('a branch that works outside any step is not stranded by a wait beside it', async () => {
  const { counts, count } = counter();
  const ask = (ctx) => sleep(5).then(() => ctx.step('ask', () => count('ask')));
  const { id, raincheck, result } = await flow((_, ctx) => Promise.all([ctx.waitFor('answer'), ask(ctx)]));
  await expect.poll(() => raincheck.drain().then(() => counts)).toEqual({ ask: 1 });
  await raincheck.signal(id, 'answer', 'yes');
  await raincheck.drain();
  expect(await result()).toEqual(['yes', 1]);
});

test.each([[[]], [[hooks({ around: (_, next) => next() })]]])('nor is an error that it throws lost', async (tasks) => {
  const broken = () => sleep(5).then(() => fail(new TaskError('broken', 'Broken.')));
  const { id, raincheck } = await flow((_, ctx) => Promise.all([ctx.waitFor('answer'), broken()]), { tasks });
  await expect.poll(async () => (await raincheck.finish(id)).error?.code).toBe('broken');
});

test('a wait that has not been awaited yet suspends nothing, and a forgotten step still counts', async () => {
  const early = await flow(async (_, ctx) => {
    void ctx.waitFor('never');
    await sleep(10);
    void ctx.step('forgotten', () => sleep(10, 'done'));
  });
  expect(early).toMatchObject({ status: 'succeeded', attempt: 1 });
  expect((await early.raincheck.steps(early.id))[1]).toMatchObject({ name: 'forgotten', value: 'done' });
  const failing = await flow((_, ctx) => void ctx.step('forgotten', () => fail(new TaskError('lost', 'Lost.'))));
  expect(failing.error.code).toBe('lost');
});

test('an around hook ends each time that the handler waits', async () => {
  const { counts, count } = counter();
  const around = (_, next) => count('acquired') && next().finally(() => count('released'));
  const { result } = await flow((_, ctx) => ctx.sleep('a', '1d').then(() => 'woke'), { tasks: [hooks({ around })] });
  expect([await result(), counts]).toEqual(['woke', { acquired: 2, released: 2 }]);
});

test('a step that is cut short by a timeout stores nothing', async () => {
  const work = (ctx) =>
    ctx.attempt > 1
      ? 'whole'
      : new Promise((resolve) => ctx.signal.addEventListener('abort', () => resolve('partial')));
  let began = false;
  const run = (_, ctx) =>
    ctx.step('a', () => {
      began = true;
      return work(ctx);
    });
  const raincheck = await rig([task({ name: 'flow', timeout: '1m', run })]);
  const { id } = await raincheck.submit('flow');
  await raincheck.start();
  await expect.poll(() => began).toBe(true);
  await raincheck.advance('2m');
  expect(await raincheck.result(id)).toBe('whole');
});

test('a file lasts if a step made it or links to it', async () => {
  let unlinked;
  const { raincheck, result } = await flow(async (_, ctx) => {
    const outside = await ctx.file('outside.txt', `attempt ${ctx.attempt}`);
    const linked = await ctx.step('link', () => outside);
    await ctx.step('make', async () => {
      unlinked = await ctx.file('inside.txt', 'inside');
    });
    await ctx.sleep('rest', '1d');
    return linked;
  });
  expect([String(await raincheck.file(await result())), String(await raincheck.file(unlinked))]).toEqual([
    'attempt 1',
    'inside',
  ]);
});

test('a time that a step gave, which is text, can be slept until', async () => {
  const run = async (_, ctx) => ctx.sleep('until', await ctx.step('due', () => new Date('2026-02-01T00:00:00Z')));
  expect(await flow(run)).toMatchObject({ status: 'succeeded', finishedAt: '2026-02-01T00:00:00.000Z' });
});

test('run() names the signal that it cannot send', async () => {
  const raincheck = await rig([task({ name: 'flow', run: (_, ctx) => ctx.waitFor('paid') })]);
  await expect(raincheck.run('flow')).rejects.toThrow(/waits for the signal "paid".*signal\(\)/);
});
