/** One whole flow, where there is no store to share or no process to run it in. */
import { expect, test } from 'vitest';
import { z } from 'zod';
import { task } from '../../src/index.js';
import { embedded } from '../library/embedded.js';
import { newGate } from '../rest/shared-server.js';
import { deployment } from '../rig/deployment.js';
import { FLOW_TASKS, flowApi } from './flow-api.js';

test('serve runs steps, a signal and a child on memory:', async () => {
  const api = flowApi(await (await deployment({ tasks: FLOW_TASKS, store: 'memory:' })).serve());
  const { gate: cure, open } = newGate(api);
  open();
  const id = await api.submit('curable', { cure });
  await api.waiting(id, 'signal');
  await api.sendSignal(id, 'approval', 'yes');
  const result = await api.value(id);
  expect(result).toEqual({ approval: 'yes', child: (await api.started(id, 'identifies'))[0] });
  expect(api.notes(id)).toEqual(['charge', 'ship']);
});

test.each([
  ['SQLite', {}],
  ['memory:', { store: 'memory:' }],
])("the library's own loop runs every kind of step on %s, with one slot", async (_, options) => {
  let charges = 0;
  const double = task({ name: 'double', input: z.number(), run: (n) => 2 * n });
  const order = task({
    name: 'order',
    signals: { approval: z.object({ n: z.number() }) },
    async run(_, ctx) {
      const charge = await ctx.step('charge', () => ++charges);
      const { n } = await ctx.waitFor('approval');
      await ctx.sleep('nap', '20ms');
      const doubled = await ctx.map('many', double, [n, await ctx.call('one', double, n)]);
      return { charge, doubled, survey: await ctx.submit('survey', double, 50) };
    },
  });
  const { raincheck } = await embedded([order, double], options);
  await raincheck.work({ concurrency: 1 });
  const { id } = await raincheck.submit(order);
  await expect.poll(() => raincheck.get(id)).toMatchObject({ status: 'running', waitsFor: 'signal' });
  await raincheck.signal(id, 'approval', { n: 3 });

  const { survey, ...rest } = await raincheck.result(id);
  expect([rest, charges, await raincheck.result(survey.id)]).toEqual([{ charge: 1, doubled: [6, 12] }, 1, 100]);
  const { steps } = await raincheck.steps(id);
  expect(steps.map(({ kind, status }) => [kind, status])).toEqual(
    ['step', 'signal', 'sleep', 'call', 'map', 'submit'].map((kind) => [kind, 'succeeded']),
  );
});
