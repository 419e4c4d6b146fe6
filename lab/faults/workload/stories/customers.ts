/** Stories of uploads, batches, limits, webhooks and tenants. */
import { createHash } from 'node:crypto';
import type { BatchOutcome, BatchResult, OperationList, Token } from '../../../../src/protocol/wire.js';
import type { Result } from '../../history.js';
import { TENANTS } from '../../settings.js';
import type { Request } from '../calls.js';
import { nap, signal, step } from '../plans.js';
import { behaviour } from './one-shot.js';
import { after, type Caller, PATIENTLY, type Story, submitting } from './story.js';

/** More than one part on S3. */
const LARGE_BYTES = 9_000_000;

async function upload({ calls, random, request }: Caller): Promise<void> {
  const isLarge = random.chance(0.02);
  const plain = request('upload', { plan: [{ kind: 'upload' }] });
  const data = Buffer.alloc(isLarge ? LARGE_BYTES : random.between(1, 8000), `${plain.input.n} `);
  const form = new FormData();
  form.set('input', JSON.stringify(plain.input));
  form.set('data', new Blob([data]), 'data.bin');
  const encoded = new Response(form);
  const id = await calls.submit({
    ...plain,
    digest: createHash('sha256').update(data).digest('hex'),
    headers: { 'content-type': encoded.headers.get('content-type') as string },
    http: { body: Buffer.from(await encoded.arrayBuffer()), timeoutMs: 10_000 },
  });
  if (!id || !(isLarge || random.chance(0.2))) return;
  await calls.outcome(id, PATIENTLY);
  for (let tries = isLarge ? 5 : 1; tries > 0 && (await calls.act('delete', id)) !== 204; ) tries--;
}

async function batch({ calls, random, request }: Caller): Promise<void> {
  const plain = request('batch');
  const { n } = plain.input;
  const count = random.between(2, random.chance(0.01) ? 2500 : 60);
  const lines = Array.from({ length: count }, (_, at) =>
    JSON.stringify({ ...behaviour(random), n: `${n}/lines/${at}` }),
  );
  calls.record({ type: 'spawn', of: n, name: 'lines', task: 'plain', count, awaited: true });
  const id = await calls.submit({
    ...plain,
    headers: { 'content-type': 'application/x-ndjson' },
    http: { path: '/v1/tasks/plain/batch', body: Buffer.from(lines.join('\n')) },
  });
  if (!id) return;
  if (random.chance(0.1)) await calls.act('cancel', id);
  const result = (await calls.outcome(id, 5 * PATIENTLY)).result as BatchResult | undefined;
  if (!result) return;
  const { status, text } = await calls.fetchFile(result.results.url);
  const outcomes = (status === 200 ? text.trim().split('\n') : []).map(
    (line): BatchOutcome<Result> => JSON.parse(line),
  );
  const value = outcomes.map(({ status, result, error }) => ({ status, result, code: error?.code }));
  calls.record({ type: 'given', id, attempt: 0, kind: 'children', name: 'lines', value });
  calls.progress.operations += count;
}

/** Submits more at once than the task's limits let through, and waits for them, so that no backlog grows. */
const burst = (weight: number, task: string, input: (caller: Caller) => object): Story => ({
  weight,
  async tell(caller) {
    const { calls, request } = caller;
    const ids = await Promise.all(Array.from({ length: 8 }, () => calls.submit(request(task, input(caller)))));
    for (const id of ids) if (id) await calls.outcome(id, PATIENTLY);
  },
});

/** Another tenant, and another operation's token, try everything on this operation. Its key must be free for them. */
async function pry({ calls, random, request }: Caller, id: string, { key }: Request): Promise<void> {
  const other = calls.as(random.pick(TENANTS.filter((tenant) => tenant !== calls.tenant)));
  const own = await other.submit({ ...request('flow', { plan: [] }), key });
  const made = own && (await other.send({ method: 'POST', path: '/v1/tokens', body: { operation: own } }));
  const token = made && made.status < 300 && made.status > 0 && (JSON.parse(made.text) as Token).token;
  const route = random.pick([
    'GET ',
    'GET /result',
    'GET /output',
    'GET /events',
    'GET /attempts',
    'POST /cancel',
    'POST /retry',
    'POST /signals/go',
    'DELETE ',
  ]);
  const [method, path] = route.split(' ');
  const headers = token && random.chance(0.3) ? { authorization: `Bearer ${token}` } : undefined;
  const { status } = await other.send({
    method,
    path: `/v1/operations/${id}${path}`,
    headers,
    body: path.endsWith('go') ? 'x' : undefined,
  });
  calls.record({ type: 'peek', id, route, status });
  const { operations } = await other.read<OperationList>('/v1/operations?task=flow&limit=5');
  calls.record({ type: 'listed', tenant: other.tenant, ids: operations.map((each) => each.id) });
}

export const CUSTOMER_STORIES: Story[] = [
  { weight: 1, tell: upload },
  { weight: 0.2, tell: batch },
  burst(0.25, 'gated', ({ random }) => ({
    gate: `g${random.between(1, 5)}`,
    plan: [step(random, 'work', { ms: random.between(10, 60) }), ...(random.chance(0.3) ? [nap(50)] : [])],
  })),
  burst(0.1, 'capped', ({ random }) => ({
    plan: [{ kind: 'emit', name: 'work', emits: 0, ms: random.between(10, 60) }],
  })),
  burst(0.15, 'rated', ({ random }) => ({ gate: `g${random.between(1, 4)}`, plan: [] })),
  submitting(1.5, ({ random, request, callback }) => ({
    ...request('plain', behaviour(random)),
    headers: { 'raincheck-callback': callback as string },
  })),
  after(
    0.5,
    ({ request }) => request('flow', { plan: [{ kind: 'emit', name: 'secret', emits: 1 }, signal(100)] }),
    pry,
  ),
];

export const BROKER_STORIES: Story[] = [
  {
    weight: 6,
    tell: async ({ random, request, publish }) => publish?.(request('plain', { ms: random.pick([0, 0, 50]) })),
  },
  {
    weight: 1,
    async tell({ random, request, publish }) {
      const repeated = request('results', { key: `k${random.between(1, 16)}` });
      await publish?.(repeated);
      await publish?.(repeated);
    },
  },
];
