/** The transaction tasks that are the same on SQLite and Postgres. */
import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskError, task } from 'raincheck';
import { z } from 'zod';

export function refuse(): never {
  throw new TaskError('refused', 'No.');
}

/** Ignores `ctx.signal`, so only the transaction's fence can stop the write that follows. */
export async function waitAtGate(gate, ctx) {
  ctx.log('began');
  while (!existsSync(gate)) await sleep(10);
}

/** `writeThen(ctx, more)` writes a row, and then calls `more(db, ctx)` in the same transaction. */
export function transactionTasks(writeThen) {
  const writesThen = (name, more, options = {}) =>
    task({ name, retries: 1, backoff: 1, ...options, run: (_, ctx) => writeThen(ctx, more) });
  const portable = [
    writesThen('commits', () => 'done'),
    writesThen('refuses', refuse),
    writesThen('misses-schema', () => 'text', { output: z.number() }),
    writesThen('returns-bigint', () => 1n),
    task({ name: 'forgets-await', run: (_, ctx) => void writeThen(ctx, () => 'done') }),
    task({
      name: 'forgets-rollback',
      async run(_, ctx) {
        await new Promise((resolve) => void writeThen(ctx, () => refuse(setImmediate(resolve))));
        return 'done';
      },
    }),
    task({ name: 'forgets-and-throws', run: (_, ctx) => writeThen(ctx, () => 'done') && refuse() }),
    task({ name: 'tries-again', run: (_, ctx) => writeThen(ctx, refuse).catch(() => writeThen(ctx, () => 'done')) }),
    task({
      name: 'with-file',
      async run({ fails }, ctx) {
        const file = await ctx.file('receipt.txt', 'paid');
        ctx.log('stored', { url: file.url });
        return writeThen(ctx, () => (fails ? refuse() : file));
      },
    }),
    task({
      name: 'gated',
      async run({ gate }, ctx) {
        await waitAtGate(`${gate}${ctx.attempt}`, ctx);
        return writeThen(ctx, () => ({ attempt: ctx.attempt })).finally(() => writeFileSync(`${gate}-tried`, ''));
      },
    }),
  ];
  return { writesThen, portable };
}
