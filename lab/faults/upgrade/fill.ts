/** Fills a store through the last release's own code, and sums up what a build reads from it. */
import { createHash, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Store, Submission, Verdict } from '../../../src/store/store.js';

const BATCH = 1000;
const WEEK_MS = 7 * 24 * 3_600_000;
const TASKS = ['report', 'thumbnail', 'email', 'export'];
const TERMS = { policy: '["at-least-once",3,1000,3600000,null]', keepForMs: WEEK_MS };
const CLAIM = { worker: 'filler', leaseMs: WEEK_MS, limit: BATCH, tasks: TASKS.map((name) => ({ name })) };
const FAILURE = { code: 'broken', error: '{"code":"broken","message":"It broke."}' };
const PATIENCE_MS = 60_000;

export async function openStoreOf(checkout: string, url: string): Promise<Store> {
  const { storeAt } = await import(pathToFileURL(join(checkout, 'dist/store/open.js')).href);
  return storeAt(url).open({ namespace: 'raincheck' });
}

/** Runs of 50 are alike. Half belong to 20 tenants, half have keys, 5% are in streams, and 2% are delayed. */
function submission(n: number): Submission {
  const run = Math.floor(n / 50);
  const hasKey = n % 2 === 0;
  return {
    // It begins with a counter, as the release's ids begin with the time.
    id: n.toString(16).padStart(8, '0') + randomUUID().slice(8),
    tenant: run % 8 < 4 ? 'default' : `tenant-${Math.floor(run / 8) % 20}`,
    task: TASKS[run % TASKS.length],
    input: JSON.stringify({ n, text: 'x'.repeat(150) }),
    terms: TERMS,
    priority: 0,
    key: hasKey ? `"key-${n}"` : undefined,
    fingerprint: hasKey ? 'f'.repeat(32) : undefined,
    order: run % 20 === 1 ? { stream: `["room","${run % 500}"]`, serial: false, block: false } : undefined,
    delayMs: run % 50 === 3 ? WEEK_MS : undefined,
  };
}

const verdictOf = (index: number): Verdict =>
  index % 50 === 0
    ? { kind: 'fail', failure: FAILURE }
    : { kind: 'succeed', result: JSON.stringify({ index, text: 'y'.repeat(100) }) };

/** The last 5% stay live, and 100 of those are running. Of the rest that are not delayed, one in 50 fails. */
export async function fill(store: Store, operations: number): Promise<void> {
  for (let from = 0; from < operations; from += BATCH) {
    const accept = Array.from({ length: Math.min(BATCH, operations - from) }, (_, index) => submission(from + index));
    const claim = from < 0.95 * operations ? CLAIM : undefined;
    const { claimed } = await store.write({ accept, claim }, PATIENCE_MS);
    const settle = claimed.map(({ id, fence }, index) => ({ id, fence, verdict: verdictOf(index) }));
    await store.write({ settle }, PATIENCE_MS);
  }
  await store.write({ claim: { ...CLAIM, limit: 100 } }, PATIENCE_MS);
}

/** What `fill` wrote: the count for each status, and a digest of each record, and of one input and result in 1,000. */
export async function summarize(store: Store): Promise<{ statuses: Record<string, number>; digest: string }> {
  const statuses: Record<string, number> = {};
  const hash = createHash('sha256');
  const sampled: string[] = [];
  let [cursor, count]: [string | undefined, number] = [undefined, 0];
  do {
    const page = await store.list({ limit: BATCH, cursor, oldestFirst: true });
    for (const { id, tenant, task, status, attempt, createdAt, finishedAt, position, error } of page.operations) {
      if (!TASKS.includes(task)) continue;
      statuses[status] = (statuses[status] ?? 0) + 1;
      hash.update(JSON.stringify([id, tenant, task, status, attempt, createdAt, finishedAt, position, error]));
      if (count++ % BATCH === 1) sampled.push(id);
    }
    cursor = page.next;
  } while (cursor);
  for (const record of await store.get(sampled, { input: true, result: true }))
    hash.update(JSON.stringify([record?.input, record?.result]));
  return { statuses, digest: hash.digest('hex') };
}
