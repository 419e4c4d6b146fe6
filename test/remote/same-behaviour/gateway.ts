/** Declares each task once for each worker that the suite starts, so that a test knows which worker runs it. */
import { remote, task } from 'raincheck';
import { z } from 'zod';

const path = z.string().optional();
/** `gate` is a file that the handler waits for, and `trace` one in which it notes what it has run. */
const input = z.looseObject({ gate: path, trace: path });

const OPTIONS = {
  echo: {
    input: z.object({ value: z.unknown(), size: z.int().default(7) }),
    output: z.object({ value: z.unknown(), size: z.int().max(10), about: z.unknown(), unit: z.string().default('cm') }),
  },
  unstorable: {},
  fail: {},
  later: { retries: 0 },
  gated: {},
  once: { guarantee: 'at-most-once' },
  spell: {},
  copy: { uploads: { source: '5mb' } },
  open: {},
  order: {},
  misuse: {},
  stoppable: { order: { key: () => 'one', mode: 'serial' } },
  overrun: { timeout: '300ms', retries: 1 },
  block: { retries: 0 },
  crash: {},
} as const;

export const tasks = ['typescript', 'python'].flatMap((language) =>
  ['shared', 'blocked', 'crashing', 'stopping'].flatMap((worker) =>
    Object.entries(OPTIONS).map(([name, options]) =>
      task({ name: `${language}.${worker}.${name}`, input, retries: 2, backoff: '20ms', ...options, run: remote() }),
    ),
  ),
);
