import { task } from '../../../dist/index.js';
import { handle, TASK } from '../workload.mjs';

export const KEEP_BRIEFLY_S = 10;

const ordered = (name, mode, keys) => task({ name, order: { key: ({ n }) => `${n % keys}`, mode }, run: handle });

export const double = task({ name: TASK, run: handle });
/** For round trips on a full store, whose backlog is of another task. */
export const plain = task({ name: 'plain', run: handle });
export const brief = task({ name: 'brief', keepFor: `${KEEP_BRIEFLY_S}s`, run: handle });
/** With 64 in flight, each of these waits for the one before it. */
export const crowded = ordered('crowded', 'serial', 32);
export const serial = ordered('serial', 'serial', 1000);
export const scattered = ordered('scattered', 'serial', 100_000);
export const results = ordered('results', 'results', 1000);
export const once = task({ name: 'once', guarantee: 'exactly-once', run: handle });
/** It writes nothing of its own, so this is the cost of the transaction alone. */
export const transacted = task({
  name: 'transacted',
  guarantee: 'exactly-once',
  run: (input, ctx) => ctx.transaction(() => handle(input)),
});
