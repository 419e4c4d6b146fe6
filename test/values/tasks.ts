import { randomUUID } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { task } from 'raincheck';
import { z } from 'zod';

const row = z.object(Object.fromEntries([...'abcdefghij'].map((name) => [name, z.number()])));

export const rows = task({ name: 'rows', input: z.object({ rows: z.array(row) }), run: (input) => input.rows.length });

/** Its result says which process checked it at the submit. With a gate, that process is blocked until the gate opens. */
export const checked = task({
  name: 'checked',
  input: z
    .object({ pid: z.number().default(() => process.pid), gate: z.string().optional(), fill: z.boolean().optional() })
    .refine(({ gate, fill }) => {
      if (gate) writeFileSync(`${gate}.reached`, '');
      while (gate && !existsSync(gate)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
      for (const kept = []; fill; ) kept.push(Array(1e6).fill(0.5));
      return true;
    }),
  run: ({ pid }) => pid,
});

export const ticket = task({
  name: 'ticket',
  input: z.object({ id: z.string().default(randomUUID) }),
  identity: ({ id }) => id,
  order: { key: ({ id }) => id, mode: 'results' },
  retries: 1,
  backoff: '1ms',
  run({ id }, ctx) {
    if (ctx.attempt < 3) throw new Error(id);
    return id;
  },
});

export const echo = task({ name: 'echo', run: (input) => input });
