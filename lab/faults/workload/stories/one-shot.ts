/** Stories of work that has no steps. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../random.js';
import { LEASE_MS, RETRIES } from '../../settings.js';
import type { Request } from '../calls.js';
import { after, type Caller, type Story, submitting } from './story.js';

/** A slow attempt's rerun is slower, so that it is still running when the superseded attempt resumes from a pause. */
export function behaviour(random: Random): object {
  if (random.chance(0.06)) return { ms: random.between(20, 200), rerunMs: LEASE_MS };
  if (random.chance(0.03)) return { throws: random.between(1, RETRIES + 1) };
  return random.chance(0.01) ? { refuses: 1 } : {};
}

const simply = (weight: number, task: string, more?: (caller: Caller) => object, behave = behaviour): Story =>
  submitting(weight, (caller) => caller.request(task, { ...behave(caller.random), ...more?.(caller) }));

const keyAmong = (random: Random, count: number) => ({ key: `k${random.between(1, count)}` });

function anyKind({ random, request }: Caller, input: object): Request {
  const task = random.pick(['plain', 'once', 'exact', 'serial', 'results']);
  return request(task, { ...input, ...(/serial|results/.test(task) && keyAmong(random, 16)) });
}

export const ONE_SHOT_STORIES: Story[] = [
  simply(30, 'plain'),
  simply(12, 'once'),
  simply(8, 'exact', ({ random, hasTransactions }) => ({ transacts: hasTransactions && random.chance(0.5) })),
  simply(10, 'results', ({ random }) => keyAmong(random, 16)),
  simply(2, 'brief', ({ random }) => ({ file: random.chance(0.3) })),
  // A few attempts run longer than a lease, so that a worker that loses the store has a running attempt to stop.
  simply(8, 'serial', ({ random }) => ({
    ...keyAmong(random, 64),
    ...(random.chance(0.005) && { ms: 2 * LEASE_MS, rerunMs: 20 }),
  })),
  submitting(10, ({ random, request }) => ({ ...request('plain', behaviour(random)), key: undefined })),
  {
    weight: 3,
    tell(caller) {
      const { random } = caller;
      const headers = {
        'raincheck-delay': `${random.between(1, 500)}ms`,
        'raincheck-priority': `${random.between(0, 5)}`,
      };
      return caller.calls.submit({ ...anyKind(caller, {}), headers });
    },
  },
  // A sender submits its next four sequence numbers concurrently and shuffled, and sends one of them twice.
  {
    weight: 3,
    tell({ calls, random, request, sender }) {
      const { name } = sender;
      const batch = Array.from({ length: 4 }, () => ({
        ...request('results', { key: name, ...behaviour(random) }),
        key: undefined,
        sender: { name, number: ++sender.number },
      }));
      return Promise.all(random.shuffled([...batch, random.pick(batch)]).map((each) => calls.submit(each)));
    },
  },
  // Identical requests to `shared` get the same operation, and reopen it if it has failed.
  {
    weight: 1.5,
    async tell({ calls, random, request }) {
      const equal = { ...request('shared', { refuses: random.between(0, 1) }), key: undefined };
      const [id] = await Promise.all([calls.submit(equal), calls.submit(equal)]);
      if (id) await calls.outcome(id);
      await calls.submit(equal);
    },
  },
  after(
    1.5,
    ({ random, request }) => request('plain', { file: true, ...behaviour(random) }),
    async ({ calls }, id) => {
      const { result } = await calls.outcome(id);
      if (result?.url) await calls.download({ id, attempt: result.attempt, url: result.url });
    },
  ),
  // A quick operation finishes before an earlier slow one with the same key. The stream must still show them in order.
  after(
    1,
    ({ random, request }) => request('results', { ms: 400, rerunMs: 20, ...keyAmong(random, 16) }),
    async ({ calls, request }, _, { input: { key } }) => {
      const quick = await calls.submit(request('results', { key }));
      if (quick) await calls.outcome(quick);
      await calls.follow(`results/${key}/${calls.tenant}`);
    },
  ),
  // A cancel races with the handler's return. The cancel's response and a waiting reader must agree on the outcome.
  after(
    2,
    (caller) => anyKind(caller, { ms: caller.random.between(1, 60), file: caller.random.chance(0.2) }),
    async ({ calls, random }, id) => {
      const retries = random.chance(0.3);
      await Promise.all([calls.outcome(id), sleep(random.between(0, 100)).then(() => calls.act('cancel', id))]);
      await (retries ? calls.act('retry', id) : calls.look(id));
    },
  ),
  // A timeout, a cancel and the handler's return all race.
  after(
    0.3,
    ({ random, request }) => request('hasty', { ms: random.between(80, 160), rerunMs: 95 }),
    ({ calls, random }, id) =>
      Promise.all([calls.outcome(id), sleep(random.between(80, 300)).then(() => calls.act('cancel', id))]),
  ),
  after(
    1.5,
    (caller) =>
      caller.random.chance(0.3)
        ? caller.request('blocking', { refuses: 1, ...keyAmong(caller.random, 100) })
        : anyKind(caller, { refuses: 1 }),
    async ({ calls }, id) => {
      await calls.outcome(id);
      await calls.act('retry', id);
    },
  ),
  // Deletes an operation, which may be unfinished, and repeats its submit. The repeat must not run the work again.
  after(
    1,
    ({ random, request }) => request('plain', { ms: 30, file: random.chance(0.3) }),
    async ({ calls, random }, id, request) => {
      if (random.chance(0.7)) await calls.outcome(id);
      await calls.act('delete', id);
      await calls.submit(request);
    },
  ),
  // Submits that must be refused: a new input under a used key, an invalid input, and exactly-once without a key.
  after(
    1,
    ({ request }) => request('exact'),
    ({ calls, random, request }, _, { key }) => {
      const mistakes: Request[] = [
        { ...request('exact'), key, bad: 'used key' },
        { ...request('plain', { invalid: true }), bad: 'invalid' },
        { ...request('exact'), key: undefined, bad: 'invalid' },
      ];
      return calls.submit(random.pick(mistakes));
    },
  ),
];

const brisk = (random: Random): object => ({ ms: random.chance(0.1) ? 2 : 0, throws: random.chance(0.01) ? 1 : 0 });

/** Nothing here is slow or at-most-once, since either stops a worker from claiming ahead. */
export const SHORT_STORIES: Story[] = [
  simply(60, 'plain', undefined, brisk),
  simply(10, 'exact', undefined, brisk),
  simply(10, 'results', ({ random }) => keyAmong(random, 16), brisk),
  simply(15, 'serial', ({ random }) => keyAmong(random, 256), brisk),
  after(
    3,
    (caller) => caller.request('plain', brisk(caller.random)),
    ({ calls, random }, id) =>
      Promise.all([calls.outcome(id), sleep(random.between(0, 1000)).then(() => calls.act('cancel', id))]),
  ),
];
