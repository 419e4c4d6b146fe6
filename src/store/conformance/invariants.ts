/** Seeded random histories, for the combinations of features that no example covers. */
import fc from 'fast-check';
import { expect } from 'vitest';
import type { Claimed, StreamEntry } from '../store.js';
import { again, type Draft, fail, from, GAP_MS, gate, ids, order, succeed } from './builders.js';
import { brief, type It, type Rig } from './rig.js';

const IDS = ids('a', 6);
const sometimes = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });

const drafts = fc.record({
  id: fc.constantFrom(...IDS),
  ifExists: fc.constantFrom('reopen', 'reopen', 'share'),
  priority: fc.integer({ min: 0, max: 1 }),
  delayMs: fc.constantFrom(undefined, undefined, 100),
  key: sometimes(fc.constantFrom(...ids('k', 12))),
  sender: sometimes(fc.integer({ min: 1, max: 8 }).map((number) => from('till', number))),
  fingerprint: fc.constantFrom('same', 'same', 'same', 'other'),
  maxQueued: sometimes(fc.integer({ min: 2, max: 5 })),
  terms: fc.record({ startWithinMs: fc.constantFrom(undefined, undefined, 100) }),
  order: fc.boolean().map((block) => order({ serial: true, block })),
  gates: sometimes(fc.constant([gate('one')])),
});

const steps = fc.oneof(
  { weight: 3, arbitrary: fc.record({ draft: drafts }) },
  {
    weight: 3,
    arbitrary: fc.record({ action: fc.constantFrom('cancel', 'retry', 'remove'), id: fc.constantFrom(...IDS) }),
  },
  {
    weight: 2,
    arbitrary: fc.record({ verdict: fc.constantFrom(succeed(), fail(), again(), again({ delayMs: 100 })) }),
  },
  { weight: 2, arbitrary: fc.record({ claim: fc.constant(true) }) },
  { weight: 1, arbitrary: fc.record({ passMs: fc.constantFrom(100, 100, GAP_MS) }) },
);

/** One history's view of the store: a tenant, a task and ids of its own, so that one namespace serves them all. */
function scope(name: string) {
  return {
    tenant: name,
    tasks: [{ name }],
    id: (id: string) => `${name}-${id}`,
    draft: (draft: Exclude<Draft, string>) => ({ ...draft, id: `${name}-${draft.id}`, tenant: name, task: name }),
  };
}

/** Plays a history on one serial stream, and checks after each step what must always hold. */
async function play(rig: Rig, name: string, history: Record<string, unknown>[]): Promise<void> {
  const { tenant, tasks, id, draft } = scope(name);
  const leases: Claimed[] = [];
  let seen: { entries: StreamEntry[]; through: number } = { entries: [], through: 0 };

  for (const step of history) {
    if (step.draft) await rig.accept(draft(step.draft));
    if (step.passMs) await rig.pass(step.passMs);
    if (step.verdict && leases.length > 0) expect(await rig.settle(leases.pop(), step.verdict)).not.toBe('lost');
    if (step.action) {
      const { applied } = await rig.act({ kind: step.action }, id(step.id));
      if (applied && step.action === 'remove') seen.entries = seen.entries.filter((entry) => entry.id !== id(step.id));
    }
    const claimed = step.claim ? await rig.claim({ tasks }) : [];
    leases.push(...claimed);
    expect(leases.length, 'one lease at a time').toBeLessThanOrEqual(1);

    const page = await rig.page({ tenant });
    expect(page.through).toBeGreaterThanOrEqual(seen.through);
    expect(
      page.entries.filter(({ position }) => position <= seen.through),
      'what was shown',
    ).toEqual(seen.entries);
    for (const each of claimed) expect(await rig.positions(each.id), 'in order').toEqual([page.through + 1]);
    seen = page;
  }

  for (const lease of leases) await rig.settle(lease);
  await rig.pass(GAP_MS);
  // Each round clears a blocking failure, if one is in the way.
  for (const _ of IDS) {
    await rig.store.act({ kind: 'remove', onlyFailed: true }, IDS.map(id));
    await rig.drain({ tasks });
  }
  expect(await rig.store.ended(IDS.map(id)), 'everything reaches an outcome').toHaveLength(IDS.length);
  expect(
    await rig.submit(draft({ id: 'last', maxQueued: 1, order: order({ serial: true }), gates: [gate('one')] })),
  ).toEqual([`created ${id('last')}`]);
  expect(await rig.drain({ tasks, limit: 1 }), 'the key and the gate are free').toEqual([id('last')]);
}

export function invariants(it: It): void {
  it('answers a batch of submissions as it answers them one by one', async (rig) => {
    let runs = 0;
    async function outcome(batches: Exclude<Draft, string>[][]) {
      const name = `run${runs++}`;
      const { tenant, tasks, draft } = scope(name);
      const answers = [];
      for (const batch of batches) answers.push(...(await rig.accept(...batch.map(draft))));
      await rig.pass(GAP_MS);
      const seen = {
        answers: answers.map((answer) => [
          brief(answer),
          answer.operation?.position,
          answer.operation?.outlook?.waitsFor,
        ]),
        started: await rig.drain({ tasks }),
        shown: await rig.shown({ tenant }),
      };
      return JSON.stringify(seen, null, 1).replaceAll(name, '');
    }

    const property = fc.asyncProperty(fc.array(drafts, { minLength: 6, maxLength: 12 }), async (batch) => {
      expect(await outcome([batch])).toBe(await outcome(batch.map((each) => [each])));
    });
    await fc.assert(property, { seed: 1, numRuns: 20 });
  });

  it('keeps a serial stream in order, never changes what it has shown, and drains', async (rig) => {
    let runs = 0;
    const histories = fc.array(steps, { maxLength: 60, size: 'max' });
    await fc.assert(
      fc.asyncProperty(histories, (history) => play(rig, `run${runs++}`, history)),
      { seed: 1, numRuns: 30 },
    );
  });
}
