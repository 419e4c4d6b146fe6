import { AsyncResource } from 'node:async_hooks';
import { expect, test } from 'vitest';
import { RaincheckError } from '../../src/protocol/errors.js';
import { counter, fail, flow, RetryLater, rig, TaskError, task } from './rig.js';

const turn = () => new Promise((resolve) => setImmediate(resolve));
const quickly = { retries: 3, backoff: '1s' };

/** The output of a flow, and whether a reset has taken a position. */
async function outputOf({ raincheck, id }) {
  const { values } = await raincheck.operations.output({ admin: true }, id);
  const wasReset = values.some(({ position }, index) => position !== index + 1);
  return { values: await raincheck.output(id), wasReset };
}

test('values come back in order, as they were when they were emitted', async () => {
  const run = await flow((_, ctx) => {
    const value = { text: 'a\nb\0\ud800' };
    for (const each of [value, undefined, new Date(0)]) ctx.emit(each);
    value.text = 'changed';
  });
  const values = [{ text: 'a\nb\0\ud800' }, null, '1970-01-01T00:00:00.000Z'];
  expect(await outputOf(run)).toEqual({ values, wasReset: false });
});

test.each([
  ['something else', ['b'], ['b']],
  ['less', ['a'], ['a']],
  ['nothing', [], []],
])('a failed attempt is withdrawn when the retry emits %s', async (_, second, expected) => {
  const run = await flow((_, ctx) => {
    for (const value of ctx.attempt === 1 ? ['a', 'a'] : second) ctx.emit(value);
    if (ctx.attempt === 1) throw new Error('once');
  }, quickly);
  expect((await outputOf(run)).values).toEqual(expected);
});

test('the last attempt keeps its output, and a retry withdraws it as soon as it begins', async () => {
  const run = await flow(
    async (_, ctx) => {
      if (ctx.attempt === 3) return new Promise((resolve) => ctx.signal.addEventListener('abort', resolve));
      ctx.emit(ctx.attempt);
      throw new Error('again');
    },
    { retries: 1 },
  );
  expect([run.status, await run.raincheck.output(run.id)]).toEqual(['failed', [2]]);
  await run.raincheck.retry(run.id);
  await run.raincheck.start();
  await expect.poll(() => run.raincheck.output(run.id)).toEqual([]);
});

test.each([false, true])('a replay that repeats itself needs no reset (crashes: %s)', async (crashAfterEachStep) => {
  const run = await flow(
    async (_, ctx) => {
      for (const name of ['a', 'b']) {
        ctx.emit(`before ${name}`);
        await ctx.step(name, () => ctx.emit(`in ${name}`));
        await ctx.sleep(`after ${name}`, '1h');
      }
      ctx.emit('end');
      if (ctx.attempt < 8) throw new RetryLater('1h');
    },
    { crashAfterEachStep },
  );
  expect(await outputOf(run)).toEqual({ values: ['before a', 'in a', 'before b', 'in b', 'end'], wasReset: false });
});

test("where a replay differs, stored steps' output keeps its place among the new values", async () => {
  const run = await flow(async (_, ctx) => {
    ctx.emit(`start ${ctx.attempt}`);
    await ctx.step('a', () => ctx.emit('a'));
    if (ctx.attempt === 1) ctx.emit('only once');
    await ctx.step('b', () => ctx.emit('b'));
    await ctx.sleep('nap', '1h');
    ctx.emit('end');
  });
  expect((await outputOf(run)).values).toEqual(['start 2', 'a', 'b', 'end']);
});

test('a failed try is withdrawn from among the steps beside it, with whatever it left running', async () => {
  const { count } = counter();
  const run = await flow(async (_, ctx) => {
    const steady = ctx.step('steady', async () => {
      for (const value of [1, 2, 3, 4]) await turn().then(() => ctx.emit(value));
    });
    const flaky = ctx.step('flaky', async () => {
      const tries = count('flaky');
      ctx.emit(`try ${tries}`);
      await turn();
      if (tries > 1) return;
      setImmediate(() => ctx.emit('late'));
      throw new Error('once');
    });
    await Promise.all([steady, flaky]);
  }, quickly);
  expect((await outputOf(run)).values).toEqual([1, 2, 3, 4, 'try 2']);
});

test.each([
  [undefined, ['paid 1', 'between', 'shipped 2']],
  [{ fresh: true }, ['paid 2', 'between', 'shipped 2']],
])('a retry by hand with %j withdraws the steps that run again', async (how, expected) => {
  const { count, counts } = counter();
  const run = await flow(async (_, ctx) => {
    await ctx.step('pay', () => ctx.emit(`paid ${count('pay')}`));
    ctx.emit('between');
    await ctx.step('ship', () => {
      ctx.emit(`shipped ${count('ship')}`);
      if (counts.ship === 1) throw new TaskError('no_van', 'There is no van.');
    });
  });
  expect((await outputOf(run)).values).toEqual(['paid 1', 'between', 'shipped 1']);
  await run.retry(how);
  expect((await outputOf(run)).values).toEqual(expected);
});

test('an append whose answer is lost is sent again, and no value is doubled', async () => {
  const run = (_, ctx) => {
    ctx.emit(ctx.attempt);
    if (ctx.attempt === 1) throw new Error('once');
  };
  const raincheck = await rig([task({ name: 'flow', run, ...quickly })]);
  const { store } = raincheck.driver.backend;
  const write = store.write.bind(store);
  const { count } = counter();
  store.write = async (request) => {
    const written = await write(request);
    const isFirstTime = request.append && count(JSON.stringify(request.append)) === 1;
    return isFirstTime ? fail(new RaincheckError('unavailable', 'The connection broke.')) : written;
  };
  const { id } = await raincheck.submit('flow');
  expect([(await raincheck.finish(id)).status, await raincheck.output(id)]).toEqual(['succeeded', [2]]);
});

test('a canceled operation keeps its output, and gains none', async () => {
  const run = (_, ctx) => {
    ctx.emit('before');
    return new Promise((resolve) => ctx.signal.addEventListener('abort', () => resolve(ctx.emit('after'))));
  };
  const raincheck = await rig([task({ name: 'slow', run })]);
  const { id } = await raincheck.submit('slow');
  await raincheck.start();
  expect(await raincheck.output(id)).toEqual(['before']);
  await raincheck.cancel(id);
  await raincheck.drain();
  expect(await raincheck.output(id)).toEqual(['before']);
});

test.each([
  [() => ({ big: 1n }), /ctx.emit cannot be stored: value.big is a BigInt/, 0],
  [() => 'x'.repeat(2 ** 20), /1048578 bytes, past the limit of 1048576/, 0],
  [() => 'x'.repeat(2 ** 20 - 2), /limit of 16 MB for one operation/, 16],
  [() => 0, /limit of 500000 values for one operation/, 500_000],
])('a loop that emits %s fails clearly', async (value, message, kept) => {
  const run = await flow((_, ctx) => {
    for (;;) ctx.emit(value());
  });
  expect(run).toMatchObject({ attempt: 1, error: { code: 'invalid_output', message: expect.stringMatching(message) } });
  expect((await run.raincheck.output(run.id)).length).toBe(kept);
});

test('exactly the last 1,000 log lines are kept, across attempts', async () => {
  const run = await flow((_, ctx) => {
    for (let line = 0; line < [2513, 7, 30, 1][ctx.attempt - 1]; line++) ctx.log('line', { line });
    throw new Error('again');
  }, quickly);
  const lines = (attempt, from, to) => Array.from({ length: to - from }, (_, index) => [attempt, from + index]);
  expect((await run.raincheck.logs(run.id)).map(({ attempt, fields }) => [attempt, fields.line])).toEqual([
    ...lines(1, 1551, 2513),
    ...lines(2, 0, 7),
    ...lines(3, 0, 30),
    ...lines(4, 0, 1),
  ]);
});

test('a log line takes whatever it is given, at a bounded size', async () => {
  const circle: Record<string, unknown> = {};
  circle.self = circle;
  const run = await flow((_, { log }) => {
    log.debug('hidden');
    log.child({ user: 7 }).warn({ id: 1n }, 'fields first');
    log.error(new Error('it broke'));
    log('%d rows', 5);
    log('x'.repeat(1e6), { small: 1, large: 'y'.repeat(1e6), circle });
    log('getter', Object.defineProperty({}, 'bad', { enumerable: true, get: () => fail(new Error('no')) }));
  });
  const logs = await run.raincheck.logs(run.id);
  expect(logs).toMatchObject([
    { level: 'warn', message: 'fields first', attempt: 1, fields: { user: 7, id: '1' }, time: expect.any(String) },
    { level: 'error', message: 'it broke', fields: { err: { type: 'Error', stack: expect.any(String) } } },
    { level: 'info', message: '5 rows' },
    { fields: { small: 1, circle: expect.stringContaining('Circular') } },
    { message: 'getter' },
  ]);
  expect(JSON.stringify(logs[3]).length).toBeLessThan(6500);
});

test('a callback of a shared connection emits for the step that is running, whoever opened it', async () => {
  let connection;
  async function ask(ctx, words) {
    connection ??= new AsyncResource('connection');
    for (const word of words) await Promise.resolve().then(() => connection.runInAsyncScope(ctx.emit, null, word));
  }
  const { count } = counter();
  async function run(_input, ctx) {
    await ctx.step('one', () => ask(ctx, ['a', 'b']));
    await ctx.step('two', () => ask(ctx, ['c']).then(() => count(ctx.id) === 1 && fail(new Error('Again.'))));
    await ctx.sleep('nap', '1s');
    ctx.emit('d');
  }
  const raincheck = await rig([task({ name: 'chat', run })]);
  for (const _ of ['opens it', 'finds it open']) {
    const { id } = await raincheck.submit('chat');
    await raincheck.finish(id);
    expect(await raincheck.output(id)).toEqual(['a', 'b', 'c', 'd']);
  }
});
