/** Plays one history on a new store and on the model, and throws at the first difference. */
import { expect } from 'vitest';
import { T0 } from '../../src/store/conformance/rig.js';
import { FAILURES_RECORDS, type Lease, type Store, type Write } from '../../src/store/store.js';
import { accept } from './accept.js';
import { compareAttempts, compareList, compareState, compareStreams, withoutEstimates } from './compare.js';
import { act, countFetch, expire } from './endings.js';
import { acceptFollowUps, findFollowUps } from './find-follow-ups.js';
import { followClaim, renew, settle } from './leases.js';
import { followOffer } from './offers.js';
import { Requests } from './requests.js';
import { isOverdue, Model } from './state.js';
import { sweep } from './sweep.js';

export async function play(open: (clock: () => number) => Promise<Store>, history: Record<string, unknown>[]) {
  const model = new Model(T0);
  const requests = new Requests(model);
  const store = await open(() => model.now);
  try {
    for (const step of history) {
      model.step++;
      model.now += step.waitMs ?? 0;
      if (step.write) await playWrite(store, model, requests, step.write);
      if (step.action) await playAction(store, model, requests, step);
      if (step.sweep) await playSweep(store, model, requests);
      if (step.offer) await playOffer(store, model, requests, step.offer);
      if (step.onFailure) await playOnFailure(store, model, step.onFailure);
      if (step.pause) {
        await store.oversight.pause(step.pause, step.paused);
        model.paused[step.paused ? 'add' : 'delete'](step.pause);
      }
      await dropFiller(store, model, requests);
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
  const dueBeforeClaim = model.due.length;

  // A claim may fail what is overdue, or pass over it and leave it to the sweep.
  const overdue = model.operations.filter((each) => write.claim && isOverdue(model, each));
  const ended = overdue.length > 0 ? await store.ended(overdue.map(({ id }) => id)) : [];
  model.moment++;
  expire(
    model,
    overdue.filter(({ id }) => ended.includes(id)),
  );
  expect(written.followedUp ?? false, 'followedUp').toBe(model.due.length > 0);

  // The follow-ups of what a claim fails may be accepted in time for that claim, or after it.
  const arrived = await findFollowUps(store, model, requests);
  const claimedLate = arrived.slice(dueBeforeClaim).some(({ id }) => written.claimed.some((each) => each.id === id));
  acceptFollowUps(model, arrived.splice(0, claimedLate ? arrived.length : dueBeforeClaim));
  if (write.claim) followClaim(model, write.claim, written);
  else expect(written.claimed).toEqual([]);
  acceptFollowUps(model, arrived);
  for (const { id, fence } of written.claimed) {
    expect(requests.leases, 'the fences given out before').not.toContainEqual({ id, fence });
    requests.leases.push({ id, fence });
  }
}

async function playAction(store: Store, model: Model, requests: Requests, step) {
  const action = requests.action(step.action);
  const ids = step.on.map((each) => requests.target(each, step.onFollowUps));
  const answers = await store.act(action, ids);
  const comparable = ({ applied, operation }) => ({
    applied,
    operation: operation && step.action.onlyFailed ? { ...operation, outlook: undefined } : withoutEstimates(operation),
  });
  expect(answers.map(comparable), action.kind).toEqual(ids.map((id) => comparable(act(model, action, id))));
  acceptFollowUps(model, await findFollowUps(store, model, requests));
}

/** A store may need a further sweep for what the first one made due. */
async function playSweep(store: Store, model: Model, requests: Requests) {
  const sweeps = [];
  do sweeps.push(await store.sweep(500));
  while (sweeps.at(-1).nextInMs === 0 && sweeps.length < 10);

  const sorted = (leases: Lease[]) => leases.toSorted((a, b) => a.fence.localeCompare(b.fence));
  const overdue = model.operations.filter((each) => isOverdue(model, each));
  model.moment++;
  expire(model, overdue);
  acceptFollowUps(model, await findFollowUps(store, model, requests));
  const { removedWithFiles, changed } = sweep(model);
  acceptFollowUps(model, await findFollowUps(store, model, requests));
  // The second sweep takes lines past the gaps that these follow-ups need not wait for.
  const expected = { ...sweep(model), removedWithFiles, changed: changed || overdue.length > 0 };
  expect({
    ...sweeps.at(-1),
    lapsed: sorted(sweeps.at(-1).lapsed),
    removedWithFiles: sorted(sweeps.flatMap((each) => each.removedWithFiles)),
    changed: sweeps.some((each) => each.changed),
  }).toEqual({ ...expected, lapsed: sorted(expected.lapsed), removedWithFiles: sorted(expected.removedWithFiles) });
}

async function playOffer(store: Store, model: Model, requests: Requests, { window, tasks: drafts }) {
  const tasks = drafts.map((each) => requests.offered(each));
  const answers = await store.offer({ window, tasks });
  for (const [at, task] of tasks.entries()) await followOffer(store, model, window, task, answers[at]);
}

async function playOnFailure(store: Store, model: Model, { terms, keepForMs }) {
  const followUp = { tenant: 'ops', task: 'alert', terms };
  const text = JSON.stringify(followUp);
  await store.oversight.putRecords([{ kind: FAILURES_RECORDS, name: FAILURES_RECORDS, text, keepForMs }]);
  model.onFailure = { ...followUp, until: model.now + keepForMs };
}

/** Removes the filler follow-ups once they have been checked, since comparing so many after every step is slow. */
async function dropFiller(store: Store, model: Model, requests: Requests) {
  const ids = model.ready('filler').map(({ id }) => id);
  if (ids.length === 0) return;
  for (const kind of ['cancel', 'remove'] as const) await store.act({ kind }, ids);
  model.operations = model.operations.filter(({ task }) => task !== 'filler');
  for (const id of ids) requests.ids.delete(id);
}
