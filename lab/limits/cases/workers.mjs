/** The limits of docs/remote-workers.md, for a worker that speaks the protocol by hand. */
import assert from 'node:assert/strict';
import { MB } from '../../rig.mjs';
import { filler, times, unlessRefused } from '../server.mjs';
import { readAll } from './output.mjs';

const worker = { id: 'w', name: 'w', tasks: ['far'], capacity: 1 };
const ask = (server, body) => server.as('WORKER').post('/v1/work', { worker, leaseMs: 600_000, ...body });
const result = (value) => ({ type: 'result', value: JSON.stringify(value) });

/** Submits and claims `count` operations. No answer to a claim may have over 1,000. */
async function claim(server, count) {
  await Promise.all(times(count, () => server.submit('far')));
  const attempts = [];
  while (attempts.length < count) {
    const { claimed } = (await ask(server, { claim: { limit: count, waitMs: 1000 } })).body;
    assert.ok(claimed.length <= 1000);
    attempts.push(...claimed);
  }
  return attempts;
}

/** Past 1,000, the leases repeat. A request that long must be refused before any is looked at. */
const listing = (field, answers, itemOf) =>
  async function attempt(server, size) {
    const attempts = await claim(server, Math.min(size, 1000));
    const items = times(size, (n) => itemOf(attempts[n % attempts.length].lease));
    return unlessRefused(await ask(server, { [field]: items }), (body) =>
      assert.deepEqual(
        body[answers].map((each) => each.status ?? each),
        Array(size).fill('ok'),
      ),
    );
  };

/** Sends each of an attempt's reports until one is refused, and then ends it as the protocol says. */
async function report(server, reports, check) {
  const [{ id, lease }] = await claim(server, 1);
  let [number, end] = [0, result(null)];
  for (const parts of reports) {
    const answer = await ask(server, { report: [{ lease, number: ++number, ...parts }] });
    if (answer.status !== 200) return unlessRefused(answer);
    const { error } = answer.body.reported[0];
    if (!error) continue;
    end = { type: 'error', ...error };
    break;
  }
  await ask(server, { report: [{ lease, number: ++number, end }] });
  return unlessRefused(await server.outcome(id), (value) => check(value, id));
}

function* outputReports(count) {
  for (let from = 0; from < count; from += 5000)
    yield { output: times(Math.min(5000, count - from), (n) => ({ value: `${from + n}` })) };
}

async function putFile(server, size) {
  const [{ lease }] = await claim(server, 1);
  const path = `/v1/work/file?lease=${lease}&name=a`;
  const answer = await server.stream('PUT', path, { authorization: 'Bearer WORKER' }, filler(size));
  return unlessRefused(answer, (link) => assert.equal(link.size, size));
}

const ITEMS = { usual: 16, most: 1000, refusal: /^400 .*1000 items/ };

export const WORKERS = {
  'worker-claim': { usual: 16, most: 1000, attempt: async (server, size) => void (await claim(server, size)) },
  'worker-renewals': { ...ITEMS, attempt: listing('renew', 'renewed', (lease) => ({ lease })) },
  'worker-reports': {
    ...ITEMS,
    attempt: listing('report', 'reported', (lease) => ({ lease, number: 1, end: result(1) })),
  },
  'worker-result-bytes': {
    usual: 100_000,
    most: 10 * MB,
    refusal: /^424 invalid_output: .*10485760/,
    // A report may be far larger than a result, to have room for a step's value.
    isFoundLate: true,
    attempt: (server, size) =>
      report(server, [{ end: result('x'.repeat(size - 2)) }], ({ length }) => assert.equal(length, size - 2)),
  },
  'worker-output-values': {
    usual: 5000,
    most: 500_000,
    refusal: /^424 invalid_output: .*500000 values/,
    attempt: (server, size) =>
      report(server, outputReports(size), async (_, id) =>
        assert.equal((await readAll(server, id, 'output')).filter(({ value }, n) => value === n).length, size),
      ),
  },
  'worker-steps': {
    usual: 100,
    attempt: (server, size) =>
      report(
        server,
        times(size, (n) => ({ step: { name: `${n}`, outcome: result(n) } })),
        async (_, id) => {
          const { steps } = (await server.admin.get(`/v1/operations/${id}/steps?limit=1000`)).body;
          assert.equal(steps.filter(({ value }, n) => value === n).length, size);
        },
      ),
  },
  'worker-file-bytes': {
    usual: 10 * MB,
    most: 256 * MB,
    refusal: /^413 too_large: .*--max-file/,
    flags: ['--max-file', '256mb'],
    attempt: putFile,
  },
};
