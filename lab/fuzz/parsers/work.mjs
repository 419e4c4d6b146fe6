/**
 * A worker that holds a real lease sends generated messages, some with wrong values in them. Each goes out beside a
 * renewal from a correct worker, so the two can share a write. That worker's operation must end as it says, and the
 * lists, the figures and the fuzzed operation must still be readable.
 *
 * Raincheck's own worker sends results, children's inputs and journal entries in their stored form. They can be large, so
 * a gateway does not parse them on the way in, and after that worker's messages they are not read back.
 */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { readWorkRequest } from '#built/api/work/read.js';
import { linkTo, newFileToken } from '#built/files/layout.js';
import { randomId } from '#built/lifecycle/ids.js';
import { NATIVE_VERSION } from '#built/worker/http/native.js';
import { linearTime, outcomeOf, requireClear } from '../checks.mjs';
import { anyOf, damaged, withValuesReplaced } from '../damage.mjs';
import { awkwardText, JSON_TOKENS, jsonText } from '../json-text.mjs';
import { serve } from '../server.mjs';

const EXTREMES = [0, -1, 0.5, 1e-300, 2 ** 31, 4e15, 8.64e15, -8.64e15, 2 ** 53 - 1, 1e300, -1e300];
const ODD_TEXTS = [
  '',
  '\0',
  '\ud800',
  'a\nb',
  '__proto__',
  'null',
  '[]',
  '{',
  '"\\u0000"',
  '"\\ud800"',
  'a'.repeat(70_000),
];
const wrong = anyOf(
  ...EXTREMES,
  ...ODD_TEXTS,
  undefined,
  null,
  true,
  [],
  {},
  [null],
  '['.repeat(5000) + ']'.repeat(5000),
);

const often = (usual, rare) => fc.oneof({ arbitrary: usual, weight: 4 }, { arbitrary: rare, weight: 1 });
const text = often(awkwardText, anyOf(...ODD_TEXTS));
const json = often(jsonText(fc.integer().map(String)), anyOf(...ODD_TEXTS, '1e999', '9007199254740993'));
const number = often(fc.integer({ min: 1, max: 5000 }), anyOf(...EXTREMES));
const name = often(anyOf('a', 'b'), text);
const flag = fc.boolean();
const few = (item) => fc.array(item, { maxLength: 3 });
const pair = (item) => often(fc.tuple(item, item), few(item));
const fields = (required, optional = {}) =>
  fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required) });
const tagged = (tag, kinds, shared = {}) =>
  fc.oneof(
    ...Object.entries(kinds).map(([kind, [required = {}, optional]]) =>
      fields({ [tag]: anyOf(kind), ...required }, { ...optional, ...shared }),
    ),
  );

/** `$NAME` stands for a value that is known only once the attempt is claimed. */
const lease = often(
  anyOf('$LEASE'),
  anyOf('$ID.$FENCE', '$OTHER.$FENCE', '$ID.$FENCE.999999999999999.99999999999.1.1'),
);
const link = fields({ name: often(anyOf('a.txt'), text), type: anyOf('text/plain'), size: number, url: anyOf('$URL') });
const OUTCOMES = {
  result: [{ value: json }],
  error: [
    { code: name, message: text },
    { detail: text, retry: flag, thrown: text },
  ],
  exception: [{ detail: text }, { thrown: text }],
  'retry-later': [{}, { delayMs: number, at: number }],
};
const ENDS = {
  ...OUTCOMES,
  timeout: [{}, { shared: flag }],
  'handed-back': [{ begun: flag }],
  crashed: [{ detail: text }, { shared: flag }],
  wait: [{ steps: few(name) }],
  'step-error': [{ step: name }],
};
const report = fields(
  { lease, number },
  {
    start: flag,
    output: few(fc.oneof(fields({ value: json }, { step: name }), fields({ replayed: name }))),
    logs: few(fields({ level: anyOf('info', 'error'), message: text }, { fields: json, time: number })),
    step: fields({ name, outcome: tagged('type', OUTCOMES) }, { tookMs: number, files: few(link) }),
    end: often(fc.constant(undefined), tagged('type', ENDS, { files: few(link), blame: few(name) })),
  },
);
const progress = fields({ done: number }, { total: number, message: text });
const worker = fields(
  { id: anyOf('fuzzed'), name: anyOf('fuzzed'), tasks: few(anyOf('fuzzed', 'none')), capacity: number },
  { running: number, startedAt: number, lost: few(anyOf('$ID')) },
);
const ending = fields({ lease, number, end: tagged('type', ENDS, { files: few(link), blame: few(name) }) });
const documented = fields(
  { worker, report: few(often(report, ending)) },
  { renew: few(fields({ lease }, { progress })), leaseMs: anyOf(300, 60_000), claim: fields({ limit: number }) },
);

const asJson = (values) =>
  often(
    values.map((each) => JSON.stringify(each)),
    json,
  );
const error = fields({ code: name, message: text }, { detail: text });
const entries = fc.array(fields({ text: json }, { name, replaces: flag }), { minLength: 1, maxLength: 2 });
const journal = anyOf('output', 'logs');
const children = fields(
  {
    task: anyOf('child'),
    children: pair(
      fields({ id: anyOf('$NEW1', '$NEW2', '$ID'), input: json }, { orderKey: text, limitKey: text, tags: few(text) }),
    ),
  },
  {
    ...{ isRetry: flag, priority: number, delayMs: number, at: number, traceparent: text, lineage: asJson(anyOf([1])) },
    group: fields({ name: anyOf('g-$NEW1'), indexes: pair(number), failsFast: flag }, { width: number }),
  },
);
const request = tagged('verb', {
  read: [{ after: number }],
  append: [{ entries }, { keepsFiles: flag, resetsFailures: flag, children }],
  locate: [{ id: anyOf('$ID', '\0'), token: text, name: text }],
  'read-side': [
    {
      journal,
      query: fc.oneof(fields({ names: few(name) }), fields({ after: number, limit: number, maxBytes: number })),
    },
  ],
  'append-side': [{ journal, entries }],
});
const nativeEnding = tagged('kind', {
  succeed: [{ result: json }, { files: asJson(anyOf([])) }],
  suspend: [
    { waitsFor: anyOf('sleep', 'signal', 'children') },
    { seen: number, wakeAt: number, inMs: number, progress: asJson(progress), error: asJson(error) },
  ],
  error: [
    { error, permanent: flag },
    { notBegun: flag, retryAfterMs: number },
  ],
  release: [{ waitedMs: number }, { expiresAt: number }],
  timeout: [{}, { retryAfterMs: number }],
  crashed: [{ detail: text }],
  displaced: [{ detail: text }, { busyProcessKilled: flag, notBegun: flag }],
  'handed-back': [{ detail: text }, { notBegun: flag, delayMs: number, retryAfterMs: number }],
});
const held = { id: often(anyOf('$ID'), anyOf('$OTHER')), fence: anyOf('$FENCE') };
const call = tagged('verb', {
  journal: [{ ...held, request }, { gates: few(fields({ name }, { width: number, perMs: number })) }],
  settle: [
    { ...held, task: anyOf('fuzzed'), ending: nativeEnding, ranMs: number },
    { hasFiles: flag, history: fields({ attempt: number, failures: number }, { uncharged: number }) },
  ],
  linger: [{ ...held, ms: number }],
});
const native = fields({
  worker,
  native: fields({
    version: anyOf(NATIVE_VERSION),
    calls: pair(call),
    checksInput: few(name),
    checksOutput: few(name),
  }),
});

/** Only the store can tell that a child's id is in use, so that call is refused in the database's own words. */
const ID_IN_USE = /^UNIQUE constraint failed: \w+_operations\.id$|^duplicate key value .* "operations_/;

const whole = (messages) => messages.map((message) => JSON.stringify(message) ?? '');
const bodiesOf = (messages) =>
  often(whole(fc.oneof(messages, withValuesReplaced(messages, wrong))), damaged(whole(messages), JSON_TOKENS));
const filled = (body, known) => body.replace(/\$([A-Z]+\d?)/g, (all, key) => known[key] ?? all);

const ID = randomId();
const STAND_INS = { ID, OTHER: ID, NEW1: randomId(), NEW2: randomId(), FENCE: '1-a', LEASE: `${ID}.1-a` };
STAND_INS.URL = linkTo(ID, { token: newFileToken(), name: 'a.txt' }).url;
const read = (body) => readWorkRequest(Buffer.from(filled(body, STAND_INS)));

/** A request costs far more than a parse, so a server is sent only those messages that get past the parser. */
function passes(body) {
  try {
    return Boolean(read(body));
  } catch {
    return false;
  }
}
const sessions = (messages) => fc.array(bodiesOf(messages).filter(passes), { minLength: 3, maxLength: 8 });

export async function work(sandbox, options) {
  const server = await serve(sandbox, options);
  const [admin, tenant, workers] = ['ADMIN', 'ACME', 'WORKER'].map(server.as);
  const askAs = async (task, body) => {
    const worker = { id: task, name: task, tasks: [task], capacity: 1 };
    return (await workers.post('/v1/work', { worker, leaseMs: 600_000, ...body })).body;
  };

  async function start(task) {
    const id = await tenant.submit(task);
    const { claimed } = await askAs(task, { claim: { limit: 100, waitMs: 5000 } });
    const { lease } = claimed.find((attempt) => attempt.id === id);
    await askAs(task, { report: [{ lease, number: 1, start: true }] });
    return { id, lease };
  }

  async function send(body, other) {
    const [answer, { renewed }] = await Promise.all([
      workers.send('/v1/work', body),
      askAs('bystander', { renew: [{ lease: other.lease }] }),
    ]);
    assert.deepEqual(renewed, ['ok'], "The correct worker's renewal failed.");
    if (answer.status !== 200) return requireClear(answer.body.detail) ?? false;
    // The store is up, so either of these means that the message broke a write.
    assert.doesNotMatch(answer.text, /"again"|report could not be stored/);
    for (const { cause } of answer.body.native?.answers ?? []) if (cause && !ID_IN_USE.test(cause)) requireClear(cause);
    return true;
  }

  async function check(bodies) {
    const [own, other] = await Promise.all([start('fuzzed'), start('bystander')]);
    const { url } = (await workers.request('PUT', `/v1/work/file?lease=${own.lease}&name=a.txt`, {}, 'a')).body;
    const known = { LEASE: own.lease, ID: own.id, FENCE: own.lease.split('.')[1], OTHER: other.id, URL: url };
    Object.assign(known, { NEW1: randomId(), NEW2: randomId() });
    const ids = bodies.some((body) => body.includes('$NEW')) ? [own.id, known.NEW1, known.NEW2] : [own.id];
    let wasRead = false;
    try {
      for (const body of bodies) wasRead = (await send(filled(body, known), other)) || wasRead;
      const value = randomUUID();
      const end = { type: 'result', value: JSON.stringify(value) };
      await askAs('bystander', { report: [{ lease: other.lease, number: 2, end }] });
      assert.deepEqual([(await tenant.result(other.id)).body, (await tenant.attempts(other.id)).length], [value, 1]);
      const data = bodies.some((body) => body.includes('"verb"')) ? [] : ['/result', '/steps', '/output', '/logs'];
      const reads = ids.flatMap((id) => ['', '/attempts', ...data].map((end) => `operations/${id}${end}`));
      const paths = [...reads, 'operations?limit=5', 'stats', 'stats/trouble'];
      await Promise.all(paths.map((path) => admin.get(`/v1/${path}`)));
    } finally {
      // A case that has failed must not fail those after it.
      const removed = [...ids, other.id].map(async (id) => {
        await admin.post(`/v1/operations/${id}/cancel`).catch(() => undefined);
        await admin.request('DELETE', `/v1/operations/${id}`).catch(() => undefined);
      });
      await Promise.all(removed);
    }
    return wasRead;
  }

  const short = whole(documented).filter(({ length }) => length < 2000);
  return {
    'a message is read or clearly refused': [
      bodiesOf(fc.oneof(documented, native)),
      async (body) => !(await outcomeOf(() => read(body))).refusal,
    ],
    'no message of the documented protocol harms another operation': [sessions(documented), check],
    "nor does one of Raincheck's own worker": [sessions(native), check],
    'linear time': linearTime(short, JSON_TOKENS, read),
  };
}
