/** Handlers that misbehave. Each logs "began", which tells a test that it runs, and in which process. */
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskError, task } from 'raincheck';

await sleep(Number(process.env.SLOW_START_MS ?? 0));

function announced(name, options, run) {
  return task({
    name,
    ...options,
    run(input, ctx) {
      ctx.log('began');
      return run(input, ctx);
    },
  });
}

const never = () => new Promise(() => {});
const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
function blockUntil(gate) {
  while (!existsSync(gate)) block(10);
}

async function waitAtGate({ gate }, ctx) {
  ctx.signal.addEventListener('abort', () => ctx.log('aborted', { reason: ctx.signal.reason.message }));
  while (!existsSync(gate)) await sleep(20, undefined, { signal: ctx.signal });
  return { attempt: ctx.attempt };
}

export const echo = task({ name: 'echo', run: (input) => input });
export const waits = announced('waits', { retries: 0 }, waitAtGate);
export const waitsAgain = announced('waits-again', { retries: 1 }, waitAtGate);
export const cooperative = announced('cooperative', { retries: 0, timeout: '300ms' }, waitAtGate);
export const deaf = announced('deaf', { retries: 0, timeout: '300ms' }, never);
export const spins = announced('spins', { retries: 0, timeout: '300ms' }, () => {
  for (;;);
});
export const brief = task({ name: 'brief', retries: 0, timeout: '700ms', run: () => 'done' });
export const spinsLater = announced('spins-later', { retries: 0, timeout: '300ms' }, async () => {
  await sleep(1);
  for (;;);
});

export const naps = announced('naps', { retries: 0, timeout: '1500ms' }, async (_, { signal }) => {
  for (let count = 0; count < 7; count++) await sleep(100, undefined, { signal });
});

/** Blocks for longer than the timeout of `naps` plus its time to stop. */
export const computes = announced('computes', { retries: 0 }, async ({ how }) => {
  if (how !== 'at once') await sleep(1);
  if (how === 'in a program') execFileSync('sleep', ['3']);
  else block(3000);
});

/** It needs many turns of the event loop, and waits for one of a neighbour's before each. */
export const steps = announced('steps', { retries: 0, timeout: '1500ms' }, async (_, { signal }) => {
  for (let count = 0; count < 100; count++) await sleep(1, undefined, { signal });
});

export const yields = announced('yields', { retries: 0 }, async ({ sliceMs }) => {
  for (let spent = 0; spent < 2500; spent += sliceMs) {
    block(sliceMs);
    await new Promise(setImmediate);
  }
});

const atMostOnce = { guarantee: 'at-most-once' };
const runOnce = (input, ctx) => (input?.how ? poisoned(input) : input?.gate ? waitAtGate(input, ctx) : process.pid);
/** Only where a test asks, since a worker with such tasks starts one more process. */
export const once = process.env.AT_MOST_ONCE && [
  announced('once', atMostOnce, runOnce),
  announced('once-too', atMostOnce, runOnce),
  task({ name: 'brief-once', ...atMostOnce, timeout: '700ms', run: () => 'done' }),
];

export const halfDone = announced('half-done', { retries: 0, timeout: '100ms' }, (_, { signal }) => {
  return new Promise((resolve) => signal.addEventListener('abort', () => resolve('half')));
});

export const blocks = announced('blocks', { retries: 1 }, ({ gate }, ctx) => {
  ctx.progress({ done: 0 });
  ctx.progress({ done: 1, total: 2, message: 'blocking' });
  blockUntil(gate);
  return { attempt: ctx.attempt };
});

/** Its first attempt outlives its lease, and then tries to leave a mark. */
export const stale = announced('stale', { retries: 1 }, async ({ gate }, ctx) => {
  if (ctx.attempt === 1) {
    blockUntil(gate);
    ctx.progress({ done: 99 });
    return { attempt: 1 };
  }
  return waitAtGate({ gate: `${gate}-2` }, ctx);
});

export const flaky = task({
  name: 'flaky',
  retries: 2,
  backoff: '150ms',
  run({ succeedOn }, { attempt }) {
    if (attempt !== succeedOn) throw new Error(`secret ${attempt}`);
    return { attempt };
  },
});

export const refuses = task({
  name: 'refuses',
  run() {
    throw new TaskError('no_such_site', 'There is no such site.');
  },
});

const POISONS = {
  exit: () => process.exit(0),
  signal: () => process.kill(process.pid, 'SIGKILL'),
  memory() {
    for (const hoard = []; ; ) hoard.push(new Array(1e6).fill(0.5));
  },
  exception: () =>
    setImmediate(() => {
      throw new Error('from a callback');
    }),
  rejection: () => void Promise.reject(new Error('from nowhere')),
};

function poisoned({ how }) {
  POISONS[how]();
  return never();
}

export const poison = announced('poison', { retries: 1 }, poisoned);

/** Its second attempt succeeds, but would crash any later attempt that ran in the same process. */
export const litters = announced('litters', { retries: 0 }, (_, ctx) => {
  if (ctx.attempt === 1) return never();
  if (globalThis.littered) process.exit(1);
  globalThis.littered = true;
  return 'done';
});

const fail = (thrown) => () => {
  throw thrown;
};
const circular = () => {
  const value = {};
  return Object.assign(value, { value });
};
const revoked = () => {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  return proxy;
};

const THROWN = {
  undefined: () => undefined,
  null: () => null,
  symbol: () => Symbol('odd'),
  bigint: () => 1n,
  bare: () => Object.create(null),
  circular,
  revoked,
  text: () => 'nul \0 and half \ud800',
  huge: () => new Error('x'.repeat(2e7)),
  getters: () => Object.defineProperties(new Error(), { stack: { get: fail(1) }, message: { get: fail(2) } }),
  inspect: () => ({ [Symbol.for('nodejs.util.inspect.custom')]: fail(null) }),
  taskError: () =>
    new TaskError(
      undefined,
      Object.assign(() => {}, { toString: () => '\0\ud800' }),
    ),
};

export const throws = task({ name: 'throws', retries: 0, run: ({ what }) => fail(THROWN[what]())() });

const RETURNED = {
  nothing: () => undefined,
  circular,
  bigint: () => ({ count: 1n }),
  function: () => () => {},
  symbol: () => Symbol('odd'),
  large: () => 'é'.repeat(60_000),
  deep: () => Array.from({ length: 100_000 }).reduce((inner) => [inner], []),
  toJSON: () => ({ toJSON: fail(new Error('secret')) }),
  bareToJSON: () => ({ toJSON: fail(Object.create(null)) }),
};

export const returns = task({ name: 'returns', run: ({ what }) => RETURNED[what]() });

const positive = { '~standard': { validate: (n) => (n > 0 ? { value: n } : { issues: [{ message: 'too small' }] }) } };
export const checked = task({ name: 'checked', output: positive, run: ({ n }) => n });

export const chatters = task({
  name: 'chatters',
  retries: 0,
  run({ lines, width, crash }, { log }) {
    for (let n = 0; n < lines; n++) {
      const fields = { n, text: 'x'.repeat(width) };
      if (n % 3 === 0) log('chatter', fields);
      else console[n % 3 === 1 ? 'log' : 'error'](JSON.stringify({ msg: 'chatter', ...fields }));
    }
    if (crash) process.kill(process.pid, 'SIGKILL');
    return 'said';
  },
});

export const talks = task({
  name: 'talks',
  run(_, ctx) {
    const { log, id, tenant, attempt, ...others } = { ...ctx };
    log('50% done', { rows: 3 });
    log.warn({ rows: 4 }, 'fields first');
    log('counted', 5, 'rows');
    log.error('it broke', new Error('the cause'));
    log.debug('too fine');
    log.child({ tenant: 'other', user: 7 }).info('clashing', { id: 42, level: 'gold' });
    others.signal.throwIfAborted();
    return { id, tenant, attempt, others: Object.keys(others).sort() };
  },
});
