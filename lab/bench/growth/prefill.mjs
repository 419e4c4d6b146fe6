/** Fills a store by calling it directly, in batches, since submitting over HTTP would take several times as long. */

import { Catalog } from '../../../dist/backend/catalog.js';
import { toSubmission } from '../../../dist/operations/submit/submission.js';
import { toJson } from '../../../dist/protocol/json.js';
import { storeAt } from '../../../dist/store/open.js';

import { handle } from '../workload.mjs';
import * as tasks from './tasks.mjs';

const BATCH = 1000;
const TIMEOUT_MS = 120_000;
const catalog = new Catalog(Object.values(tasks).filter((each) => each.name));

/** Stores operations at a low priority, so that measured work runs first. With `ended`, it also completes them. */
export async function prefill({ url }, { task, count, ended = false }) {
  const store = await storeAt(url).open({ namespace: 'raincheck' });
  const claim = ended ? { worker: 'prefill', leaseMs: TIMEOUT_MS, limit: BATCH, tasks: [{ name: task }] } : undefined;
  let stored = 0;
  let settle = [];
  try {
    for (let from = 0; from < count || settle.length > 0; from += BATCH) {
      const numbers = Array.from({ length: Math.max(0, Math.min(BATCH, count - from)) }, (_, i) => from + i);
      const accept = await Promise.all(numbers.map((n) => submissionOf(task, n)));
      const { accepted, settled, claimed } = await store.write({ accept, settle, claim }, TIMEOUT_MS);
      stored += (ended ? settled.filter((is) => is === 'applied') : accepted.filter(isCreated)).length;
      settle = claimed.map(successOf);
    }
  } finally {
    await store.close();
  }
  if (stored !== count) throw new Error(`The store took ${stored} of ${count} operations.`);
}

const isCreated = ({ kind }) => kind === 'created';

function submissionOf(task, n) {
  const input = toJson({ n }, Number.POSITIVE_INFINITY);
  return toSubmission({ tenant: 'default', task: catalog.find(task), input, options: { priority: -1 } });
}

function successOf({ id, fence, input }) {
  return { id, fence, verdict: { kind: 'succeed', result: JSON.stringify(handle(JSON.parse(input))) } };
}
