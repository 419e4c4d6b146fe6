/** Random flows that fail, wait, crash and differ between attempts, read by callers who come and go. */
import { expect, test } from 'vitest';
import { operationEvents } from '../../src/api/events/sources.js';
import { ADMIN } from '../../src/operations/caller.js';
import { OutputTail } from '../../src/operations/read/output-tail.js';
import { rig, task } from '../replay/rig.js';

const RUNS = Number(process.env.RAINCHECK_OUTPUT_RUNS ?? 40);
const turn = () => new Promise((resolve) => setImmediate(resolve));

function randomFrom(seed: number) {
  let state = seed * 2654435761;
  return (below: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

/** Each value is `[part, run of that part, index]`. `clean` gives each part's values, from the run that counts. */
function randomFlow(random, look: () => Promise<void>) {
  const kinds = ['same', 'differs', 'steps', 'steps', 'sleep', 'throws'];
  const parts = Array.from({ length: 2 + random(6) }, () => ({
    kind: kinds[random(kinds.length)],
    width: 1 + random(3),
  }));
  const size = () => [0, 1, 2, 5, 300][random(5)];
  const sizes = parts.map(size);
  const clean = new Map<string, unknown[]>();
  let runs = 0;
  let failures = 0;
  const mayFail = () => {
    if (random(3) === 0 && ++failures < 8) throw new Error('unlucky');
  };
  async function emitAll(ctx, name: string, run: number, count: number) {
    const values = Array.from({ length: count }, (_, index) => [name, run, index]);
    clean.set(name, values);
    for (const value of values) {
      ctx.emit(value);
      if (random(count) < 2) await look();
    }
  }
  async function run(_, ctx) {
    for (const [at, { kind, width }] of parts.entries()) {
      if (kind === 'same') await emitAll(ctx, `${at}`, 0, sizes[at]);
      if (kind === 'differs') await emitAll(ctx, `${at}`, random(2), size());
      if (kind === 'sleep') await ctx.sleep(`${at}`, '1m');
      if (kind === 'throws') mayFail();
      if (kind !== 'steps') continue;
      const step = (name) => ctx.step(name, () => emitAll(ctx, name, ++runs, size()).then(mayFail));
      await Promise.all(Array.from({ length: width }, (_, index) => step(`${at}.${index}`)));
    }
  }
  return { run, clean };
}

/** Keeps nothing between reads but a position, as a caller who reconnects to any gateway does. */
class Reader {
  values: unknown[] = [];
  position = 0;

  obey({ reset, values }, most = Number.POSITIVE_INFINITY) {
    if (reset) {
      expect(reset.keep).toBeLessThan(this.values.length);
      expect(reset.position).toBeGreaterThan(this.position);
      this.values.length = reset.keep;
      this.position = reset.position;
    }
    for (const { position, text } of values.slice(0, most)) {
      if (position <= this.position) throw new Error(`Position ${position} came after ${this.position}.`);
      this.values.push(JSON.parse(text));
      this.position = position;
    }
  }
}

test.each(Array.from({ length: RUNS }, (_, seed) => seed + 1))('seed %i ends with one clean run', async (seed) => {
  const random = randomFrom(seed);
  const readers = Array.from({ length: 4 }, () => new Reader());
  const busy = new Set<Reader>();
  const tailOf = ({ position }: Reader) => new OutputTail(store, undefined, id, position);
  const look = async () => {
    await turn();
    const reader = readers[random(readers.length)];
    if (busy.has(reader)) return;
    busy.add(reader);
    reader.obey(await tailOf(reader).read(), [0, 1, 100, 1000][random(4)]);
    busy.delete(reader);
  };
  const { run, clean } = randomFlow(random, look);
  const raincheck = await rig([task({ name: 'flow', run, retries: 20, backoff: random(2) * 1000 })], {
    crashAfterEachStep: seed % 2 === 0,
  });
  const { operations, driver } = raincheck;
  const { store } = driver.backend;
  const { id } = await raincheck.submit('flow');

  const live = new Reader();
  const following = (async () => {
    const quotas = { answers: { require() {}, add() {} } };
    const session = { ...ADMIN, operations, gateway: { quotas }, view: () => ({}) };
    for await (const events of operationEvents(session, id, { output: true }, new AbortController().signal)) {
      for (const { event, id: position, data } of [events].flat()) {
        if (event === 'reset') live.obey({ reset: { ...JSON.parse(data), position }, values: [] });
        if (event === 'output') live.obey({ values: [{ position, text: data }] });
      }
    }
  })();
  expect((await raincheck.finish(id)).status).toBe('succeeded');
  driver.backend.events.emit('ended', id);
  await following;

  const output = await raincheck.output<[string]>(id);
  for (const [name, values] of clean) expect(output.filter(([part]) => part === name)).toEqual(values);
  const order = output.map(([part]) => Number.parseInt(part, 10));
  expect(order).toEqual(order.toSorted((one, other) => one - other));
  await expect.poll(() => busy.size).toBe(0);
  for (const reader of [live, ...readers]) {
    const tail = tailOf(reader);
    do reader.obey(await tail.read());
    while (tail.hasMore);
    expect(JSON.stringify(reader.values)).toBe(JSON.stringify(output));
  }
});
