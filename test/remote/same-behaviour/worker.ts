/** The same handlers as in `worker.py`. */
import { appendFileSync, existsSync } from 'node:fs';
import { buffer, text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Context, RetryLater, TaskError, task } from 'raincheck';

// biome-ignore lint/suspicious/noExplicitAny: the gateway has the schemas.
type Input = Record<string, any>;

class Declined extends Error {
  constructor(readonly reason: string) {
    super(`Declined: ${reason}`);
  }
}

const note = ({ trace }: Input, line: string) => appendFileSync(trace, `${line}\n`);

async function pass({ gate }: Input, ctx: Context) {
  while (!existsSync(gate)) await sleep(10, undefined, { signal: ctx.signal });
}

async function gated(input: Input, ctx: Context) {
  ctx.progress({ done: 1, total: 4, message: 'at the gate' });
  ctx.emit('before');
  await pass(input, ctx);
  ctx.emit('after');
  const step = await ctx.step('after', () => 'stored');
  return { attempt: ctx.attempt, step, file: await ctx.file('after.txt', 'written after') };
}

const handlers: Record<string, (input: Input, ctx: Context) => unknown> = {
  echo: (input, { id, task, tenant, attempt }) => ({ ...input, about: { id, task, tenant, attempt } }),
  unstorable: ({ kind }) => (kind === 'nan' ? { mean: Number.NaN } : 'x'.repeat(200_000)),
  fail({ kind, times }, ctx) {
    if (ctx.attempt > times) return ctx.attempt;
    throw kind === 'bug' ? new Error('a secret') : new TaskError('no_luck', 'No luck.', { retry: kind === 'retry' });
  },
  later({ at }, ctx) {
    if (ctx.attempt < 3) throw new RetryLater(at ? new Date(at) : '50ms');
    return ctx.attempt;
  },
  gated,
  once: gated,
  async spell(input, ctx) {
    ctx.log('Spelling.', { letters: 2 });
    ctx.emit(`try ${ctx.attempt}`);
    ctx.emit({ letter: 'é' });
    if (ctx.attempt > 1) return ctx.log.warn('At last.');
    await pass(input, ctx);
    throw new Error('Once more.');
  },
  async copy(_, ctx) {
    const { source } = ctx.uploads;
    const whole = await ctx.file('copy.bin', await ctx.open(source), { type: 'application/x-copy' });
    const note = await ctx.file('note.txt', 'héllo');
    const part = await text(await ctx.open(source, { start: 2, end: 5 }));
    return { name: source.name, whole, note, part, reread: (await buffer(await ctx.open(note))).toString() };
  },
  open: async ({ link }, ctx) => text(await ctx.open(link)),
  async order(input, ctx) {
    const receipt = await ctx.step('charge', () => {
      note(input, 'charge');
      ctx.emit('charged');
      return ctx.file('receipt.txt', 'paid');
    });
    try {
      await ctx.step('ship', () => {
        note(input, 'ship');
        ctx.emit(`shipping ${ctx.attempt}`);
        if (existsSync(input.gate) || ctx.attempt > input.times) return;
        if (input.kind === 'later') throw new RetryLater('20ms');
        throw input.kind === 'final' ? new TaskError('no_stock', 'None left.') : new Declined('closed');
      });
    } catch (error) {
      if (!input.compensates) throw error;
      await ctx.step('refund', () => {
        note(input, 'refund');
        if (!input.refunds?.includes(ctx.attempt)) throw new Error('The bank is busy.');
      });
      return error instanceof Declined ? { declined: error.reason } : { code: (error as TaskError).code };
    }
    return { receipt };
  },
  async misuse({ kind }, ctx) {
    try {
      await ctx.step('one', () => (kind === 'nested' ? ctx.step('two', () => 2) : kind === 'nan' ? Number.NaN : 1));
      await ctx.step('one', () => 1);
    } catch {
      return 'caught';
    }
  },
  async stoppable(input, ctx) {
    note(input, 'began');
    ctx.progress({ done: 0 });
    while (!existsSync(input.gate) && !ctx.signal.aborted) await sleep(10);
    if (ctx.signal.aborted) note(input, 'saw the stop');
    while (!existsSync(input.gate)) await sleep(10);
    note(input, 'ended');
    return 'done';
  },
  async overrun(input, ctx) {
    await pass(input, ctx).catch(() => note(input, 'stopped'));
    return 'too late';
  },
  block({ seconds }, ctx) {
    ctx.progress({ done: 1, message: 'blocking' });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, seconds * 1000);
    return ctx.attempt;
  },
  async crash(_, ctx) {
    const first = await ctx.step('first', () => ctx.attempt);
    if (ctx.attempt === 1) process.kill(process.pid, 'SIGKILL');
    return { first, attempt: ctx.attempt };
  },
};

export const tasks = Object.entries(handlers).map(([name, run]) =>
  task({ name: `${process.env.PREFIX}.${name}`, run }),
);
