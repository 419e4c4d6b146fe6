import { expect, test } from 'vitest';
import { echo, fail, flow, RetryLater, task } from './rig.js';

const stray = task({ name: 'stray', run() {} });
const many = (length, make) => Promise.all(Array.from({ length }, (_, index) => make(index)));

test.each([
  ['duplicate_step', /"a" was used twice.*Add an index/, (ctx) => ctx.step('a', () => 1).then(() => ctx.sleep('a', 1))],
  ['duplicate_step', /waitFor\("a"\) was called twice.*keep its promise/, (ctx) => many(2, () => ctx.waitFor('a'))],
  ['handler_error', /sleep "a" needs.*with its zone/, (ctx) => ctx.sleep('a', '2026-02-01T09:00')],
  [
    'handler_error',
    /"inner" was called inside step "outer".*Move it out/,
    (ctx) =>
      ctx.step('outer', async () => {
        await null;
        await ctx.sleep('inner', 1);
      }),
  ],
  ['invalid_output', /step "a".*value\.mean is NaN.*Use null/, (ctx) => ctx.step('a', () => ({ mean: Number.NaN }))],
  [
    'invalid_output',
    /"b" takes.*64 MB.*ctx\.file/,
    async (ctx) => {
      for (const name of 'ab') await ctx.step(name, () => 'x'.repeat(33 * 2 ** 20));
    },
  ],
  [
    'too_many_steps',
    /"10000" is past the limit of 10000 steps.*ctx\.map/,
    (ctx) => many(10_001, (index) => ctx.step(`${index}`, () => 1)),
  ],
  ['too_many_steps', /"all" is past the limit of 100000 inputs/, (ctx) => ctx.map('all', echo, Array(100_001))],
  ['handler_error', /name comes first/, (ctx) => ctx.step(() => 1)],
  ['handler_error', /"a" needs a function/, (ctx) => ctx.step('a', Promise.resolve())],
  ['handler_error', /sleep "a" needs a Date.*not "30"/, (ctx) => ctx.sleep('a', '30')],
  ['handler_error', /sleep "a" needs a Date/, (ctx) => ctx.sleep('a', new Date('soon'))],
  ['handler_error', /"a".*no option "timout". Did you mean "timeout"/, (ctx) => ctx.waitFor('a', { timout: '1s' })],
  ['handler_error', /"a".*concurrency must be a whole number/, (ctx) => ctx.map('a', echo, [], { concurrency: 0 })],
  ['handler_error', /"a".*priority must be/, (ctx) => ctx.call('a', echo, {}, { priority: 101 })],
  ['unknown_task', /"a" runs task "stray".*Export it/, (ctx) => ctx.call('a', stray)],
  ['unknown_task', /Did you mean "echo"/, (ctx) => ctx.submit('a', 'ecko')],
])('%s %s, whatever the handler catches', async (code, message, misuse) => {
  const { error, attempt } = await flow((_, ctx) => misuse(ctx).catch(() => 'swallowed'));
  expect({ ...error, attempt }).toEqual({ code, message: expect.stringMatching(message), attempt: 1 });
});

test('children go 32 deep, and no deeper', async () => {
  const run = (depth) => (input, ctx) =>
    input.depth === depth ? 'bottom' : ctx.call('down', 'flow', { depth: (input.depth ?? 0) + 1 });
  expect(await (await flow(run(32))).result()).toBe('bottom');
  expect((await flow(run(33))).error).toMatchObject({
    code: 'too_many_steps',
    message: expect.stringContaining('"down"'),
  });
});

test.each([
  (ctx) => ctx.sleep('a', 1),
  (ctx) => ctx.waitFor('a'),
  (ctx) => ctx.call('a', echo),
  (ctx) => ctx.map('a', echo, [1]),
  (ctx) => ctx.step('a', () => fail(new RetryLater(1))),
  () => fail(new RetryLater(1)),
])('an at-most-once task is refused %s', async (wait) => {
  const { error } = await flow((_, ctx) => wait(ctx), { guarantee: 'at-most-once' });
  expect(error.message).toMatch(/at-most-once.*ctx\.call/);
});

test('an at-most-once step is not retried, and its task may submit', async () => {
  let tries = 0;
  const run = async (_, ctx) => {
    await ctx.step('a', () => ++tries && fail(new Error())).catch(() => undefined);
    return ctx.submit('b', echo);
  };
  const { status, attempt } = await flow(run, { guarantee: 'at-most-once', crashAfterEachStep: true });
  expect([status, attempt, tries]).toEqual(['succeeded', 1, 1]);
});

test("a task's signals must be schemas by name", () => {
  expect(() => task({ name: 'a', run() {}, signals: ['approval'] })).toThrow('a schema for each signal');
  expect(() => task({ name: 'a', run() {}, signals: { approval: true } })).toThrow(
    'signals.approval must be a Standard Schema',
  );
});
