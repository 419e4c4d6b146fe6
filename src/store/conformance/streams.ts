import { expect } from 'vitest';
import { CANCELED } from '../failures.js';
import { again, BLOCK, BOOM, fail, ids, ordered, STREAM, succeed, TENANT } from './builders.js';
import type { It } from './rig.js';

export function streams(it: It): void {
  it('tells how far each of many streams can be read', async ({ begin, settle, store }) => {
    await begin(ordered('a'), ordered('b'), ordered('c'), ordered('d', { stream: '"other"' }));
    for (const id of ['a', 'c', 'd']) await settle(id);
    const streams = [STREAM, '"none"', '"other"'].map((stream) => ({ tenant: TENANT, stream }));
    expect(await store.readableThrough([...streams, { tenant: 'globex', stream: STREAM }])).toEqual([1, 0, 1, 0]);
  });

  it('reads an unknown stream, or past the end of one, as empty', async ({ page, run }) => {
    expect(await page()).toEqual({ entries: [], through: 0 });
    expect(await page({ after: 7 })).toEqual({ entries: [], through: 7 });
    await run(ordered('a'));
    expect(await page({ after: 7 })).toEqual({ entries: [], through: 7 });
  });

  it('numbers each stream of each tenant from 1, across tasks', async ({ accept }) => {
    const accepted = await accept(
      ordered('a'),
      ordered('b', { stream: '"other"' }),
      ordered('c', {}, { tenant: 'globex' }),
      ordered('d', {}, { task: 'mail' }),
      'unordered',
    );
    expect(accepted.map(({ operation }) => operation.position)).toEqual([1, 1, 1, 2, undefined]);
  });

  it("does not show another tenant's stream", async ({ run, page }) => {
    await run(ordered('a'));
    expect(await page({ tenant: 'globex' })).toEqual({ entries: [], through: 0 });
  });

  it('gives no position to a repeat or a refusal', async ({ submit, positions }) => {
    await submit(
      ordered('a'),
      ordered('a', {}, { ifExists: 'reopen' }),
      ordered('x', {}, { maxQueued: 1 }),
      ordered('b'),
    );
    expect(await positions('a', 'b')).toEqual([1, 2]);
  });

  it('runs them side by side, and shows outcomes strictly by position', async ({ submit, start, settle, ...rig }) => {
    await submit(ordered('a'), ordered('b'), ordered('c'), ordered('d'));
    expect(await start()).toEqual(['a', 'b', 'c', 'd']);
    await settle('b', fail());
    await rig.cancel('d');
    expect(await rig.page()).toEqual({ entries: [], through: 0 });
    await settle('a', succeed('[1]'));
    expect(await rig.page()).toEqual({
      entries: [
        { position: 1, id: 'a', status: 'succeeded', result: '[1]' },
        { position: 2, id: 'b', status: 'failed', error: BOOM.error },
      ],
      through: 2,
    });
    await settle('c', succeed('[3]'));
    expect(await rig.page({ after: 2 })).toEqual({
      entries: [
        { position: 3, id: 'c', status: 'succeeded', result: '[3]' },
        { position: 4, id: 'd', status: 'canceled', error: CANCELED.error },
      ],
      through: 4,
    });
  });

  it('is not reordered by priority, delay or a further attempt', async ({ run, submit, drain, pass, shown }) => {
    await run(ordered('a'), again({ delayMs: 200 }));
    await submit(ordered('b', {}, { delayMs: 100 }), ordered('c'), ordered('d', {}, { priority: 1 }));
    await pass(100);
    expect(await drain()).toEqual(['d', 'c', 'b']);
    expect(await shown()).toEqual([]);
    await pass(100);
    await drain();
    expect(await shown()).toEqual(['1 a succeeded', '2 b succeeded', '3 c succeeded', '4 d succeeded']);
  });

  it('ends a page at its limit', async ({ submit, drain, page }) => {
    await submit(...ids('a', 12).map((id) => ordered(id)));
    await drain();
    expect(await page({ after: 8, limit: 2 })).toMatchObject({ entries: [{ id: 'a9' }, { id: 'a10' }], through: 10 });
  });

  it('ends a page with the entry that takes it to maxBytes', async ({ run, page }) => {
    const elevenBytes = '"€€€"';
    for (const id of ids('a', 4)) await run(ordered(id), succeed(elevenBytes));
    for (const [maxBytes, count] of [
      [1, 1],
      [11, 1],
      [12, 2],
      [22, 2],
      [23, 3],
    ]) {
      const { entries, through } = await page({ maxBytes });
      expect([entries.length, through]).toEqual([count, count]);
    }
  });

  it('reads through removed positions, and stops at an open one', async ({ submit, drain, store, page }) => {
    await submit(...ids('a', 4).map((id) => ordered(id)));
    await drain();
    await store.act({ kind: 'remove' }, ['a1', 'a3', 'a4']);
    expect(await page()).toMatchObject({ entries: [{ position: 2 }], through: 4 });
    await submit(ordered('open'), ordered('beyond'));
    await store.act({ kind: 'cancel' }, ['beyond']);
    await store.act({ kind: 'remove' }, ['beyond']);
    expect(await page({ after: 2 })).toEqual({ entries: [], through: 4 });
  });

  it('gets further with every page, however many removed positions lie ahead', async (rig) => {
    await rig.submit(ordered('a'));
    await rig.cancel('a');
    await rig.retry('a');
    await rig.cancel('a');
    await rig.remove('a');
    await rig.run(ordered('b'));
    let page = { entries: [], through: 0 };
    while (page.entries.length === 0) {
      const after = page.through;
      page = await rig.page({ after, limit: 1 });
      expect(page.through).toBeGreaterThan(after);
    }
    expect(page).toMatchObject({ entries: [{ id: 'b', position: 3 }], through: 3 });
  });

  it('never uses a position again, even once the stream is empty', async ({ run, pass, page, shown }) => {
    await run(ordered('a', {}, { terms: { keepForMs: 100 } }));
    await pass(100);
    expect(await page()).toEqual({ entries: [], through: 1 });
    await run(ordered('a'));
    expect(await shown()).toEqual(['2 a succeeded']);
  });

  it('gives a retry or a reopen a new position, and goes on showing the old ones', async (rig) => {
    await rig.run(ordered('a'), fail());
    await rig.run(ordered('b'));
    expect((await rig.retry('a')).operation).toMatchObject({ position: 3 });
    expect(await rig.shown()).toEqual(['1 a failed', '2 b succeeded']);
    await rig.cancel('a');
    await rig.run(ordered('a', {}, { ifExists: 'reopen' }), succeed('[4]'));
    expect((await rig.page()).entries).toEqual([
      { position: 1, id: 'a', status: 'failed', error: BOOM.error },
      { position: 2, id: 'b', status: 'succeeded', result: '"done"' },
      { position: 3, id: 'a', status: 'canceled', error: CANCELED.error },
      { position: 4, id: 'a', status: 'succeeded', result: '[4]' },
    ]);
    expect(await rig.positions('a')).toEqual([4]);
  });

  it('gives a new position even if no reader could yet see the old one', async ({ submit, cancel, retry, ...rig }) => {
    await submit(ordered('a'), ordered('b'));
    await cancel('b');
    await retry('b');
    await rig.drain();
    expect(await rig.shown()).toEqual(['1 a succeeded', '2 b canceled', '3 b succeeded']);
  });

  it('removes every entry with its operation', async ({ run, retry, drain, remove, page }) => {
    await run(ordered('a'), fail());
    await run(ordered('b'));
    await retry('a');
    await drain();
    await remove('a');
    expect(await page()).toMatchObject({ entries: [{ id: 'b' }], through: 3 });
  });

  it('keeps readers waiting at a blocking failure, while later operations run', async (rig) => {
    await rig.run(ordered('a', BLOCK));
    await rig.run(ordered('b', BLOCK), fail());
    await rig.submit(ordered('c', BLOCK));
    expect(await rig.drain()).toEqual(['c']);
    expect(await rig.page()).toMatchObject({ entries: [{ id: 'a' }], through: 1 });
    expect(await rig.statuses('b')).toEqual(['failed']);
  });

  it('keeps the position of a blocking failure through a retry and a reopen', async (rig) => {
    await rig.run(ordered('a', BLOCK), fail());
    await rig.run(ordered('b', BLOCK));
    expect((await rig.retry('a')).operation).toMatchObject({ position: 1 });
    await rig.start();
    await rig.settle('a', fail());
    expect(await rig.shown()).toEqual([]);
    await rig.run(ordered('a', BLOCK, { ifExists: 'reopen' }));
    expect(await rig.shown()).toEqual(['1 a succeeded', '2 b succeeded']);
  });

  it('blocks on an expiry too', async ({ submit, pass, drain, shown }) => {
    await submit(ordered('a', BLOCK, { terms: { startWithinMs: 100 } }), ordered('b', BLOCK));
    await pass(100);
    expect(await drain()).toEqual(['b']);
    expect(await shown()).toEqual([]);
  });

  it('never blocks on a cancel, whose retry goes to the tail', async ({ submit, cancel, retry, drain, shown }) => {
    await submit(ordered('a', BLOCK), ordered('b', BLOCK));
    await cancel('a');
    expect(await shown()).toEqual(['1 a canceled']);
    await retry('a');
    await drain();
    expect(await shown()).toEqual(['1 a canceled', '2 b succeeded', '3 a succeeded']);
  });

  it('is unblocked by a removal, or by retention', async ({ run, remove, pass, shown }) => {
    await run(ordered('a', BLOCK), fail());
    await run(ordered('b', BLOCK));
    await run(ordered('c', BLOCK, { terms: { keepFailedForMs: 100 } }), fail());
    await run(ordered('d', BLOCK));
    await remove('a');
    expect(await shown()).toEqual(['2 b succeeded']);
    await pass(100);
    expect(await shown()).toEqual(['2 b succeeded', '4 d succeeded']);
  });
}
