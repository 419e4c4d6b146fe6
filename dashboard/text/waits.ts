import type { Operation } from '../../src/protocol/wire.js';

/** What an operation waits for, to follow "waits for". */
export const WAITS_FOR: Record<NonNullable<Operation['waitsFor']>, string> = {
  delay: 'its delay, or for the pause before a retry, to end',
  sender: 'its sender to fill a gap in its numbers',
  stream: 'those before it in its stream',
  parent: "its turn among its parent's children",
  tenant_limit: "room under its tenant's limit",
  key_limit: "room under its key's limit",
  sleep: 'a sleep to end',
  signal: 'a signal',
  children: 'its children',
};
