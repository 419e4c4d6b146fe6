import { expect, onTestFinished, test } from 'vitest';
import { storeAt } from '../../store/open.js';
import { DeferredSubmits } from './deferred-submits.js';

test('a canceled deferred submit outlasts a sweep, so that its refusal can still be made', async () => {
  const store = await storeAt('memory:').open({ namespace: 'test' });
  onTestFinished(() => store.close());
  const submit = { tenant: 'acme', task: 'report', body: '{}', waitMs: 1000, labels: [], after: [] };
  const submission = new DeferredSubmits(undefined).toSubmission(submit, { isTaskKnown: true, isBehind: false });
  await store.write({ accept: [submission] });
  await store.act({ kind: 'cancel' }, [submission.id]);
  await store.sweep(100);
  expect(await store.get([submission.id])).toMatchObject([{ status: 'canceled' }]);
});
