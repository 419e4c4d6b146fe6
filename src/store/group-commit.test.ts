import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { RaincheckError } from '../protocol/errors.js';
import { claimOf, ids, order, submission, succeed } from './conformance/builders.js';
import { GroupCommit } from './group-commit.js';
import { storeAt } from './open.js';
import { PATIENCE_MS } from './store.js';

/** On a real store. `before` sees each write first, and may hold it up or fail it. */
async function setUp(before = (_write): unknown => undefined, pipelines = undefined) {
  const store = await storeAt('memory:').open({ namespace: 'raincheck' });
  onTestFinished(() => store.close());
  const writes = [];
  const write = async (request, patienceMs) => {
    writes.push(request);
    await before(request);
    return store.write(request, patienceMs);
  };
  const claimFailures = [];
  const commits = new GroupCommit({ write, pipelines }, { written() {}, failed: (error) => claimFailures.push(error) });
  const accept = (id) => commits.accept(submission(id));
  const stored = async (wanted) => (await store.get(wanted)).flatMap((record) => record?.id ?? []);
  return { commits, accept, stored, writes, claimFailures };
}

/** Returns a function that advances the clock. */
function stopClock() {
  let now = 1_000_000;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  return (ms) => {
    now += ms;
  };
}

async function withWriteInFlight() {
  let release: () => void;
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  const rig = await setUp(() => held);
  const first = rig.accept('first');
  await expect.poll(() => rig.writes.length).toBe(1);
  return { ...rig, first, release };
}

test('what arrives during a write goes into the next, a thousand at most, and each gets its own answer', async () => {
  stopClock();
  const { accept, writes, release } = await withWriteInFlight();
  const answers = Promise.all(ids('a', 1200).map(accept));
  release();
  expect((await answers).map(({ operation }) => operation.id)).toEqual(ids('a', 1200));
  expect(writes.map((write) => write.accept.length)).toEqual([1, 1000, 200]);
});

test.for([
  ['plain', undefined, [1, 24]],
  ['to a stream', order(), [1]],
])('where the store keeps their order, one full write follows a %s one at once', async ([, inStream, sizes]) => {
  let release: () => void;
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  const { commits, accept, stored, writes } = await setUp(() => held, true);
  commits.claimant = { demand: () => claimOf({ limit: 100 }), receive: vi.fn() };
  const first = commits.accept(submission({ id: 'first', order: inStream }));
  await expect.poll(() => writes.length).toBe(1);
  const rest = ids('a', 60).map(accept);
  expect(writes.map((write) => write.accept.length)).toEqual(sizes);
  expect(writes.filter(({ claim }) => claim)).toHaveLength(1);
  release();
  await Promise.all([first, ...rest]);
  expect(await stored(ids('a', 60))).toHaveLength(60);
  const claimed = () =>
    commits.claimant.receive.mock.calls.flatMap(([, written]) => written.claimed.map(({ id }) => id));
  await expect.poll(claimed).toEqual(['first', ...ids('a', 60)]);
});

test('a submit that has waited too long is refused, and never written', async () => {
  const { accept, stored, release, first } = await withWriteInFlight();
  const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now() - PATIENCE_MS);
  const late = accept('late');
  clock.mockRestore();
  release();
  await expect(late).rejects.toMatchObject({ code: 'unavailable' });
  await first;
  expect(await stored(['first', 'late'])).toEqual(['first']);
});

test('a slow store gets short writes, with its renewals, and what cannot be written in time is refused', async () => {
  const pass = stopClock();
  const { commits, accept, stored, writes } = await setUp((write) =>
    Promise.resolve().then(() => pass(10 * write.accept.length)),
  );
  const answers = Promise.allSettled(ids('a', 2000).map(accept));
  await commits.renew({ id: 'a', fence: 1, leaseMs: 1000 });
  const accepted = (await answers).flatMap(({ value }) => value?.operation.id ?? []);
  expect(Math.max(...writes.map((write) => write.accept.length))).toBe(50);
  expect(writes[1].renew).toHaveLength(1);
  expect(accepted.length).toBeGreaterThan(250);
  expect(accepted.length * 10).toBeLessThan(PATIENCE_MS);
  expect(await stored(ids('a', 2000))).toEqual(accepted);
});

test('bad items fail alone, wherever they are in a batch', async () => {
  const property = fc.asyncProperty(fc.array(fc.boolean(), { minLength: 1 }), async (areBad) => {
    const { accept, stored } = await setUp((write) => {
      if (write.accept.some(({ id }) => id.startsWith('bad'))) throw new Error('It choked.');
    });
    const all = areBad.map((bad, index) => `${bad ? 'bad' : 'good'}${index}`);
    const answers = await Promise.allSettled(all.map(accept));
    expect(answers.map(({ status }) => status === 'rejected')).toEqual(areBad);
    expect(await stored(all)).toEqual(all.filter((id) => id.startsWith('good')));
  });
  await fc.assert(property, { seed: 20_260_105, numRuns: 25 });
});

test('an outage fails a batch in one try, and a lone claim is reported', async () => {
  const outage = new RaincheckError('unavailable', 'It is away.');
  const { commits, accept, writes, claimFailures } = await setUp(() => Promise.reject(outage));
  expect((await Promise.allSettled(['a', 'b'].map(accept))).map(({ reason }) => reason)).toEqual([outage, outage]);
  expect(writes).toHaveLength(1);
  commits.claimant = { demand: () => claimOf(), receive() {} };
  commits.claimSoon();
  await expect.poll(() => claimFailures).toEqual([outage]);
});

test('claims are carried by the writes that accept and settle', async () => {
  const { commits, accept, writes } = await setUp();
  const claimed = [];
  commits.claimant = { demand: () => claimOf({ limit: 1 }), receive: (_, written) => claimed.push(...written.claimed) };
  await Promise.all(['a', 'b'].map(accept));
  expect(await commits.settle({ id: 'a', fence: claimed[0].fence, verdict: succeed() })).toBe('applied');
  expect(claimed.map(({ id }) => id)).toEqual(['a', 'b']);
  expect(writes).toHaveLength(2);
});

test('many steps at once are split between two writes, in order, and a few are not', async () => {
  const { commits, accept, writes } = await setUp();
  await accept('a');
  const append = (texts) =>
    Promise.all(texts.map((text) => commits.append({ id: 'a', fence: 'f', entries: [{ text }] })));
  await append(ids('many', 64));
  await append(ids('few', 40));
  const batches = writes.slice(1).map((write) => write.append.map(({ entries }) => entries[0].text));
  expect(batches.map(({ length }) => length)).toEqual([32, 32, 40]);
  expect(batches.flat()).toEqual([...ids('many', 64), ...ids('few', 40)]);
});
