import { expect, onTestFinished, test } from 'vitest';
import { Checkers } from '../../operations/submit/checkers/pool.js';
import { DeferredSubmits } from '../../operations/submit/deferred-submits.js';
import { RaincheckError } from '../../protocol/errors.js';
import { BrokerSubmits } from './submits.js';

/** Delivers the messages as one batch. `accept` says which writes fail, which no server does on cue. */
async function deliver(messages, accept) {
  const seen = { stored: [], acked: [], refused: [] };
  const link = {
    subscribe: async ({ receive }) => {
      for (const [index, message] of messages.entries())
        receive({ id: `m${index}`, body: Buffer.from(JSON.stringify(message)), ack: () => seen.acked.push(index) });
      return { setWindow: () => {} };
    },
  };
  const operations = {
    checkers: new Checkers(undefined, 1000),
    catalog: { find: () => ({ policy: {} }), tasks: [] },
    deferred: new DeferredSubmits({ store: { list: async () => ({ operations: [] }) } }),
    submitter: {
      prepare: async ({ tenant }, _task, { value }) => ({ tenant, input: value, order: { stream: typeof value } }),
      accept: async ({ input }) => {
        accept();
        seen.stored.push(input);
      },
    },
  };
  const refusals = { toPublicError: (error) => error, store: async (_delivery, { code }) => seen.refused.push(code) };
  const submits = new BrokerSubmits(link, operations, refusals, { maxBody: 1000 });
  onTestFinished(() => submits.close());
  await submits.start();
  await expect.poll(() => seen.acked).toHaveLength(messages.length);
  return seen;
}

const failing = (times: number, error: Error) => () => {
  if (times-- > 0) throw error;
};

test('a failed write holds back the rest of its stream, and no other', async () => {
  const messages = [1, 2, 3].map((input) => ({ task: 't', input })).concat({ task: 't', input: 'other' });
  const { stored } = await deliver(messages, failing(1, new RaincheckError('unavailable', 'Down.')));
  expect(stored).toEqual(['other', 1, 2, 3]);
});

test('a redelivery of what has run and been removed is no refusal, though a spent key is', async () => {
  const spent = failing(2, new RaincheckError('already_processed', 'Done.'));
  const { refused } = await deliver([{ task: 't' }, { task: 't', idempotencyKey: 'own' }], spent);
  expect(refused).toEqual(['already_processed']);
});
