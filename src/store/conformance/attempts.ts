import { expect } from 'vitest';
import { CANCELED } from '../failures.js';
import { again, BOOM, fail } from './builders.js';
import { type It, T0 } from './rig.js';

export function attempts(it: It): void {
  it('has none for an unknown operation, or one that never started', async ({ submit, cancel, store }) => {
    await submit('a', 'b');
    await cancel('b');
    expect(await Promise.all(['nobody', 'a', 'b'].map((id) => store.attempts(id)))).toEqual([[], [], []]);
  });

  it('lists them oldest first, the running one included', async ({ submit, start, advance, settle, get, store }) => {
    await submit('a');
    await start({ worker: 'w1' });
    advance(10);
    await settle('a', again());
    advance(10);
    await start({ worker: 'w2' });
    const first = { attempt: 1, worker: 'w1', startedAt: T0, finishedAt: T0 + 10, error: BOOM.error };
    const second = { attempt: 2, worker: 'w2', startedAt: T0 + 20 };
    expect(await store.attempts('a')).toEqual([first, second]);
    advance(10);
    await settle('a');
    expect(await store.attempts('a')).toEqual([first, { ...second, finishedAt: T0 + 30 }]);
    expect(await get('a')).toMatchObject({ attempt: 2, startedAt: T0 + 20 });
  });

  it('shows a canceled attempt as finished at the cancel', async ({ begin, advance, cancel, settle, store }) => {
    await begin('a');
    advance(10);
    await cancel('a');
    const history = [{ attempt: 1, worker: 'w1', startedAt: T0, finishedAt: T0 + 10, error: CANCELED.error }];
    expect(await store.attempts('a')).toEqual(history);
    advance(10);
    await settle('a', fail());
    expect(await store.attempts('a')).toEqual(history);
  });

  it('leaves the last attempt as it was when a backoff is canceled', async ({ run, advance, cancel, store }) => {
    await run('a', again({ delayMs: 100 }));
    advance(10);
    await cancel('a');
    expect(await store.attempts('a')).toMatchObject([{ finishedAt: T0, error: BOOM.error }]);
  });

  it('counts only charged attempts as failures', async ({ run, claim, settle }) => {
    await run('a', again({ charged: false }));
    expect(await claim()).toMatchObject([{ attempt: 2, failures: 0 }]);
    await settle('a', again({ charged: true }));
    expect(await claim()).toMatchObject([{ attempt: 3, failures: 1 }]);
  });

  it('marks an operation as alone through later retries', async ({ run, claim, settle }) => {
    await run('a', again({ alone: true }));
    for (const verdict of [again(), again({ alone: false }), again()]) {
      expect(await claim()).toMatchObject([{ alone: true }]);
      await settle('a', verdict);
    }
  });

  it('keeps the history and the count through a retry and a reopen, and resets the failures', async (rig) => {
    await rig.run('a', again());
    await rig.start();
    await rig.settle('a', fail());
    await rig.retry('a');
    expect(await rig.claim()).toMatchObject([{ attempt: 3, failures: 0 }]);
    await rig.cancel('a');
    await rig.submit({ id: 'a', ifExists: 'reopen' });
    await rig.settle('a', again());
    expect(await rig.claim()).toMatchObject([{ attempt: 4, failures: 0 }]);
    expect((await rig.store.attempts('a')).map(({ attempt, error }) => [attempt, error])).toEqual([
      [1, BOOM.error],
      [2, BOOM.error],
      [3, CANCELED.error],
      [4, undefined],
    ]);
  });
}
