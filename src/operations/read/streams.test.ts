import { expect, onTestFinished, test, vi } from 'vitest';
import { claimOf, ids, submission, succeed, TENANT } from '../../store/conformance/builders.js';
import { StoreEvents } from '../../store/events.js';
import { storeAt } from '../../store/open.js';
import { streamName } from '../submit/submission.js';
import { readOutcomes, streamWaiters } from './streams.js';
import { Deadline } from './waiters.js';

test('an outcome makes only the readers of its own stream read again', async () => {
  const store = await storeAt('memory:').open({ namespace: 'raincheck' });
  const backend = { store, events: new StoreEvents(), catalog: { requireStream() {} } };
  const waiters = streamWaiters(backend);
  onTestFinished(() => store.close());
  const readStream = vi.spyOn(store, 'readStream');
  const read = (key, tenant = TENANT) =>
    readOutcomes(backend, waiters, { tenant }, { stream: 'chat', key }, new Deadline(60_000));
  const others = [...ids('idle', 50).map((key) => read(key)), read('busy', 'globex')];
  const reading = read('busy');

  const order = { stream: streamName('chat', 'busy'), serial: false, block: false };
  const { claimed } = await store.write({ accept: [submission({ id: 'a', order })], claim: claimOf() });
  await store.write({ settle: [{ ...claimed[0], verdict: succeed() }] });
  readStream.mockClear();
  backend.events.emit('outcome');
  expect(await reading).toMatchObject({ entries: [{ id: 'a' }], next: 1 });
  expect(readStream).toHaveBeenCalledOnce();
  waiters.close();
  for (const page of await Promise.all(others)) expect(page.entries).toEqual([]);
});
