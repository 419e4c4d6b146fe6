import { expect } from 'vitest';
import { claimOf, fail, ids, keyed, numbered, ordered, submission, TASK, TENANT, TERMS } from './builders.js';
import { brief, type It, T0 } from './rig.js';

export function accepting(it: It): void {
  it('keeps maxQueued for submissions that need no outlook', async ({ submit, drain }) => {
    const limited = ['b', 'c'].map((id) => ({ id, needsNoOutlook: true as const, maxQueued: 2 }));
    await submit({ id: 'a', needsNoOutlook: true });
    expect(await submit(...limited)).toEqual(['created b', 'queue_full by limit']);
    expect(await drain()).toEqual(['a', 'b']);
  });

  it('stores a submission as a queued operation, and nothing more', async ({ accept, store }) => {
    const operation = {
      id: 'a',
      tenant: TENANT,
      task: TASK,
      status: 'queued',
      policy: TERMS.policy,
      attempt: 0,
      createdAt: T0,
      outlook: { now: T0, ahead: 0, running: 0 },
    };
    expect(await accept('a')).toEqual([{ kind: 'created', operation }]);
    expect(await store.get(['a'])).toEqual([operation]);
  });

  it('answers a write with nothing in it', async ({ store }) => {
    const nothing = { accepted: [], renewed: [], settled: [], claimed: [] };
    expect(await store.write({})).toEqual(nothing);
    expect(await store.write({ accept: [], renew: [], settle: [], claim: claimOf({ tasks: [] }) })).toEqual(nothing);
  });

  it('answers a large batch item for item', async ({ submit, drain }) => {
    const all = ids('a', 2500);
    expect(await submit(...all)).toEqual(all.map((id) => `created ${id}`));
    expect(await drain()).toEqual(all);
  });

  it('lets the rest of a batch through when one item is refused', async ({ submit, statuses }) => {
    expect(await submit('a', { id: 'b', maxQueued: 1 }, 'c')).toEqual([
      'created a',
      'queue_full by limit',
      'created c',
    ]);
    expect(await statuses('a', 'b', 'c')).toEqual(['queued', 'gone', 'queued']);
  });

  it('claims what the same write accepted, and answers the accept as it stood', async ({ store, statuses }) => {
    const { accepted, claimed } = await store.write({ accept: [submission('a')], claim: claimOf() });
    expect(accepted).toMatchObject([{ operation: { status: 'queued', attempt: 0 } }]);
    expect(claimed).toMatchObject([{ id: 'a', attempt: 1 }]);
    expect(await statuses('a')).toEqual(['running']);
  });

  it('accepts before it settles', async ({ begin, store, lease, statuses }) => {
    await begin('a');
    const { accepted } = await store.write({
      accept: [submission({ id: 'a', ifExists: 'reopen' })],
      settle: [{ ...lease('a'), verdict: fail() }],
    });
    expect(accepted.map(brief)).toEqual(['existing a']);
    expect(await statuses('a')).toEqual(['failed']);
  });

  it('takes writes that overlap on one handle', async ({ submit, drain }) => {
    const all = ids('a', 30);
    expect(await Promise.all(all.map((id) => submit(id)))).toEqual(all.map((id) => [`created ${id}`]));
    expect((await drain()).sort()).toEqual(all.sort());
  });

  it('gets one entry for each id, known or not', async ({ submit, store }) => {
    await submit('a', 'b');
    expect((await store.get(['b', 'nobody', 'a', 'b'])).map((found) => found?.id)).toEqual(['b', undefined, 'a', 'b']);
    expect(await store.get([])).toEqual([]);
  });

  it('reads the input and the result only when asked', async ({ run, store }) => {
    await run({ id: 'a', input: '[1]' });
    const read = async (include?: { input?: boolean; result?: boolean }) => {
      const [found] = await store.get(['a'], include);
      return [found?.input, found?.result];
    };
    expect(await read()).toEqual([undefined, undefined]);
    expect(await read({ input: true })).toEqual(['[1]', undefined]);
    expect(await read({ result: true })).toEqual([undefined, '"done"']);
    expect(await read({ input: true, result: true })).toEqual(['[1]', '"done"']);
  });

  it('tells which ids have ended or are gone', async ({ run, submit, start, cancel, store }) => {
    await run('succeeded');
    await run('failed', fail());
    await submit('running', 'queued', 'canceled', { id: 'delayed', delayMs: 1 }, numbered(2, { id: 'held' }));
    await start({ limit: 1 });
    await cancel('canceled');
    const ended = await store.ended([
      'succeeded',
      'failed',
      'running',
      'queued',
      'canceled',
      'delayed',
      'held',
      'gone',
    ]);
    expect(ended.sort()).toEqual(['canceled', 'failed', 'gone', 'succeeded']);
    expect(await store.ended([])).toEqual([]);
  });

  it('shares nothing with another namespace', async ({ store, run, elsewhere }) => {
    const draft = { ...ordered('a'), ...keyed('a', 'k'), ...numbered(1, { id: 'a' }) };
    await run(draft);
    const other = await elsewhere();
    expect(other.store.id).toMatch(/^[\w-]+$/);
    expect(other.store.id).not.toBe(store.id);
    expect(await other.listed()).toEqual([]);
    expect(await other.accept(draft)).toMatchObject([{ kind: 'created', operation: { position: 1 } }]);
  });
}
