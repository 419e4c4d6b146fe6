import { expect, onTestFinished, test } from 'vitest';
import { BrokerIntake } from './broker-intake.js';

test.each([
  ['keeps the notices that a claim left over when it stopped at its size', 0, []],
  ['keeps them when it stopped at a lower limit than the task had', undefined, [], { limit: 1 }],
  ['acknowledges the notices that a claim left over when no more work could start', undefined, ['b', 'c']],
])('%s', async (_, claimAgainInMs, expected, narrowed = {}) => {
  const acknowledged = [];
  const subscribe = ({ receive }) => {
    for (const [at, id] of ['a', 'b', 'c'].entries()) {
      const body = Buffer.from(JSON.stringify({ task: 'report', id, number: at + 1 }));
      receive({ body, ack: () => acknowledged.push(id) });
    }
  };
  const admission = { admit: (tasks) => tasks, takes: () => true };
  const intake = new BrokerIntake({ subscribe }, { took() {} }, [{ name: 'report' }], 8);
  await intake.start(() => undefined, admission);
  onTestFinished(() => intake.stop());

  const written = { claimed: [{ id: 'a', task: 'report' }], claimAgainInMs };
  intake.claimed({ ...intake.demand(8, admission), ...narrowed }, written, performance.now());
  expect(acknowledged).toEqual(expected);
  expect(intake.hasMore).toBe(expected.length === 0);
});

test('a notice stands for one operation, or for 32 while the worker claims ahead', async () => {
  const acknowledged = [];
  const subscribe = ({ receive }) => {
    for (const number of [1, 2, 3])
      receive({ body: Buffer.from(JSON.stringify({ task: 'report', number })), ack: () => acknowledged.push(number) });
  };
  const admission = { admit: (tasks) => tasks, takes: () => true };
  const intake = new BrokerIntake({ subscribe }, { took() {} }, [{ name: 'report' }], 8);
  await intake.start(() => undefined, admission);
  onTestFinished(() => intake.stop());

  expect([intake.demand(500, admission, false).limit, intake.demand(500, admission, true).limit]).toEqual([3, 96]);
  const claimed = Array.from({ length: 40 }, () => ({ task: 'report' }));
  intake.claimed({ ...intake.demand(40, admission, true), provisional: true }, { claimed }, performance.now());
  for (const each of claimed) intake.settled(each);
  expect([acknowledged, intake.hasMore]).toEqual([[1, 2], true]);
});
