import { expect } from 'vitest';
import { isId } from '../../lifecycle/ids.js';
import { LATE_WINDOW } from '../../lifecycle/sender.js';
import { FAILURES_RECORDS, type FollowUp, LINE_PATIENCE_MS, MAX_FOLLOW_UPS } from '../store.js';
import { again, fail, KEEP_MS, keyed, numbered, ordered, span, succeed, TERMS } from './builders.js';
import { type It, type Rig, T0 } from './rig.js';

const SIDE = 'side';

export function followUp(to: unknown = 'here', given?: Partial<FollowUp>): FollowUp {
  return { tenant: 'ops', task: SIDE, to: JSON.stringify(to), terms: TERMS, withResult: true, ...given };
}
const followUps = [followUp()];
const inLine = { followUps: [followUp('here', { line: 'line of room' })] };

/** Runs every follow-up that can start, and returns their inputs in the order in which they started. */
export async function runFollowUps(rig: Rig) {
  const started = await rig.drain({ tasks: [{ name: SIDE }] });
  return (await rig.store.get(started, { input: true })).map((found) => JSON.parse(found?.input ?? ''));
}
const told = async (rig: Rig) => (await runFollowUps(rig)).map(({ cause }) => `${cause.id} ${cause.status}`);

export function followingUp(it: It): void {
  it('a success is followed up in the write that settles it, by an operation that outlives it', async (rig) => {
    const result = '{ "text": "\\u0000\\ud800", "n": 12345678901234567 }';
    await rig.begin({ id: 'a', followUps: [followUp({ url: 'é"' }, { terms: { policy: 'own', keepForMs: 5 } })] });
    expect(await told(rig)).toEqual([]);
    rig.advance(7);
    const settle = [{ ...rig.lease('a'), verdict: succeed(result) }];
    expect((await rig.store.write({ settle })).followedUp).toBe(true);
    await rig.remove('a');

    const [side] = await rig.claim({ tasks: [{ name: SIDE }] });
    expect(side).toMatchObject({ tenant: 'ops', policy: 'own', input: expect.stringContaining(result) });
    expect(isId(side?.id ?? '')).toBe(true);
    const times = { createdAt: T0, startedAt: T0, finishedAt: T0 + 7, keptUntil: T0 + 7 + KEEP_MS };
    expect(JSON.parse(side?.input ?? '')).toMatchObject({
      to: { url: 'é"' },
      cause: { id: 'a', status: 'succeeded', attempt: 1, ...times },
    });
  });

  it('a write that follows up nothing does not say that it did', async (rig) => {
    await rig.begin('a');
    const settle = [{ ...rig.lease('a'), verdict: succeed() }];
    expect((await rig.store.write({ settle })).followedUp).toBeFalsy();
  });

  it('while the on-failure record exists, every failure is followed up, except in its own task', async (rig) => {
    await rig.run('before', fail());
    const text = JSON.stringify({ tenant: 'ops', task: SIDE, terms: TERMS });
    await rig.store.oversight.putRecords([{ kind: FAILURES_RECORDS, name: FAILURES_RECORDS, text, keepForMs: 100 }]);
    await rig.run({ id: 'failed', tenant: 'é"/' }, fail());
    await rig.run('succeeded');
    await rig.run('retried', again({ delayMs: 1000 }));
    await rig.submit('canceled', { id: 'late', terms: { startWithinMs: 10, keepFailedForMs: 0 } });
    await rig.submit({ id: 'own', task: SIDE, terms: { startWithinMs: 10 } });
    await rig.cancel('canceled');
    await rig.pass(10);
    await rig.pass(90);
    await rig.run('after', fail());
    const inputs = (await runFollowUps(rig)).map(({ to, cause }) => [to, cause.id, cause.error.code]);
    expect(inputs).toEqual([
      [{ tenant: 'é"/', task: 'report' }, 'failed', 'boom'],
      [{ tenant: 'acme', task: 'report' }, 'late', 'expired'],
    ]);
  });

  it('carries the result only if asked', async (rig) => {
    await rig.run({ id: 'a', followUps: [followUp(1, { withResult: false }), followUp(2)] });
    expect((await runFollowUps(rig)).map(({ cause }) => cause.result ?? null)).toEqual([null, 'done']);
  });

  it('follows a failure, a cancel and an expiry once each, and never a retried attempt', async (rig) => {
    await rig.run({ id: 'failed', followUps }, fail());
    await rig.run({ id: 'retried', followUps }, again({ delayMs: 1000 }));
    await rig.begin({ id: 'running', followUps });
    await rig.submit({ id: 'queued', followUps }, { id: 'late', followUps, terms: { startWithinMs: 10 } });
    await rig.cancel('running');
    await rig.settle('running', succeed());
    await rig.cancel('queued');
    await rig.pass(10);
    const causes = (await runFollowUps(rig)).map(({ cause }) => `${cause.id} ${cause.attempt} ${cause.error.code}`);
    expect(causes).toEqual(['failed 1 boom', 'running 1 canceled', 'queued 0 canceled', 'late 0 expired']);
  });

  it('follows each ending of an operation that is retried by hand', async (rig) => {
    await rig.run({ id: 'a', followUps }, fail());
    await rig.retry('a');
    await rig.drain();
    await rig.remove('a');
    expect(await told(rig)).toEqual(['a failed', 'a succeeded']);
  });

  const sharer = (to: unknown, ifExists: 'share' | 'reopen' = 'share') => ({
    id: 'a',
    ifExists,
    followUps: [followUp(to)],
  });
  const addresses = async (rig: Rig) => (await runFollowUps(rig)).map(({ to }) => to);

  it('tells each caller who shares an operation, once, and a late one at once', async (rig) => {
    await rig.submit({ id: 'a', ifExists: 'share' }, sharer('x'), sharer('y'), sharer('x'));
    await rig.drain();
    expect(await addresses(rig)).toEqual(['x', 'y']);
    await rig.submit(sharer('y'), sharer('z'), sharer('z'));
    expect(await addresses(rig)).toEqual(['z']);
  });

  it('a repeat by key adds only a new address, and a refused one adds nothing', async (rig) => {
    await rig.submit(keyed('a', 'k', { followUps }), keyed('b', 'k', { followUps }));
    await rig.submit(keyed('c', 'k', { followUps: [followUp('there')] }));
    await rig.submit(keyed('d', 'k', { fingerprint: 'other', followUps: [followUp('nowhere')] }));
    await rig.drain();
    expect(await addresses(rig)).toEqual(['here', 'there']);
  });

  it('a repeat through another gateway adds no follow-up', async (rig) => {
    const through = (id: string, url: string, baseUrl?: string) =>
      keyed(id, 'k', { followUps: [followUp({ url, baseUrl })] });
    await rig.submit(through('a', 'x', 'http://one'));
    await rig.submit(through('b', 'x', 'http://two'));
    await rig.drain();
    await rig.submit(through('c', 'x'), through('d', 'y', 'http://one'));
    expect((await runFollowUps(rig)).map(({ to }) => to.url).sort()).toEqual(['x', 'y']);
  });

  it('a caller who reopens a failure is told only of the next ending', async (rig) => {
    await rig.run({ id: 'a', ifExists: 'reopen' }, fail());
    await rig.submit(sharer('x', 'reopen'));
    expect(await told(rig)).toEqual([]);
    await rig.drain();
    expect(await told(rig)).toEqual(['a succeeded']);
  });

  it('refuses one too many while the operation is live, and not once it has ended', async (rig) => {
    await rig.submit(...span(1, MAX_FOLLOW_UPS).map((to) => sharer(to)));
    expect(await rig.submit(sharer(0), sharer(1))).toEqual(['queue_full by followUps', 'existing a']);
    await rig.drain();
    expect(await rig.submit(sharer(0))).toEqual(['existing a']);
    expect(await addresses(rig)).toEqual([...span(1, MAX_FOLLOW_UPS), 0]);
  });

  it('a line follows positions, one at a time, whatever order they end in', async (rig) => {
    await rig.begin(...['a', 'b', 'c'].map((id) => ordered(id, {}, inLine)));
    await rig.settle('c', succeed());
    await rig.settle('b', fail());
    await rig.pass(3_600_000);
    expect(await told(rig)).toEqual([]);
    await rig.settle('a', succeed());
    const first = await rig.claim({ tasks: [{ name: SIDE }] });
    expect(first.map(({ input }) => JSON.parse(input).cause.position)).toEqual([1]);
    await rig.settle(first[0]?.id ?? '', succeed());
    await rig.retry('b');
    await rig.drain();
    expect(await told(rig)).toEqual(['b failed', 'c succeeded', 'b succeeded']);
  });

  it('a line that begins in the middle of a stream waits only for a sweep', async (rig) => {
    await rig.run(ordered('before'));
    await rig.run(ordered('a', {}, inLine));
    await rig.pass(0);
    expect(await told(rig)).toEqual(['a succeeded']);
  });

  it('a line waits for no open position that is not in it', async (rig) => {
    await rig.submit(ordered('x'), ordered('a', {}, inLine), ordered('y'), ordered('b', {}, inLine));
    await rig.submit(
      ordered('z'),
      ordered('c', {}, inLine),
      ordered('d', {}, inLine),
      ordered('w'),
      ordered('e', {}, inLine),
    );
    await rig.claim();
    const toldAfter = async (id: string) => {
      await rig.settle(id);
      await rig.pass(0);
      return told(rig);
    };
    expect([await toldAfter('b'), await toldAfter('e'), await toldAfter('c')]).toEqual([[], [], []]);
    expect(await toldAfter('a')).toEqual(['a succeeded', 'b succeeded', 'c succeeded']);
    expect(await toldAfter('d')).toEqual(['d succeeded', 'e succeeded']);
  });

  it('each line of an operation waits for its own earlier positions', async (rig) => {
    const inBoth = { followUps: [...inLine.followUps, followUp('there', { line: 'another line' })] };
    await rig.begin(ordered('a', {}, inLine), ordered('b', {}, inBoth));
    await rig.settle('b');
    await rig.pass(0);
    expect(await addresses(rig)).toEqual(['there']);
    await rig.settle('a');
    expect(await told(rig)).toEqual(['a succeeded', 'b succeeded']);
  });

  it('a line keeps its order when one sweep ends both its wait and the position that it waits for', async (rig) => {
    await rig.submit(ordered('a', {}, { ...inLine, terms: { startWithinMs: 100 } }), ordered('b', {}, inLine));
    await rig.cancel('b');
    await rig.pass(LINE_PATIENCE_MS);
    expect(await told(rig)).toEqual(['a failed', 'b canceled']);
  });

  it('so it does behind more follow-ups than one step of a store accepts', async (rig) => {
    const many = span(1, MAX_FOLLOW_UPS).map((to) => followUp(to, { task: 'other' }));
    await rig.submit(...span(1, 6).map((n) => ({ id: `busy${n}`, followUps: many, terms: { startWithinMs: 50 } })));
    await rig.submit(ordered('a', {}, { ...inLine, terms: { startWithinMs: 100 } }), ordered('b', {}, inLine));
    await rig.cancel('b');
    await rig.pass(LINE_PATIENCE_MS);
    expect(await told(rig)).toEqual(['a failed', 'b canceled']);
  });

  it('one that is too late for its line is still followed up', async (rig) => {
    await rig.begin(ordered('a', { block: true }, inLine));
    for (const part of span(1, LATE_WINDOW / 1000))
      await rig.submit(...span(1, 1000).map((n) => ordered(`${part}-${n}`, {}, { task: 'other' })));
    await rig.run(ordered('b', {}, inLine));
    await rig.pass(LINE_PATIENCE_MS);
    await rig.settle('a');
    expect(await told(rig)).toEqual(['b succeeded', 'a succeeded']);
  });

  it('an operation that is reopened in another stream leaves one line for the other', async (rig) => {
    const there = { stream: '"there"' };
    const inOther = { ifExists: 'reopen', followUps: [followUp('there', { line: 'line of there' })] } as const;
    await rig.run(ordered('a', { block: true }, inLine), fail());
    await rig.run(ordered('b', {}, inLine));
    await rig.submit(ordered('a', there, inOther));
    expect(await told(rig)).toEqual(['a failed', 'b succeeded']);
    await rig.drain();
    expect((await runFollowUps(rig)).map(({ to, cause }) => [to, cause.position])).toEqual([['there', 1]]);
  });

  it('a line waits at a blocking failure until it is retried or removed, and other follow-ups do not', async (rig) => {
    await rig.run(ordered('a', { block: true }, inLine), fail());
    await rig.run(ordered('b', { block: true }, { followUps: [...inLine.followUps, followUp('now')] }), fail());
    await rig.run(ordered('c', { block: true }, inLine));
    await rig.pass(1000);
    expect(await told(rig)).toEqual(['b failed']);
    await rig.retry('a');
    await rig.drain();
    expect(await told(rig)).toEqual(['a succeeded']);
    await rig.remove('b');
    expect(await told(rig)).toEqual(['b failed', 'c succeeded']);
  });

  it('what ends before it has a position is followed up outside the line', async (rig) => {
    await rig.submit(ordered('held', {}, { ...numbered(2), id: 'held', ...inLine }));
    await rig.cancel('held');
    expect(await told(rig)).toEqual(['held canceled']);
  });
}
