/** Many copies of each kind of task, so that every test's worker has its own. */
import { remote, task } from 'raincheck';

const serial = { key: () => 'one', mode: 'serial' } as const;
const KINDS = {
  plain: { retries: 2, backoff: '10ms' },
  brief: { retries: 0, timeout: '200ms' },
  'brief-serial': { retries: 0, timeout: '200ms', order: serial },
  serial: { order: serial },
};

export const tasks = Object.entries(KINDS).flatMap(([kind, options]) =>
  Array.from({ length: 60 }, (_, index) => task({ name: `${kind}.${index}`, ...options, run: remote() })),
);
