import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskError, task } from 'raincheck';
import { z } from 'zod';

export const order = task({
  name: 'order',
  signals: {
    approval: z.object({ ok: z.boolean(), items: z.array(z.int()).optional() }),
    note: z.object({ text: z.string().optional() }),
  },
  async run({ timeout = '1h', gate }: { timeout?: string; gate?: string }, ctx) {
    while (gate && !existsSync(gate)) await sleep(10);
    const charge = await ctx.step('charge', () => randomUUID());
    const approval = await ctx.waitFor('approval', { timeout });
    if (!approval?.ok) throw new TaskError('not_approved', 'The order was not approved.');
    return { charge, approval };
  },
});

export const parent = task({ name: 'parent', run: (_, ctx) => ctx.call('child', order, {}) });

/** Stores a step for each name, with the name as its value. */
export const named = task({
  name: 'named',
  async run(names: string[], ctx) {
    await Promise.all(names.map((name) => ctx.step(name, () => name)));
    await ctx.step('odd', () => '\ud800');
  },
});
