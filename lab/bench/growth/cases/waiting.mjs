import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { apiAt, memoryMb, proportionalMemoryMb, sumOver } from '../../../rig.mjs';
import { summarize } from '../../../statistics.mjs';
import { compare } from '../compare.mjs';
import { claimOf, openStore, prefillWaiting, submissionOf, successOf } from '../prefill.mjs';
import { untilQuiet, untilSuspended, withDeployment, withStore } from '../site.mjs';
import { shareOfCore } from './idle.mjs';

const TASK = 'patient';
const FEW = 1000;
const CLAIMS = 400;

/** Compares a store in which many operations are suspended with one in which few are. Each has its own server. */
export function waiting(name, plan) {
  return withWaiting(name, plan, FEW, (few) =>
    withWaiting(name, plan, plan.stored, (many) =>
      compare([few, many], plan, async ({ store }) => {
        await untilQuiet([...few.store.pids, ...many.store.pids]);
        return { ...(await watchIdle(store, plan)), ...(await timeClaims(store)) };
      }),
    ),
  );
}

function withWaiting(name, plan, count, use) {
  return withStore(name, async (store) => {
    console.error(`  suspending ${count}`);
    await checkLikeRealFlows(store, plan, await prefillWaiting(store, count));
    // Otherwise Postgres would clean up after the filling while its idle CPU is being counted.
    if (name === 'postgres') for (const sql of ['VACUUM ANALYZE', 'CHECKPOINT']) await store.query(sql);
    return use({ name: `${count.toLocaleString('en-US')} waiting`, store });
  });
}

/** Fails unless a real handler stores what the filling did, and a filled operation goes on when it gets its signal. */
function checkLikeRealFlows(server, plan, filled) {
  return withDeployment(server, TASK, plan, async (deployment) => {
    const api = apiAt(`http://127.0.0.1:${await deployment.serve({ working: true }, '--poll-limit', '0')}`);
    for (const [waitsFor, id] of Object.entries(filled)) {
      const real = await api.submit(TASK, { waitsFor });
      await untilSuspended(api, real, waitsFor);
      assert.deepEqual(await storedFor(server, id), await storedFor(server, real));
    }
    if (!filled.signal) return;
    await api.post(`/v1/operations/${filled.signal}/signals/signal`, { n: 21 });
    assert.deepEqual((await api.result(filled.signal)).body, { doubled: 42 });
  });
}

/** What the store holds for a suspended operation, without its id and its absolute times. */
async function storedFor(server, id) {
  const store = await openStore(server);
  try {
    const [{ status, policy, attempt, progress, suspended }] = await store.get([id]);
    const { entries } = await store.readJournal({ id, after: 0, limit: 10, maxBytes: 10_000 });
    const wakeAt = suspended.wakeAt && suspended.wakeAt - entries[0].at;
    return {
      operation: { status, policy, attempt, progress, ...suspended, wakeAt },
      journal: entries.map(({ text }) => text),
      attempts: (await store.attempts(id)).map(({ error }) => error),
    };
  } finally {
    await store.close();
  }
}

export function watchIdle(store, plan) {
  return withDeployment(store, TASK, plan, async (deployment, pids) => {
    await deployment.serve({ working: true });
    await sleep(plan.settle * 1000);
    const [ours, servers] = await Promise.all([pids, store.pids].map((each) => shareOfCore(each, plan.watch)));
    return {
      'our MB': sumOver(pids, memoryMb),
      'our % of a core': ours,
      ...(store.pids.length > 0 && {
        "server's MB": sumOver(store.pids, proportionalMemoryMb),
        "server's % of a core": servers,
      }),
    };
  });
}

/** Times the store's own claim, for a task whose other operations wait: with one operation to take, and then with none. */
export async function timeClaims(server, task = TASK) {
  const store = await openStore(server);
  const [full, empty] = [[], []];
  async function claim(times, expected) {
    const began = performance.now();
    const { claimed } = await store.write({ claim: claimOf(task, 64) });
    times.push(performance.now() - began);
    assert.equal(claimed.length, expected, `A claim took ${claimed.length} operations, not ${expected}.`);
    return claimed;
  }
  try {
    for (let n = 0; n < CLAIMS; n++) {
      await store.write({ accept: [await submissionOf(task, { n, key: `new ${n}` })] });
      await store.write({ settle: (await claim(full, 1)).map(successOf) });
      await claim(empty, 0);
    }
  } finally {
    await store.close();
  }
  const warmMedian = (times) => summarize(times.slice(CLAIMS / 2)).median;
  return { 'claim ms': warmMedian(full), 'empty claim ms': warmMedian(empty) };
}
