import { setImmediate as nextTurn } from 'node:timers/promises';
import { createTestRaincheck } from 'raincheck/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { startStandInModel } from './stand-in-model.mjs';
import { complete } from './tasks.js';

const ONE_ANSWER = /^Stand-in answer to “Hi”:( [a-z]+){24}\.$/;

async function open(turns) {
  const standIn = await startStandInModel({ turns, pause: nextTurn });
  vi.stubEnv('STAND_IN_URL', standIn.url);
  const raincheck = await createTestRaincheck({ tasks: [complete] });
  onTestFinished(() => raincheck.close().then(standIn.close));
  const ask = async (tenant) => (await raincheck.submit(complete, { prompt: 'Hi' }, { tenant })).id;
  return { raincheck, ask };
}

it('waits as long as each 429 asks, at no cost in retries, and ends with the output of one whole answer', async () => {
  const { raincheck, ask } = await open([...Array(5).fill('refuse'), 'break off', 'answer']);
  const id = await ask('demo-paid');
  await raincheck.drain();
  const wakesAt = new Date(raincheck.now.getTime() + 2000).toISOString();
  expect(await raincheck.get(id)).toMatchObject({ waitsFor: 'sleep', wakesAt });

  expect(await raincheck.finish(id)).toMatchObject({ status: 'succeeded', attempt: 7 });
  const { text } = await raincheck.result(id);
  expect(text).toMatch(ONE_ANSWER);
  expect((await raincheck.output(id)).join('')).toBe(text);
});

it('never passes off a broken answer as a whole one', async () => {
  const { raincheck, ask } = await open(['break off']);
  expect(await raincheck.finish(await ask('demo-free'))).toMatchObject({ status: 'failed', attempt: 4 });
});

it('holds the free plan to three answers a minute, and not the paid one', async () => {
  const { raincheck, ask } = await open(['answer']);
  for (let count = 0; count < 4; count++) await Promise.all([ask('demo-free'), ask('demo-paid')]);
  await raincheck.drain();
  expect(await raincheck.list({ status: 'queued' })).toMatchObject([{ tenant: 'demo-free', waitsFor: 'tenant_limit' }]);
  await raincheck.advance('61s');
  expect(await raincheck.list({ status: 'succeeded' })).toHaveLength(8);
});
