import { expect, test, vi } from 'vitest';
import { OUTCOME_TASK } from '../operations/submit/follow-ups.js';
import { outcomeTasks } from './outcome-messages.js';

test("a stream's outcomes share a key and keep their order, and any other may go wherever there is a leader", async () => {
  const link = { publish: vi.fn(), kind: { maxBytes: 1000 } };
  const { run } = outcomeTasks(link).find(({ name }) => name === OUTCOME_TASK).options;
  const publish = (id: string, order?: object) =>
    run({ to: { tenant: 'acme', task: 'post', ...order }, cause: { id, status: 'succeeded', createdAt: 0 } });
  for (const id of ['a', 'b']) await publish(id, { stream: 'chat', key: 'lobby' });
  await publish('c');
  const inOrder = { key: '["acme","chat","lobby"]', anyOrder: false };
  const sent = link.publish.mock.calls.map(([[{ to }]]) => to);
  expect(sent).toMatchObject([inOrder, inOrder, { key: 'c', anyOrder: true }]);
});
