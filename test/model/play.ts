/** Plays one history on a new store and on the model, and throws at the first difference. */
import { expect } from 'vitest';
import { T0 } from '../../src/store/conformance/rig.js';
import type { Lease, Store, Write } from '../../src/store/store.js';
import { accept } from './accept.js';
import { compareAttempts, compareList, compareState, compareStreams, withoutEstimates } from './compare.js';
import { act, countFetch, expire } from './endings.js';
import { followClaim, renew, settle } from './leases.js';
import { Requests } from './requests.js';
import { isOverdue, Model } from './state.js';
import { sweep } from './sweep.js';

export async function play(open: (clock: () => number) => Promise<Store>, history: Record<string, unknown>[]) {
  const model = new Model(T0);
  const requests = new Requests(model);
  const store = await open(() => model.now);
  try {
    for (const step of history) {
      model.now += step.waitMs ?? 0;
      if (step.write) await playWrite(store, model, requests, step.write);
      if (step.action) await playAction(store, model, requests, step);
      if (step.sweep) await playSweep(store, model);
      if (step.pause) {
        await store.oversight.pause(step.pause, step.paused);
        model.paused[step.paused ? 'add' : 'delete'](step.pause);
      }
      if (step.list) await compareList(store, model, step.list);
      if (step.page) await compareStreams(store, model, step.page);
      await compareState(store, model, [...requests.ids]);
    }
    await compareList(store, model, { limit: 1000 });
    await compareAttempts(store, model, [...requests.ids]);
  } finally {
    await store.close();
  }
}

async function playWrite(store: Store, model: Model, requests: Requests, parts) {
  const write: Write = {
    accept: parts.accept?.map((draft) => requests.submission(draft)),
    renew: parts.renew?.map((each) => requests.underLease(each)),
    settle: parts.settle?.map((each) => requests.underLease(each)),
    fetched: parts.fetched?.map(({ operation, keepForMs }) => ({
      id: requests.target({ status: 'succeeded', operation }),
      keepForMs,
    })),
    claim: parts.claim,
  };
  const written = await store.write(write);

  const accepted = written.accepted.map((each) => ({ ...each, operation: withoutEstimates(each.operation) }));
  expect(accepted, 'accepted').toEqual((write.accept ?? []).map((each) => accept(model, each)));
  expect(written.renewed, 'renewed').toEqual((write.renew ?? []).map((each) => renew(model, each)));
  model.moment++;
  expect(written.settled, 'settled').toEqual((write.settle ?? []).map((each) => settle(model, each)));
  for (const fetch of write.fetched ?? []) countFetch(model, fetch);
  model.moveOn();
  if (!write.claim) return expect(written.claimed).toEqual([]);

  // A claim may fail what is overdue, or pass over it and leave it to the sweep.
  const overdue = model.operations.filter((each) => isOverdue(model, each));
  const ended = await store.ended(overdue.map(({ id }) => id));
  model.moment++;
  expire(
    model,
    overdue.filter(({ id }) => ended.includes(id)),
  );
  followClaim(model, write.claim, written);
  for (const { id, fence } of written.claimed) {
    expect(requests.leases, 'the fences given out before').not.toContainEqual({ id, fence });
    requests.leases.push({ id, fence });
  }
}

async function playAction(store: Store, model: Model, requests: Requests, step) {
  const action = requests.action(step.action);
  const ids = step.on.map((each) => requests.target(each));
  const answers = await store.act(action, ids);
  const comparable = ({ applied, operation }) => ({
    applied,
    operation: operation && step.action.onlyFailed ? { ...operation, outlook: undefined } : withoutEstimates(operation),
  });
  expect(answers.map(comparable), action.kind).toEqual(ids.map((id) => comparable(act(model, action, id))));
}

/** A store may need a further sweep for what the first one made due. */
async function playSweep(store: Store, model: Model) {
  const sweeps = [];
  do sweeps.push(await store.sweep(500));
  while (sweeps.at(-1).nextInMs === 0 && sweeps.length < 10);

  const sorted = (leases: Lease[]) => leases.toSorted((a, b) => a.fence.localeCompare(b.fence));
  const expected = sweep(model);
  expect({
    ...sweeps.at(-1),
    lapsed: sorted(sweeps.at(-1).lapsed),
    removedWithFiles: sorted(sweeps.flatMap((each) => each.removedWithFiles)),
    changed: sweeps.some((each) => each.changed),
  }).toEqual({ ...expected, lapsed: sorted(expected.lapsed), removedWithFiles: sorted(expected.removedWithFiles) });
}
