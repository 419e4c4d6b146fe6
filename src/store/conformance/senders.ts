import { expect } from 'vitest';
import { LATE_WINDOW } from '../../lifecycle/sender.js';
import { KEY_AFTERLIFE_MS, RELEASE_BATCH } from '../store.js';
import { fail, from, GAP_MS, ids, KEEP_MS, keyed, numbered, order, span } from './builders.js';
import type { It } from './rig.js';

const SPENT = 'already_processed by sender';
const inStream = { order: order() };

export function senders(it: It): void {
  it('runs 3, 1, 2, 2 as 1, 2, 3', async ({ submit, drain }) => {
    for (const number of [3, 1, 2]) await submit(numbered(number));
    expect(await submit(numbered(2, { id: 'twin' }))).toEqual(['existing n2']);
    expect(await drain()).toEqual(['n1', 'n2', 'n3']);
  });

  it('runs 3, 1, 2, 2 as 1, 2, 3 from one batch', async ({ submit, drain }) => {
    const answers = await submit(numbered(3), numbered(1), numbered(2), numbered(2, { id: 'twin' }));
    expect(answers).toEqual(['created n3', 'created n1', 'created n2', 'existing n2']);
    expect(await drain()).toEqual(['n1', 'n2', 'n3']);
  });

  it('knows a number whether it is let in or held, and refuses another fingerprint', async ({ submit }) => {
    await submit(numbered(1), numbered(3));
    for (const number of [1, 3]) {
      expect(await submit(numbered(number, { id: 'x' }), numbered(number, { id: 'x', fingerprint: 'other' }))).toEqual([
        `existing n${number}`,
        'idempotency_mismatch by sender',
      ]);
    }
  });

  it('numbers across tasks', async ({ submit, start }) => {
    const mail = { tasks: [{ name: 'mail' }] };
    await submit(numbered(2, { task: 'mail' }));
    expect(await start(mail)).toEqual([]);
    expect(await submit(numbered(1), numbered(1, { id: 'x', task: 'mail' }))).toEqual(['created n1', 'existing n1']);
    expect(await start(mail)).toEqual(['n2']);
  });

  it('keeps senders apart by name and by tenant', async ({ submit, start }) => {
    await submit(
      numbered(2),
      numbered(1, { id: 'a', tenant: 'globex' }),
      numbered(1, { id: 'b', sender: from('web', 1) }),
    );
    expect((await start()).sort()).toEqual(['a', 'b']);
    expect(await submit(numbered(1))).toEqual(['created n1']);
  });

  it('never runs a number again once its operation is removed', async ({ run, remove, pass, submit }) => {
    await run(numbered(1));
    await run(numbered(2));
    await remove('n1');
    await pass(KEEP_MS);
    await pass(100 * KEY_AFTERLIFE_MS);
    expect(await submit(numbered(1), numbered(2, { fingerprint: 'other' }), numbered(3))).toEqual([
      SPENT,
      SPENT,
      'created n3',
    ]);
  });

  it('does not tie a spent number to a new operation under the same derived id', async ({ run, remove, submit }) => {
    await run(numbered(1, { ifExists: 'share' }));
    await remove('n1');
    await submit({ id: 'n1', ifExists: 'share' });
    expect(await submit(numbered(1, { ifExists: 'share' }))).toEqual([SPENT]);
  });

  it('never reopens for a known number', async ({ run, submit, statuses }) => {
    await run(numbered(1, { ifExists: 'reopen' }), fail());
    expect(await submit(numbered(1, { ifExists: 'reopen' }))).toEqual(['existing n1']);
    expect(await statuses('n1')).toEqual(['failed']);
  });

  it('uses up no number with a refusal', async ({ submit, drain }) => {
    await submit(keyed('a', 'k'), numbered(2));
    expect(await submit(numbered(1, { maxQueued: 1 }), numbered(1, { key: '"k"', fingerprint: 'other' }))).toEqual([
      'queue_full by limit',
      'idempotency_mismatch by key',
    ]);
    expect(await drain()).toEqual(['a']);
    expect(await submit(numbered(1))).toEqual(['created n1']);
    expect(await drain()).toEqual(['n1', 'n2']);
  });

  it('binds a new number to the operation of a known key, and counts it as come', async ({ submit, drain }) => {
    await submit(keyed('a', 'k'), numbered(2));
    expect(await submit(numbered(1, { key: '"k"' }), numbered(1))).toEqual(['existing a', 'existing a']);
    expect(await drain()).toEqual(['a', 'n2']);
  });

  for (const [by, finds] of Object.entries({ key: { key: '"k"' }, identity: { id: 'a', ifExists: 'share' } })) {
    it(`lets in a held operation with the first of its numbers, found by ${by}`, async ({ submit, drain }) => {
      await submit(numbered(4, { ...finds, id: 'a' }), numbered(2));
      expect(await submit(numbered(1, finds))).toEqual(['existing a']);
      expect(await drain()).toEqual(['a', 'n2']);
      await submit(numbered(3), numbered(5));
      expect(await drain()).toEqual(['n3', 'n5']);
    });
  }

  it('binds an early number to a shared identity, without holding it', async ({ submit, drain }) => {
    expect(await submit('a', numbered(2, { id: 'a', ifExists: 'share' }), numbered(2))).toEqual([
      'created a',
      'existing a',
      'existing a',
    ]);
    expect(await drain()).toEqual(['a']);
    await submit(numbered(3), numbered(1));
    expect(await drain()).toEqual(['n1', 'n3']);
  });

  it('holds what is ahead of a gap, and lets it join the back of the queue', async ({ accept, submit, drain }) => {
    expect(await accept(numbered(2))).toMatchObject([
      { operation: { status: 'queued', outlook: { waitsFor: 'sender' } } },
    ]);
    await submit(numbered(4), 'a', numbered(1), 'b');
    expect(await drain()).toEqual(['a', 'n1', 'n2', 'b']);
  });

  it('goes on once a gap times out, and still accepts the missing number once', async (rig) => {
    await rig.submit(numbered(3));
    await rig.pass(GAP_MS - 1);
    expect(await rig.drain()).toEqual([]);
    await rig.pass(1);
    expect(await rig.submit(numbered(4), numbered(2), numbered(2, { id: 'x' }), numbered(1))).toEqual([
      'created n4',
      'created n2',
      'existing n2',
      'created n1',
    ]);
    expect(await rig.drain()).toEqual(['n3', 'n4', 'n2', 'n1']);
    await rig.remove('n2');
    expect(await rig.submit(numbered(2))).toEqual([SPENT]);
  });

  it('lets in, at a timeout, all up to that number and the unbroken run after it', async ({ submit, pass, drain }) => {
    await submit(numbered(5));
    await pass(1000);
    await submit(numbered(9), numbered(7), numbered(6), numbered(2));
    await pass(GAP_MS - 1000);
    expect(await drain()).toEqual(['n2', 'n5', 'n6', 'n7']);
    await pass(999);
    expect(await drain()).toEqual([]);
    await pass(1);
    expect(await drain()).toEqual(['n9']);
  });

  it('does not put off a timeout for a repeat', async ({ submit, pass, drain }) => {
    await submit(numbered(2));
    await pass(GAP_MS - 1);
    await submit(numbered(2));
    await pass(1);
    expect(await drain()).toEqual(['n2']);
  });

  it('gives up on a missing number once it is far enough past', async ({ submit, pass }) => {
    await submit(numbered(LATE_WINDOW + 1));
    await pass(GAP_MS);
    expect(await submit(numbered(1), numbered(2))).toEqual([SPENT, 'created n2']);
  });

  it('counts exactly up to the largest safe integer', async ({ submit, pass, drain }) => {
    const last = Number.MAX_SAFE_INTEGER;
    await submit(numbered(last - 1, { id: 'a' }));
    await pass(GAP_MS);
    await submit(numbered(last, { id: 'b' }), numbered(last - 2, { id: 'c' }));
    expect(await drain()).toEqual(['a', 'b', 'c']);
  });

  const many = 2 * RELEASE_BATCH + 20;
  const backlog = () => span(2, many).map((number) => numbered(number, inStream));

  it('lets in a long backlog in order, over further sweeps, when its gap is filled', async (rig) => {
    await rig.submit(...backlog().reverse());
    await rig.submit(numbered(1, inStream));
    await rig.submit(numbered(many + 1, inStream));
    await rig.pass(0);
    expect(await rig.drain()).toEqual(ids('n', many + 1));
    expect(await rig.positions(...ids('n', many + 1))).toEqual(span(1, many + 1));
  });

  it('lets in a long backlog in order when only its last number has timed out', async ({ submit, pass, drain }) => {
    const evens = span(1, many).map((half) => numbered(2 * half));
    await submit(...evens.slice(-1));
    await pass(1000);
    await submit(...evens.slice(0, -1));
    await pass(GAP_MS - 1000);
    expect(await drain()).toEqual(evens.map(({ id }) => id));
  });

  it('lets in a long backlog in order when only its first number has timed out', async ({ submit, pass, drain }) => {
    await submit(...backlog().slice(0, 1));
    await pass(1000);
    await submit(...backlog().slice(1));
    await pass(GAP_MS - 1000);
    expect(await drain()).toEqual(ids('n', many).slice(1));
  });

  it('gives a position only when the hold ends', async ({ submit, positions }) => {
    await submit(numbered(2, inStream), { id: 'a', ...inStream });
    expect(await positions('n2', 'a')).toEqual([undefined, 1]);
    await submit(numbered(1, inStream));
    expect(await positions('n1', 'n2')).toEqual([2, 3]);
  });

  it('is not stalled by what was canceled, expired or removed while held', async (rig) => {
    const expiring = { order: order({ block: true }), terms: { startWithinMs: 100 } };
    await rig.submit(numbered(2, inStream), numbered(3, expiring), numbered(4, inStream), numbered(5, inStream));
    await rig.cancel('n2');
    await rig.cancel('n4');
    await rig.remove('n4');
    await rig.pass(100);
    expect(await rig.submit(numbered(4))).toEqual([SPENT]);
    await rig.submit(numbered(1, inStream));
    expect(await rig.drain()).toEqual(['n1', 'n5']);
    expect(await rig.statuses('n2', 'n3', 'n4')).toEqual(['canceled', 'failed', 'gone']);
    expect(await rig.positions('n2', 'n3')).toEqual([undefined, undefined]);
    expect(await rig.shown()).toEqual(['1 n1 succeeded', '2 n5 succeeded']);
    expect(await rig.submit(numbered(4))).toEqual([SPENT]);
  });

  it('gives a position at its retry to what was canceled while held', async (rig) => {
    await rig.submit(numbered(2, inStream), numbered(3, inStream));
    await rig.cancel('n2');
    await rig.submit(numbered(1, inStream));
    await rig.retry('n2');
    expect(await rig.drain()).toEqual(['n1', 'n3', 'n2']);
    expect(await rig.positions('n1', 'n3', 'n2')).toEqual([1, 2, 3]);
  });

  it('goes on holding what is retried before its gap closes', async (rig) => {
    await rig.submit(numbered(2, inStream), numbered(3, inStream));
    await rig.cancel('n2');
    await rig.retry('n2');
    expect(await rig.waitsFor('n2')).toBe('sender');
    expect(await rig.drain()).toEqual([]);
    await rig.submit(numbered(1, inStream));
    expect(await rig.drain()).toEqual(['n1', 'n2', 'n3']);
    expect(await rig.positions('n1', 'n2', 'n3')).toEqual([1, 2, 3]);
  });

  it('holds an identity that an early number reopens', async ({ run, submit, drain, positions }) => {
    await run({ id: 'a', ...inStream }, fail());
    expect(await submit(numbered(2, { id: 'a', ifExists: 'reopen', ...inStream }))).toEqual(['reopened a']);
    expect(await drain()).toEqual([]);
    await submit(numbered(1, inStream));
    expect(await drain()).toEqual(['n1', 'a']);
    expect(await positions('n1', 'a')).toEqual([2, 3]);
  });

  it('waits for both a hold and a delay, whichever ends first', async ({ submit, pass, drain }) => {
    await submit(numbered(2, { delayMs: 100 }), numbered(3, { delayMs: 200 }), numbered(4));
    await pass(100);
    expect(await drain()).toEqual([]);
    await submit(numbered(1));
    expect(await drain()).toEqual(['n1', 'n2', 'n4']);
    await pass(100);
    expect(await drain()).toEqual(['n3']);
  });
}
