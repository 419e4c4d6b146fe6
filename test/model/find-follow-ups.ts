/** Matches the follow-ups that a store has accepted with those that the model has found to be due. */
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { isId } from '../../src/lifecycle/ids.js';
import type { OperationRecord, Store } from '../../src/store/store.js';
import { acceptFollowUp } from './accept.js';
import type { Requests } from './requests.js';
import type { Model } from './state.js';

/**
 * The oldest of the store's new follow-ups, as many as are due. In a history, only follow-ups have UUIDs. A stray one
 * shows when the counts are compared.
 */
export async function findFollowUps(store: Store, model: Model, requests: Requests) {
  if (model.due.length === 0) return [];
  const { operations } = await store.list({ limit: 1000, oldestFirst: true });
  const ids = operations
    .map(({ id }) => id)
    .filter((id) => isId(id) && !requests.ids.has(id))
    .slice(0, model.due.length);
  expect(ids.length, 'the number of new follow-ups').toBe(model.due.length);
  for (const id of ids) requests.ids.add(id);
  return store.get(ids, { input: true });
}

export function acceptFollowUps(model: Model, arrived: OperationRecord[]) {
  const due = model.due.map(({ submission, input }) => comparable(submission, input));
  for (const record of arrived) {
    const found = comparable(record, JSON.parse(record.input));
    const at = due.findIndex((each) => isDeepStrictEqual(each, found));
    if (at < 0) expect(due, 'the follow-ups that are due').toContainEqual(found);
    due.splice(at, 1);
    acceptFollowUp(model, model.due.splice(at, 1)[0], record.id, record.input);
  }
}

/** In a cause, a field that is null means the same as one that is left out. */
function comparable({ tenant, task }, input: unknown) {
  return JSON.parse(JSON.stringify({ tenant, task, input }, (_, value) => value ?? undefined));
}
