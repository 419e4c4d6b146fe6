import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createBackend } from '../backend/backend.js';
import { Catalog } from '../backend/catalog.js';
import { OutputWriter } from '../output/output-writer.js';
import { storeAt } from '../store/open.js';
import { ReportedOutput } from './reported-output.js';

const texts = fc.array(fc.constantFrom('1', '2', '3'), { maxLength: 3 });
/** What one attempt emits outside steps and in each of three, how far it gets, and which gateway each report reaches. */
const attemptPlan = fc.record({
  parts: fc.array(fc.record({ outside: texts, inside: texts, fails: fc.boolean() }), { minLength: 3, maxLength: 3 }),
  crashesAfter: fc.integer({ min: 0, max: 12 }),
  gateways: fc.array(fc.integer({ min: 0, max: 1 }), { minLength: 16, maxLength: 16 }),
});

test('output is that of one clean run, through crashes, failed tries, repeats and changes of gateway', async () => {
  const store = await storeAt('memory:').open({ namespace: 'test' });
  const backend = createBackend(new Catalog([]), store, undefined, 'error');
  const gateways = [new ReportedOutput(backend), new ReportedOutput(backend)];
  const terms = { policy: '[]', keepForMs: 1000 };
  const retry = { kind: 'retry', failure: { code: '"c"', error: '{}' }, delayMs: 0, charged: false };

  const property = fc.asyncProperty(fc.array(attemptPlan, { minLength: 1, maxLength: 5 }), async (plans) => {
    const id = crypto.randomUUID();
    await store.write({ accept: [{ id, tenant: 't', task: id, input: '{}', terms, priority: 0, ifExists: 'join' }] });
    const stored = new Map<string, string[]>();
    let clean: string[] = [];
    for (const plan of plans) {
      const isLast = plan === plans.at(-1);
      const [attempt] = (
        await store.write({ claim: { worker: 'w', leaseMs: 60_000, limit: 1, tasks: [{ name: id }] } })
      ).claimed;
      const storedBefore = new Set(stored.keys());
      let number = 0;
      const report = async (change) => {
        if (!isLast && number >= plan.crashesAfter) return false;
        const gateway = plan.gateways[number++];
        const whole = { number, items: [], storedSteps: async () => (step) => storedBefore.has(step), ...change };
        for (const each of [gateway, 1 - gateway]) expect(await gateways[each].store(attempt, whole)).toBe(true);
        return true;
      };
      await report({});
      clean = [];
      let waits = false;
      for (const [index, { outside, inside, fails }] of plan.parts.entries()) {
        const name = `step ${index}`;
        await report({ items: outside.map((value) => ({ value })) });
        if (stored.has(name)) await report({ items: [{ replayed: name }] });
        else {
          waits = fails && !isLast;
          const [first, ...rest] = inside.map((value) => ({ value, step: name }));
          await report({ items: first ? [first] : [] });
          if ((await report({ items: rest, step: { name, retries: waits } })) && !waits) stored.set(name, inside);
        }
        if (waits) break;
        clean.push(...outside, ...(stored.get(name) ?? []));
      }
      await report({ ending: { failed: !isLast && !waits } });
      await store.write({ settle: [{ ...attempt, verdict: retry }] });
    }
    const { values } = await new OutputWriter({
      read: (query) => store.readJournal({ ...query, id, journal: 'output' }),
    }).inherit();
    expect(values.map(({ text }) => text)).toEqual(clean);
  });
  await fc.assert(property, { seed: 18, numRuns: 100 });
  await store.close();
});
