import { expect } from 'vitest';
import { KEY_AFTERLIFE_MS } from '../store.js';
import { fail, from, KEEP_MS, keyed, numbered } from './builders.js';
import type { It } from './rig.js';

const SPENT = 'already_processed by key';
const MISMATCH = 'idempotency_mismatch by key';

export function keys(it: It): void {
  it('answers a repeat with the first operation, as it now stands', async ({ run, accept, statuses }) => {
    await run(keyed('a', 'k'));
    expect(await accept(keyed('b', 'k'))).toMatchObject([
      { kind: 'existing', operation: { id: 'a', status: 'succeeded' } },
    ]);
    expect(await statuses('b')).toEqual(['gone']);
  });

  it('refuses a repeat whose fingerprint differs, and changes nothing', async ({ submit, drain }) => {
    await submit(keyed('a', 'k'));
    expect(await submit(keyed('b', 'k', { fingerprint: 'other' }))).toEqual([MISMATCH]);
    expect(await submit(keyed('c', 'k'))).toEqual(['existing a']);
    expect(await drain()).toEqual(['a']);
  });

  it('sees a key that came earlier in the same batch', async ({ submit }) => {
    const answers = await submit(keyed('a', 'k'), keyed('b', 'k'), keyed('c', 'k', { fingerprint: 'other' }));
    expect(answers).toEqual(['created a', 'existing a', MISMATCH]);
  });

  it('keeps keys apart by tenant and by task', async ({ submit }) => {
    const answers = await submit(
      keyed('a', 'k'),
      keyed('b', 'k', { tenant: 'globex' }),
      keyed('c', 'k', { task: 'mail' }),
    );
    expect(answers).toEqual(['created a', 'created b', 'created c']);
  });

  it('never reopens for a known key, though a new key does', async ({ run, submit, statuses }) => {
    await run(keyed('a', 'k', { ifExists: 'reopen' }), fail());
    expect(await submit(keyed('a', 'k', { ifExists: 'reopen' }))).toEqual(['existing a']);
    expect(await statuses('a')).toEqual(['failed']);
    expect(await submit(keyed('a', 'new', { ifExists: 'reopen' }))).toEqual(['reopened a']);
  });

  it('binds a new key, with its own fingerprint, to a shared identity', async ({ submit }) => {
    await submit(keyed('a', 'first', { ifExists: 'share' }));
    expect(await submit(keyed('a', 'second', { ifExists: 'share', fingerprint: 'other' }))).toEqual(['existing a']);
    expect(await submit(keyed('b', 'second', { fingerprint: 'other' }))).toEqual(['existing a']);
    expect(await submit(keyed('b', 'second'))).toEqual([MISMATCH]);
  });

  it('binds a new key to the operation of a known number', async ({ submit }) => {
    await submit(numbered(1));
    expect(await submit(keyed('b', 'k', { sender: from('till', 1) }))).toEqual(['existing n1']);
    expect(await submit(keyed('c', 'k'))).toEqual(['existing n1']);
  });

  it('goes by the key, then the number, then the id', async ({ submit }) => {
    await submit(keyed('a', 'k'), numbered(1), 'c');
    expect(await submit(keyed('c', 'k', { sender: from('till', 1), ifExists: 'share' }))).toEqual(['existing a']);
    expect(await submit(numbered(1, { id: 'c', ifExists: 'share' }))).toEqual(['existing n1']);
  });

  it('is not used up by a refusal', async ({ submit }) => {
    await submit(numbered(1));
    expect(await submit(keyed('a', 'k', { maxQueued: 1 }))).toEqual(['queue_full by limit']);
    expect(await submit(keyed('a', 'k', { sender: from('till', 1), fingerprint: 'other' }))).toEqual([
      'idempotency_mismatch by sender',
    ]);
    expect(await submit(keyed('a', 'k'))).toEqual(['created a']);
  });

  it('lives for as long as its operation does', async ({ run, pass, submit }) => {
    await run(keyed('a', 'k'), fail());
    await pass(100 * KEY_AFTERLIFE_MS);
    expect(await submit(keyed('b', 'k'))).toEqual(['existing a']);
  });

  it('outlives a removal by KEY_AFTERLIFE_MS, whatever the fingerprint', async ({ run, remove, pass, submit }) => {
    await run(keyed('a', 'k'));
    await pass(5000);
    await remove('a');
    await pass(KEY_AFTERLIFE_MS - 1);
    expect(await submit(keyed('b', 'k'), keyed('b', 'k', { fingerprint: 'other' }))).toEqual([SPENT, SPENT]);
    await pass(1);
    expect(await submit(keyed('b', 'k', { fingerprint: 'other' }))).toEqual(['created b']);
  });

  it('outlives retention too, with every key of the operation', async ({ run, pass, submit }) => {
    await run(keyed('a', 'first', { ifExists: 'share' }));
    await submit(keyed('a', 'second', { ifExists: 'share' }));
    await pass(KEEP_MS);
    await pass(KEY_AFTERLIFE_MS - 1);
    expect(await submit(keyed('b', 'first'), keyed('c', 'second'))).toEqual([SPENT, SPENT]);
    await pass(1);
    expect(await submit(keyed('b', 'first'), keyed('c', 'second'))).toEqual(['created b', 'created c']);
  });

  it('has nothing to do with a new operation under the same derived id', async (rig) => {
    await rig.run(keyed('a', 'k', { ifExists: 'share' }));
    await rig.remove('a');
    await rig.pass(1000);
    await rig.run({ id: 'a', ifExists: 'share' });
    expect(await rig.submit(keyed('a', 'k', { ifExists: 'share' }))).toEqual([SPENT]);
    await rig.remove('a');
    await rig.pass(KEY_AFTERLIFE_MS - 1000);
    expect(await rig.submit(keyed('b', 'k'))).toEqual(['created b']);
  });
}
