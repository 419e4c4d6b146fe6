/** The model's judgement of an offer. */
import { expect } from 'vitest';
import { span } from '../../src/store/conformance/builders.js';
import type { Offered, OfferedTask, Store } from '../../src/store/store.js';
import { rateAllowsInMs, roomUnderLimits } from './leases.js';
import { isOverdue, type Model } from './state.js';

export async function followOffer(store: Store, model: Model, window: number, task: OfferedTask, answer: Offered) {
  const { ids, offered, taken, waiting, againInMs } = answer;
  const was = model.notices.get(task.name) ?? { offered: 0, taken: 0 };
  expect(taken, `the notices taken of ${task.name}`).toBe(Math.max(was.taken, Math.min(was.offered, task.taken ?? 0)));

  const ready = model.paused.has(task.name) ? [] : model.ready(task.name);
  const overdue = ready.filter((each) => isOverdue(model, each));
  const room = roomUnderLimits(model, task);
  // A store may leave out the overdue operations that it meets, since no claim would take them.
  const legal = span(0, overdue.length).map((leftOut) => {
    const met = Math.min(window, ready.length, Math.max(room, 1)) - leftOut;
    const startable = Math.max(0, Math.min(met, room));
    return {
      offered: was.offered + Math.max(startable - (was.offered - taken), task.probe && startable > 0 ? 1 : 0),
      waiting: startable > 0,
      againInMs: met > 0 ? rateAllowsInMs(model, task) : undefined,
    };
  });
  expect(legal, `the offer of ${task.name}`).toContainEqual({ offered, waiting, againInMs });
  model.notices.set(task.name, { offered, taken });

  expect(ids, 'one operation for each new notice').toHaveLength(offered - was.offered);
  expect(
    ready.filter(({ id }) => ids.includes(id)),
    'the claimable operations offered',
  ).toHaveLength(ids.length);
  if (overdue.length > 0 || ready.some(({ tenant }) => tenant !== ready[0].tenant)) return;
  const startable = Math.min(window, ready.length, room);
  const places = (await store.get(ids)).map(({ outlook }) => outlook.ahead);
  expect(places, 'their places in the queue').toEqual(span(startable - ids.length, startable - 1));
}
