/** Records the final state: operations, results, streams, files and the handlers' rows. */
import type { Attempt, Operation, OperationList } from '../../../src/protocol/wire.js';
import { within } from '../../within.mjs';
import type { Event, Result } from '../history.js';
import { RETRIES } from '../settings.js';
import type { Site } from '../site/site.js';
import { type Calls, observedIn } from './calls.js';

const RPC_BATCH = 100;
const SWEEP_SECONDS = 20;

export async function recordFinalState(calls: Calls, site: Site, filesWritten: Event<'file'>[]): Promise<void> {
  // Retention has to finish first, so that nothing is deleted while the state is read.
  const brief = '/v1/operations?task=brief&status=succeeded&limit=1';
  await within(SWEEP_SECONDS, async () => (await calls.read<OperationList>(brief)).operations.length === 0);
  // Restart a worker, since only at start-up does it search for files that killed workers left behind.
  const searching = site.workers[0]?.kill('SIGTERM');
  const succeeded = new Set<string>();
  for (let cursor: string | null = ''; cursor !== null; ) {
    const page: OperationList = await calls.read(`/v1/operations?limit=1000${cursor && `&cursor=${cursor}`}`);
    await inBatches(page.operations, RPC_BATCH, (batch) => recordKept(calls, batch));
    for (const { id, status } of page.operations) if (status === 'succeeded') succeeded.add(id);
    cursor = page.next;
  }
  await sixteenAtOnce([...calls.streams], async (stream) => {
    for (let after = -1, next = 0; next > after; next = await calls.readStream(stream, after)) after = next;
  });
  await sixteenAtOnce(filesWritten, ({ id, attempt, url }) => calls.download(id, attempt, url));
  for (const row of (await site.store.ledger?.()) ?? []) calls.record({ type: 'row', ...row });
  await searching;
  for (const name of await sweptFolders(site, succeeded)) calls.record({ type: 'folder', name });
}

async function recordKept(calls: Calls, operations: Operation[]): Promise<void> {
  const body = operations.map(({ id }) => ({ jsonrpc: '2.0', id, method: 'operations.result', params: [id] }));
  let answers: { id: string; result?: Result; error?: { code: number } }[];
  do answers = JSON.parse((await calls.gateways.sendUntilAnswered({ method: 'POST', path: '/v1/rpc', body })).text);
  while (answers.some(({ error }) => error?.code === 503));
  const results = new Map(answers.map(({ id, result }) => [id, result]));
  for (const operation of operations) {
    const { id, task, position, attempt } = operation;
    const n = calls.ids.has(id) ? undefined : await numberOf(calls, id);
    const handedBack = attempt > (task === 'once' ? 1 : RETRIES + 3) ? await countHandedBack(calls, id) : undefined;
    const result = results.get(id);
    calls.record({ type: 'kept', id, task, position, n, handedBack, ...observedIn(operation), result });
  }
}

async function numberOf(calls: Calls, id: string): Promise<number> {
  return (await calls.read<{ input: { n: number } }>(`/v1/operations/${id}?include=input`)).input.n;
}

async function countHandedBack(calls: Calls, id: string): Promise<number> {
  const { attempts } = await calls.read<{ attempts: Attempt[] }>(`/v1/operations/${id}/attempts`);
  return attempts.filter(({ error }) => /^The worker (had to stop|gave back)/.test(error?.message ?? '')).length;
}

/** Lists the attempts' folders, after waiting up to `SWEEP_SECONDS` for orphaned ones to be removed. */
async function sweptFolders({ files }: Site, succeeded: Set<string>): Promise<string[]> {
  await within(SWEEP_SECONDS, async () => {
    const owners = (await files.folders()).map((name) => name.split('.')[0] as string);
    return new Set(owners.filter((id) => succeeded.has(id))).size === owners.length;
  });
  return files.folders();
}

function inBatches<Item>(items: Item[], size: number, work: (batch: Item[]) => Promise<void>): Promise<unknown> {
  const batches = Array.from({ length: Math.ceil(items.length / size) }, (_, at) =>
    items.slice(at * size, (at + 1) * size),
  );
  return Promise.all(batches.map(work));
}

function sixteenAtOnce<Item>(items: Item[], work: (item: Item) => Promise<void>): Promise<unknown> {
  return inBatches(items, Math.ceil(items.length / 16) || 1, async (share) => {
    for (const item of share) await work(item);
  });
}
