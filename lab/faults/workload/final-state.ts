/** Records the final state: operations, results, streams, files and the handlers' rows. */
import { type Attempt, BATCH_TASK, type Operation, type OperationList } from '../../../src/protocol/wire.js';
import { tally } from '../../statistics.mjs';
import { within } from '../../within.mjs';
import { ownerOf, UPLOADS } from '../check/files.js';
import type { Event, RequestName, Result } from '../history.js';
import { ADMIN, isAtMostOnce, RETRIES } from '../settings.js';
import type { Site } from '../site/site.js';
import { type Calls, observedIn } from './calls.js';

const RPC_BATCH = 100;
const SWEEP_SECONDS = 20;

export async function recordFinalState(
  calls: Calls,
  site: Site,
  filesWritten: Event<'file'>[],
  patienceSeconds: number,
): Promise<void> {
  // Retention has to finish first, so that nothing is deleted while the state is read.
  const brief = '/v1/operations?task=brief&status=succeeded&limit=1';
  await within(SWEEP_SECONDS, async () => (await calls.read<OperationList>(brief)).operations.length === 0);
  // Restart a worker, since only at start-up does it search for files that killed workers left behind.
  const searching = site.workers[0]?.kill('SIGTERM');
  const owners: Owners = { folders: new Map(), uploads: 0 };
  for (let cursor: string | null = ''; cursor !== null; ) {
    const page: OperationList = await calls.read(`/v1/operations?limit=1000${cursor && `&cursor=${cursor}`}`);
    const submitted = page.operations.filter(({ task }) => task === BATCH_TASK || !/^(tick$|raincheck\.)/.test(task));
    await inBatches(submitted, RPC_BATCH, (batch) => recordKept(calls, batch));
    for (const { id, task, tenant = ADMIN, createdAt } of page.operations)
      if (task === 'tick') calls.record({ type: 'tick', id, schedule: tenant, createdAt: Date.parse(createdAt) });
    for (const operation of submitted) addOwner(owners, operation);
    cursor = page.next;
  }
  await sixteenAtOnce([...calls.progress.cursors.keys()], async (stream) => {
    for (let after = -1, next = 0; next > after; next = await calls.readStream(stream, after)) after = next;
  });
  await sixteenAtOnce(filesWritten, (file) => calls.download(file));
  for (const row of (await site.store.ledger?.()) ?? []) calls.record({ type: 'row', ...row });
  await searching;
  for (const name of await sweptFolders(site, owners, patienceSeconds)) calls.record({ type: 'folder', name });
}

async function recordKept(calls: Calls, operations: Operation[]): Promise<void> {
  const body = operations.map(({ id }) => ({ jsonrpc: '2.0', id, method: 'operations.result', params: [id] }));
  let answers: { id: string; result?: Result; error?: { code: number } }[];
  do
    answers = JSON.parse(
      (await calls.sendUntilAnswered({ method: 'POST', path: '/v1/rpc', body, timeoutMs: 60_000 })).text,
    );
  while (answers.some(({ error }) => error?.code === 503));
  const results = new Map(answers.map(({ id, result }) => [id, result]));
  for (const operation of operations) {
    const { id, task, position, attempt } = operation;
    const result = results.get(id);
    const n = calls.progress.ids.has(id) ? undefined : (result?.n ?? (await numberOf(calls, id)));
    const handedBack = attempt > (isAtMostOnce(task) ? 1 : RETRIES + 3) ? await countHandedBack(calls, id) : undefined;
    calls.record({ type: 'kept', id, task, position, n, handedBack, ...observedIn(operation), result });
  }
}

async function numberOf(calls: Calls, id: string): Promise<RequestName> {
  return (await calls.read<{ input: { n: RequestName } }>(`/v1/operations/${id}?include=input`)).input.n;
}

async function countHandedBack(calls: Calls, id: string): Promise<number> {
  const { attempts } = await calls.read<{ attempts: Attempt[] }>(`/v1/operations/${id}/attempts`);
  return attempts.filter(({ error }) => /^The worker (had to stop|gave back)/.test(error?.message ?? '')).length;
}

/** At most what may remain. The checker is stricter, and this only says when to stop waiting for the sweeper. */
interface Owners {
  folders: Map<string, number>;
  uploads: number;
}

function addOwner(owners: Owners, { id, task, status }: Operation): void {
  if (task === 'upload' || task === BATCH_TASK) owners.uploads++;
  if (task === BATCH_TASK || task === 'flow') owners.folders.set(id, 2);
  else if (status === 'succeeded') owners.folders.set(id, 1);
}

/** Lists the folders, after waiting for orphaned ones to be removed. */
async function sweptFolders({ files }: Site, { folders, uploads }: Owners, seconds: number): Promise<string[]> {
  await within(seconds, async () => {
    const counts = tally((await files.folders()).map(ownerOf));
    return Object.entries<number>(counts).every(
      ([owner, count]) => count <= (owner === UPLOADS ? uploads : (folders.get(owner) ?? 0)),
    );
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
