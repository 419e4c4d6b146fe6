import { expect, test } from 'vitest';
import { z } from 'zod';
import { counter, echo, fail, flow, OperationFailed, rig, TaskError, task } from './rig.js';

const upTo = (length) => Array.from({ length }, (_, n) => ({ n }));
const picky = task({
  name: 'picky',
  retries: 0,
  input: z.object({ n: z.number() }),
  run: ({ n }) => (n === 1 ? fail(new Error('secret')) : n),
});

test('a map keeps the order of its inputs through several appends and crashes, and starts each child once', async () => {
  const { counts, count } = counter();
  const child = task({ name: 'child', run: ({ n }) => count(n) && n });
  const { result } = await flow(
    async (_, ctx) => [await ctx.map('none', child, []), await ctx.map('all', child, upTo(1201))],
    {
      tasks: [child],
      crashAfterEachStep: true,
    },
  );
  expect(await result()).toEqual([[], upTo(1201).map(({ n }) => n)]);
  expect(new Set(Object.values(counts))).toEqual(new Set([1]));
});

test('concurrency holds children back, and the parent reports their progress without running', async () => {
  const slow = task({ name: 'slow', run: (_, ctx) => ctx.sleep('work', '1m') });
  const raincheck = await rig([
    slow,
    task({ name: 'flow', run: (_, ctx) => ctx.map('all', slow, upTo(5), { concurrency: 2 }) }),
  ]);
  const { id } = await raincheck.submit('flow', {}, { tenant: 'acme' });
  await raincheck.advance('1m');
  expect(await raincheck.get(id)).toMatchObject({ waitsFor: 'children', attempt: 1 });
  expect((await raincheck.get(id)).progress).toEqual({ done: 2, total: 5 });
  const children = await raincheck.list({ task: 'slow' });
  expect(await raincheck.get(children[0].id)).toMatchObject({
    parent: id,
    tenant: 'acme',
    status: 'queued',
    waitsFor: 'parent',
  });
  expect(await raincheck.finish(id)).toMatchObject({ attempt: 2, finishedAt: '2026-01-05T10:03:00.000Z' });
});

test('the first failure cancels the rest, and rejects with OperationFailed', async () => {
  let caught;
  const run = (_, ctx) =>
    ctx.map('all', picky, upTo(4), { concurrency: 1 }).catch((error) => {
      caught = error;
      throw error;
    });
  const { raincheck, error } = await flow(run, { tasks: [picky] });
  const children = (await raincheck.list({ task: 'picky' })).reverse();
  expect(children.map(({ status }) => status)).toEqual(['succeeded', 'failed', 'canceled', 'canceled']);
  expect(caught).toBeInstanceOf(OperationFailed);
  expect([caught.id, caught.error]).toEqual([
    children[1].id,
    { code: 'handler_error', message: 'The handler threw an error.' },
  ]);
  expect(error).toEqual({
    ...caught.error,
    detail: expect.stringMatching(`^Error: .+ · From operation ${caught.id}, the child for input 1 of step "all".$`),
  });
});

test("with 'continue' a failure or a bad input fails alone, and without it a bad input starts nothing", async () => {
  const inputs = [{ n: 0 }, { n: 1 }, { n: 'two' }];
  const lenient = await flow((_, ctx) => ctx.map('all', picky, inputs, { onFailure: 'continue' }), { tasks: [picky] });
  expect(await lenient.result()).toEqual([
    { status: 'succeeded', result: 0 },
    { status: 'failed', error: { code: 'handler_error', message: 'The handler threw an error.' } },
    {
      status: 'failed',
      error: { code: 'invalid_input', message: expect.stringMatching(/^Step "all", input 2: .*input\.n/) },
    },
  ]);
  const strict = await flow((_, ctx) => ctx.map('all', picky, inputs), { tasks: [picky] });
  expect([strict.error.code, await strict.raincheck.list({ task: 'picky' })]).toEqual(['invalid_input', []]);
});

test('children with one identity are one operation, which outlives a canceled parent that shares it', async () => {
  const { counts, count } = counter();
  const shared = task({
    name: 'shared',
    identity: ({ n }) => n,
    run: ({ n }, ctx) => ctx.sleep('work', '1m').then(() => count(n) && n),
  });
  const raincheck = await rig([
    shared,
    task({
      name: 'flow',
      run: (ns, ctx) =>
        ctx.map(
          'all',
          shared,
          ns.map((n) => ({ n })),
        ),
    }),
  ]);
  const [canceled, other] = [await raincheck.submit('flow', [1, 2]), await raincheck.submit('flow', [2, 3, 2])];
  await raincheck.drain();
  await raincheck.cancel(canceled.id);
  await raincheck.finish(other.id);
  expect([await raincheck.result(other.id), counts]).toEqual([[2, 3, 2], { 2: 1, 3: 1 }]);
});

test('a parent that returns cancels what it called, but not what it submitted', async () => {
  const waits = task({ name: 'waits', guarantee: 'exactly-once', run: (_, ctx) => ctx.waitFor('never') });
  const run = async (_, ctx) => {
    await Promise.race([ctx.call('loser', waits), ctx.sleep('limit', '1m')]);
    await ctx.submit('survivor', waits);
  };
  const { id, raincheck } = await flow(run, { tasks: [waits] });
  expect(await raincheck.list({ task: 'waits' })).toMatchObject([
    { status: 'running', parent: id },
    { status: 'canceled', parent: id },
  ]);
});

test('waiting for a child that needs what the parent or a grandparent holds is a deadlock', async () => {
  const order = { key: () => 'ada', mode: 'serial', stream: 'accounts' };
  const leaf = task({ name: 'leaf', order, run: () => 'ran' });
  const middle = task({ name: 'middle', run: (_, ctx) => ctx.call('leaf', leaf) });
  const tasks = [leaf, middle];
  for (const child of tasks) {
    const { error } = await flow((_, ctx) => ctx.call('child', child), { order, tasks });
    expect(error).toMatchObject({ code: 'deadlock', message: expect.stringContaining('serial key "ada"') });
  }
  expect((await flow((_, ctx) => ctx.call('self', 'flow'), { identity: () => 1 })).error.code).toBe('deadlock');
  expect((await flow((_, ctx) => ctx.submit('later', leaf), { order, tasks })).status).toBe('succeeded');
});

test("an at-most-once child's TaskError reaches the parent's caller", async () => {
  const once = task({
    name: 'once',
    guarantee: 'at-most-once',
    run: (_, ctx) => ctx.step('pay', () => fail(new TaskError('declined', 'No.'))),
  });
  expect((await flow((_, ctx) => ctx.call('pay', once), { tasks: [once, echo] })).error).toMatchObject({
    code: 'declined',
    message: 'No.',
  });
});

test('a parent whose child is canceled does not say that it was canceled itself', async () => {
  const waiter = task({ name: 'waiter', run: (_, ctx) => ctx.waitFor('never') });
  const { id, raincheck } = await flow((_, ctx) => ctx.call('label', waiter), { tasks: [waiter] });
  await raincheck.cancel((await raincheck.list({ task: 'waiter' }))[0].id);
  expect((await raincheck.finish(id)).error.message).toBe('A child of step "label" was canceled.');
});

/** Quick children can end within the first attempt, so the sleep makes sure of a replay. */
const replayedWith = (first, later) =>
  flow(async (_, ctx) => {
    const results = await ctx.map('all', 'echo', ctx.attempt === 1 ? first : later).catch(() => 'swallowed');
    await ctx.sleep('then', '1h');
    return results;
  });

test.each([
  [[1, 2, 3], [1, 2], /"all" began with 3 inputs, and now has 2.*ctx\.step/],
  [[1, 2, 3], [1, 3, 2], /"all" has other inputs.*another order.*ctx\.step.*rename/],
  [[1, 2, 3], [4, 5, 6], /other inputs/],
  [
    upTo(2),
    [
      { n: 1, done: true },
      { n: 0, done: true },
    ],
    /other inputs/,
  ],
  [upTo(1500), [...upTo(1500).filter(({ n }) => n !== 995), { n: 995 }], /other inputs/],
])('a replay never pairs results with other inputs: %#', async (first, later, message) => {
  expect((await replayedWith(first, later)).error.message).toMatch(message);
});

test.each([
  [
    [
      { n: 1, model: 'a' },
      { n: 2, model: 'a' },
    ],
    [
      { n: 1, model: 'b', more: 1 },
      { n: 2, model: 'b', more: 2 },
    ],
  ],
  [
    ['email', 'sms'],
    ['email', 'sms', 'push'],
  ],
])('but a deploy may add a field, change one that all share, or add inputs: %#', async (first, later) => {
  expect(await (await replayedWith(first, later)).result()).toEqual(first);
});

test.each(['call', 'map', 'submit'])("a %s's refusal is stored, and a retry by hand checks again", async (kind) => {
  let accepts = false;
  const strict = task({ name: 'strict', input: z.any().refine(() => accepts), run: () => 'ran' });
  const codes = [];
  const run = async (_, ctx) => {
    const refusal = await ctx[kind]('child', strict, [1]).then(
      () => undefined,
      (error) => error,
    );
    codes.push(refusal?.code);
    accepts = true;
    await ctx.sleep('again', '1s');
    if (refusal) throw refusal;
  };
  const { id, raincheck, retry } = await flow(run, { tasks: [strict] });
  expect(codes).toEqual(['invalid_input', 'invalid_input']);
  expect((await raincheck.steps(id))[0]).toMatchObject({ kind, status: 'failed', error: { code: 'invalid_input' } });
  expect(await retry()).toMatchObject({ status: 'succeeded' });
});
