/** Stories of steps, waits, children and output, on local and remote workers. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../random.js';
import { readOutput } from '../output-readers.js';
import { children, endlessChildren, nap, outputPlan, type Part, signal, step, steps } from '../plans.js';
import { behaviour } from './one-shot.js';
import { after, type Caller, PATIENTLY, type Story, submitting } from './story.js';

/** Requests a plan of the local task `flow` or, less often, of the remote TypeScript worker's. */
const flow =
  (plan: (random: Random) => Part[]) =>
  ({ random, request }: Caller) =>
    request(random.chance(0.15) ? 'far' : 'flow', { plan: plan(random) });

const inputs = (random: Random, most: number): object[] =>
  Array.from({ length: random.between(2, most) }, () => behaviour(random));

/** Waits for the parent, and counts its children once they are sure to exist. */
const withChildren = (weight: number, spawn: (random: Random) => Part): Story =>
  after(
    weight,
    flow((random) => [step(random, 'before'), spawn(random), step(random, 'after')]),
    async ({ calls }, id, { input }) => {
      const { state } = await calls.outcome(id, PATIENTLY);
      if (state === 'succeeded') calls.progress.operations += (input.plan as { inputs: object[] }[])[1].inputs.length;
    },
  );

export const FLOW_STORIES: Story[] = [
  submitting(
    3,
    flow((random) => steps(random, 4)),
  ),
  submitting(
    0.5,
    flow((random) => [{ kind: 'all', parts: steps(random, 6) }]),
  ),
  submitting(1.5, ({ random, request, hasTransactions }) => {
    const special = hasTransactions && random.chance(0.7) ? { transacts: true } : { file: true };
    return request('flow', { plan: [step(random, 'special', special), ...steps(random, 2)] });
  }),
  submitting(
    1.5,
    flow((random) => [step(random, 'before'), nap(random.between(1, 1500)), step(random, 'after')]),
  ),
  submitting(2.5, ({ random, request }) =>
    request(random.pick(['python', 'python', 'python-once', 'far-once']), {
      plan: steps(random, 2, { throws: false }),
    }),
  ),
  // A retry by hand keeps the steps that had finished.
  after(
    0.4,
    ({ random, request }) =>
      request(random.pick(['flow', 'far', 'python']), {
        plan: [...steps(random, 2), step(random, 'last', { refuses: true })],
      }),
    ({ calls }, id) => calls.outcome(id).then(() => calls.act('retry', id)),
  ),
  // Versions of the code add, drop and reorder steps, and deploys come while these wait.
  submitting(
    1,
    flow((random) => [
      step(random, 'moves', { versions: [0] }),
      step(random, 'added', { versions: [1, 2] }),
      step(random, 'stays'),
      step(random, 'dropped', { versions: [0, 1] }),
      step(random, 'moves', { versions: [1] }),
      nap(random.between(1000, 5000)),
      step(random, 'moves', { versions: [2] }),
    ]),
  ),
  // Two rival values race each other and the timeout. A later sleep makes the handler read the winner again.
  after(
    2,
    flow((random) => [signal(random.between(20, 300)), ...(random.chance(0.5) ? [nap(20)] : [])]),
    ({ calls, random }, id) =>
      Promise.all(['one', 'other'].map((value) => sleep(random.between(0, 700)).then(() => calls.signal(id, value)))),
  ),
  after(
    0.7,
    flow((random) => [step(random, 'before'), signal(), step(random, 'after')]),
    ({ calls, random }, id) => sleep(random.between(0, 300)).then(() => calls.signal(id, 'one')),
  ),
  submitting(
    0.4,
    flow((random) => {
      const parts = [
        nap(random.between(20, 200), 'slept'),
        children('call', 'plain', [{ ms: random.between(1, 100) }]),
      ];
      return [{ kind: 'race', name: 'race', parts }, nap(100)];
    }),
  ),
  withChildren(0.8, (random) => children('call', random.pick(['plain', 'once']), [behaviour(random)])),
  withChildren(0.2, (random) => children('call', 'python', [{ plan: steps(random, 1) }])),
  withChildren(0.4, (random) => children('submit', 'plain', [behaviour(random)])),
  withChildren(0.7, (random) =>
    children('map', 'plain', inputs(random, random.chance(0.02) ? 300 : 12), {
      concurrency: random.pick([4, undefined]),
      continues: random.chance(0.5),
    }),
  ),
  // The parent ends while its children cannot. It is canceled, or it returns after a race.
  after(
    0.5,
    flow((random) => [endlessChildren(random)]),
    async ({ calls, random }, id) => {
      await sleep(random.between(0, 800));
      while (![200, 404].includes(await calls.act('cancel', id))) await sleep(200);
    },
  ),
  submitting(
    0.2,
    flow((random) => [{ kind: 'race', name: 'race', parts: [endlessChildren(random), nap(random.between(1, 500))] }]),
  ),
  after(
    1.5,
    ({ random, request }) => {
      const task = random.pick(['flow', 'flow', 'far', 'python']);
      return request(task, { plan: outputPlan(random, task !== 'python') });
    },
    ({ calls, random }, id) => readOutput(calls, id, random),
  ),
];
