import { INPUT_MARK } from '../../protocol/input-mark.js';
import type { Lease, Store, Write } from '../store.js';
import { claimOf, entries, gate, sleep, submission } from './builders.js';

/** Each stores something that a process of c089dab would misread, and so must shut such processes out. */
export const FIRST_USES: Record<string, (lease: Lease) => Write> = {
  tag: () => ({ accept: [submission({ id: 't', tags: ['t'] })] }),
  gate: () => ({ accept: [submission({ id: 'g', gates: [gate('g')] })] }),
  upload: () => ({ accept: [submission({ id: 'u', folder: 'upload-1' })] }),
  'stored default': () => ({ accept: [submission({ id: 'd', input: `${INPUT_MARK}"sent":{}}` })] }),
  step: (lease) => ({ append: [{ ...lease, entries: entries('1') }] }),
  signal: ({ id }) => ({ append: [{ id, entries: entries('1') }] }),
  output: (lease) => ({ append: [{ ...lease, journal: 'output', entries: [{ text: '1' }] }] }),
  suspension: (lease) => ({ settle: [{ ...lease, verdict: sleep(2 ** 45) }] }),
};

/** Does what that release could also do, a log line included, and resolves to the lease of the operation `a`. */
export async function startPlainWork(store: Store): Promise<Lease> {
  const { claimed } = await store.write({ accept: [submission({ id: 'a', priority: 1 })], claim: claimOf() });
  const { id, fence } = claimed[0] as Lease;
  await store.write({ append: [{ id, fence, journal: 'logs', entries: [{ text: '1' }] }] });
  await store.sweep(10);
  return { id, fence };
}
