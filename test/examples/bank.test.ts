import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { deployment, STORE_KIND } from '../rig/deployment.js';
import { ROOT } from '../rig/process.js';
import { childrenOf } from '../services/process-stats.js';
import { signalEach } from '../services/program.js';

const ACCOUNTS = ['ada', 'grace', 'edsger', 'barbara'];
const EACH = 60;
const SEED = 7;

/** Each account's requests from its own sender, with the outcome that running them once and in order gives. */
function history(account: string, seed: number) {
  let balance = 0;
  const moves = fc.sample(fc.noBias(fc.tuple(fc.boolean(), fc.integer({ min: 1, max: 900 }))), { seed, numRuns: EACH });
  const requests = moves.map(([paysIn, amount], index) => {
    const cents = paysIn ? amount : amount * 2;
    const refused = !paysIn && cents > balance;
    if (!refused) balance += paysIn ? cents : -cents;
    return {
      path: `/v1/tasks/${paysIn ? 'deposit' : 'debit'}`,
      input: { account, cents },
      headers: { 'raincheck-sender': `till-${account}`, 'raincheck-sequence': String(index + 1) },
      outcome: refused ? { error: { code: 'insufficient_funds' } } : { result: { account, balance } },
      ids: new Set(),
    };
  });
  return { account, requests, balance };
}

test('balances are exact though requests are repeated and shuffled, and processes are killed', async ({ skip }) => {
  skip(STORE_KIND === 'redis', 'The bank needs ctx.transaction, which Redis refuses.');
  const site = await deployment({
    tasks: join(ROOT, 'examples/bank/tasks.ts'),
    env: { RAINCHECK_LEASE: '3s', RAINCHECK_GAP_TIMEOUT: '10m' },
  });
  const gateway = () => site.serve('--workers', '0');
  const gateways = await Promise.all([gateway(), gateway()]);
  const histories = ACCOUNTS.map((account, index) => history(account, SEED + index));
  const requests = histories.flatMap(({ requests }) => requests);
  const thrice = [...requests, ...requests, ...requests];
  const [shuffled] = fc.sample(fc.shuffledSubarray(thrice, { minLength: thrice.length }), { seed: SEED, numRuns: 1 });
  let worker = await site.work();

  /** As a caller should: the same request again, through the other gateway, until one accepts it. */
  async function deliver({ path, input, headers, ids }, turn: number) {
    const answer = await vi.waitUntil(async () => {
      const sent = await gateways[turn++ % 2].post(path, input, headers).catch(() => undefined);
      return sent?.status < 500 && sent;
    }, 30_000);
    expect(answer.status, answer.text).toBe(202);
    ids.add(answer.body.id);
  }

  async function killGateway(index: number) {
    await gateways[index].stop('SIGKILL');
    gateways[index] = await gateway();
  }

  const restarts = [];
  let sent = 0;
  async function caller() {
    while (sent < shuffled.length) {
      const turn = sent++;
      // One at a time, so that a caller always has somewhere to go.
      if (turn === 100) restarts.push(killGateway(0));
      if (turn === 400) await restarts[0].then(() => restarts.push(killGateway(1)));
      await deliver(shuffled[turn], turn);
    }
  }

  /** Kills follow the work's progress, so that they land among transactions on a machine of any speed. */
  async function reached(position: number) {
    const path = `/v1/streams/account/ada?after=${position - 1}&limit=1`;
    const read = () => gateways[0].get(path, { prefer: 'wait=5' }).catch(() => undefined);
    await expect.poll(async () => (await read())?.body.next).toBe(position);
  }

  async function killWorkers() {
    for (const [round, position] of [5, 15, 30, 45].entries()) {
      await reached(position);
      if (round % 2 === 0) {
        await expect.poll(() => childrenOf(worker.pid)).not.toEqual([]);
        signalEach(childrenOf(worker.pid), 'SIGKILL');
      } else {
        await worker.stop('SIGKILL');
        worker = await site.work();
      }
    }
  }

  await Promise.all([killWorkers(), ...Array.from({ length: 8 }, caller)]);
  await Promise.all(restarts);

  expect(requests.filter(({ outcome }) => outcome.error).length).toBeGreaterThan(0);
  expect(requests.filter(({ ids }) => ids.size !== 1)).toEqual([]);
  for (const { account, requests, balance } of histories) {
    expect((await gateways[0].run('balance', { account })).body).toEqual({ account, balance });
    const { outcomes } = (await gateways[1].get(`/v1/streams/account/${account}?limit=${EACH}`)).body;
    expect(outcomes).toMatchObject(requests.map(({ ids, outcome }) => ({ id: [...ids][0], ...outcome })));
  }
  expect((await gateways[0].post('/v1/tasks/debit', { account: 'ada', cents: 1 })).status).toBe(400);
}, 120_000);
