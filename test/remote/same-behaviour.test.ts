/** Holds `raincheck work --url` and the Python `Worker` to the same behaviour, on one gateway. */
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { forSuite } from '../rig/suite.js';
import { LANGUAGES, LEASE_SECONDS, soon, startGateway } from './same-behaviour/rig.js';

const api = forSuite(async (defer) => {
  const gateway = await startGateway(defer);
  const [typescript, python] = await Promise.all(LANGUAGES.map((each) => gateway.startWorker(each, 'shared')));
  return { ...gateway, workers: { typescript, python } };
});

describe.concurrent.each(LANGUAGES)('%s', (language) => {
  const submit = (task: string, input?: object) => api.workers[language].submit(task, input);
  const run = (task: string, input?: object) => api.workers[language].run(task, input);
  const ended = async (task: string, input?: object) => api.ended(await submit(task, input));
  const resultOf = async (id: string) => (await api.result(id)).body;

  describe('a worker of its own', () => {
    test('keeps the lease of a handler that blocks past it, and shows its last progress', async () => {
      const worker = await api.startWorker(language, 'blocked');
      const id = await worker.submit('block', { seconds: 2 * LEASE_SECONDS });
      await api.begun(id);
      expect(await api.operation(id)).toMatchObject({ status: 'running', progress: { message: 'blocking' } });
      expect(await resultOf(id)).toBe(1);
    });

    test('reports a crash, which is retried with its stored steps', async () => {
      const worker = await api.startWorker(language, 'crashing');
      const id = await worker.submit('crash');
      // TypeScript replaces its handler process. Python's handlers run in the worker's own.
      if (language === 'python') await worker.closed.then(() => api.startWorker(language, 'crashing'));
      expect(await resultOf(id)).toEqual({ first: 1, attempt: 2 });
      const [{ error }] = await api.attempts(id);
      expect(error).toMatchObject({ code: 'worker_lost', detail: expect.stringMatching(/process/) });
    });

    test('finishes its work on SIGTERM, claims no more, and hands back the rest on a second', async () => {
      const worker = await api.startWorker(language, 'stopping');
      const [quick, slow] = [api.signals(), api.signals()];
      const ids = [worker.submit('gated', quick.input), worker.submit('gated', slow.input)];
      const [finished, handedBack, once] = await Promise.all([...ids, worker.submit('once', slow.input)]);
      await Promise.all([finished, handedBack, once].map(api.begun));

      worker.signal('SIGTERM');
      await worker.printed(/Stopping once the running attempts end/);
      const unclaimed = await worker.submit('echo', { value: 1 });
      quick.open();
      expect(await resultOf(finished)).toMatchObject({ attempt: 1, step: 'stored' });

      // Signals within 200 ms count as one.
      await sleep(300);
      expect((await worker.stop('SIGTERM')).code).toBe(0);
      expect((await api.operation(handedBack)).status).toBe('queued');
      expect(await api.operation(once)).toMatchObject({ status: 'failed', error: { code: 'worker_lost' } });
      expect((await api.operation(unclaimed)).status).toBe('queued');
      const { tasks } = (await api.get('/v1/stats')).body;
      expect(tasks.find(({ task }) => task === `${worker.prefix}.echo`).workers).toBe(0);
    });
  });

  test("gives a result, between the gateway's input and output schemas", async () => {
    const value = { text: 'é😀\n\u2028\ud800', list: [1.5, null, true, 2 ** 53 - 1] };
    const id = await submit('echo', { value });
    const about = { id, task: `${language}.shared.echo`, tenant: 'default', attempt: 1 };
    expect(await resultOf(id)).toEqual({ value, size: 7, unit: 'cm', about });
  });

  test.each([
    ['misses the output schema', 'echo', { value: 1, size: 11 }, /size/],
    ['is not JSON', 'unstorable', { kind: 'nan' }, /NaN/],
    ['is too large', 'unstorable', { kind: 'large' }, /past the limit.*ctx\.file/],
  ])('fails a result that %s, with no retry', async (_, task, input, cause) => {
    const { error, attempt } = await ended(task, input);
    expect([error.code, attempt]).toEqual(['invalid_output', 1]);
    expect(`${error.message} ${error.detail}`).toMatch(cause);
  });

  test('ends at a TaskError, unless it asks for the retries', async () => {
    const error = { code: 'no_luck', message: 'No luck.' };
    expect(await ended('fail', { kind: 'final', times: 9 })).toMatchObject({ error, attempt: 1 });
    expect(await ended('fail', { kind: 'retry', times: 9 })).toMatchObject({ error, attempt: 3 });
  });

  test('retries anything else, and keeps what it says out of the message', async () => {
    expect(await run('fail', { kind: 'bug', times: 2 })).toBe(3);
    const { error, attempt } = await ended('fail', { kind: 'bug', times: 9 });
    expect([error.code, attempt]).toEqual(['handler_error', 3]);
    expect(error.message).not.toContain('a secret');
    expect(error.detail).toMatch(/^\w*Error: a secret\n.*worker\.(ts|py)/s);
  });

  test('runs again after RetryLater, at no cost in retries', async () => {
    expect(await run('later')).toBe(3);
    const at = Date.now() + 3_600_000;
    const id = await submit('later', { at });
    await soon(async () => expect((await api.operation(id)).wakesAt).toBe(new Date(at).toISOString()));
  });

  test('shows progress and output while it runs, and the worker in the stats', async () => {
    const { input, open } = api.signals();
    const id = await submit('gated', input);
    await api.begun(id);
    expect((await api.operation(id)).progress).toEqual({ done: 1, total: 4, message: 'at the gate' });
    await soon(async () => expect(await api.output(id)).toEqual(['before']));
    const listed = async () =>
      (await api.get('/v1/stats')).body.workers.filter(({ tasks }) => tasks.includes(`${language}.shared.gated`));
    await soon(async () =>
      expect(await listed()).toMatchObject([{ capacity: 16, name: expect.stringMatching(/:\d+$/) }]),
    );
    open();
    await api.ended(id);
    expect(await api.output(id)).toEqual(['before', 'after']);
  });

  test("resets a failed attempt's output, and keeps the logs of both", async () => {
    const { input, open } = api.signals();
    const id = await submit('spell', input);
    await soon(async () => expect(await api.output(id)).toEqual(['try 1', { letter: 'é' }]));
    const { next } = await api.outputPage(id);
    open();
    expect(await resultOf(id)).toBe(null);
    expect(await api.outputPage(id, next)).toMatchObject({
      reset: { keep: 0 },
      output: [{ value: 'try 2' }, { value: { letter: 'é' } }],
    });
    expect((await api.get(`/v1/operations/${id}/logs`)).body.logs).toMatchObject([
      { level: 'info', message: 'Spelling.', attempt: 1, fields: { letters: 2 } },
      { level: 'info', message: 'Spelling.', attempt: 2, fields: { letters: 2 } },
      { level: 'warn', message: 'At last.', attempt: 2 },
    ]);
    await api.workers[language].printed(/At last\./);
  });

  test('reads uploads, ranges and links, and stores files', async () => {
    const bytes = Buffer.concat([Buffer.from('0123456789'), randomBytes(1_000_000)]);
    const body = new FormData();
    body.set('source', new Blob([bytes]), 'données.bin');
    const { id } = await (await fetch(`${api.url}/v1/tasks/${language}.shared.copy`, { method: 'POST', body })).json();
    const result = await resultOf(id);
    expect(result).toMatchObject({
      name: 'données.bin',
      part: '2345',
      reread: 'héllo',
      whole: { name: 'copy.bin', type: 'application/x-copy', size: bytes.length },
      note: { name: 'note.txt', type: expect.stringMatching(/^text\/plain/), size: 6 },
    });
    expect(bytes.equals(Buffer.from(await (await api.download(id, result.whole)).arrayBuffer()))).toBe(true);
    expect(await run('open', { link: result.note })).toBe('héllo');
    const missing = await ended('open', { link: result.note.url.replace('note', 'none') });
    expect(missing).toMatchObject({ error: { code: 'not_found' }, attempt: 1 });
  });

  describe('steps', () => {
    test.each([
      ['throws', { kind: 'bug', times: 2 }],
      ['asks to run later, more often than it has retries', { kind: 'later', times: 4 }],
    ])('tries again only the step that %s, unseen by the handler', async (_, failing) => {
      const { input, trace } = api.signals();
      const id = await submit('order', { ...input, ...failing, compensates: true });
      const { receipt } = await resultOf(id);
      expect(trace()).toEqual(['charge', ...Array(failing.times + 1).fill('ship')]);
      expect(await api.output(id)).toEqual(['charged', `shipping ${failing.times + 1}`]);
      expect(await (await api.download(id, receipt)).text()).toBe('paid');
    });

    test.each([
      ['a TaskError', { kind: 'final', refunds: [1] }, { code: 'no_stock' }, 'ship refund'],
      ['a replayed TaskError', { kind: 'final', refunds: [2] }, { code: 'no_stock' }, 'ship refund refund'],
      ['the last failure', { kind: 'bug', refunds: [3] }, { declined: 'closed' }, 'ship ship ship refund'],
      ['a replayed failure', { kind: 'bug', refunds: [4] }, { declined: 'closed' }, 'ship ship ship refund refund'],
    ])('lets the handler catch %s by its class, and compensate', async (_, failing, result, ran) => {
      const { input, trace } = api.signals();
      expect(await run('order', { ...input, ...failing, times: 9, compensates: true })).toEqual(result);
      expect(trace().join(' ')).toBe(`charge ${ran}`);
    });

    test.each([
      ['final', 'no_stock', 1],
      ['bug', 'handler_error', 3],
    ])('fails at an uncaught %s error, and a retry by hand runs only that step', async (kind, code, attempts) => {
      const { input, open, trace } = api.signals();
      const failed = await ended('order', { ...input, kind, times: 9 });
      expect(failed).toMatchObject({ status: 'failed', error: { code }, attempt: attempts });
      open();
      await api.post(`/v1/operations/${failed.id}/retry`);
      expect(await resultOf(failed.id)).toMatchObject({ receipt: { name: 'receipt.txt' } });
      expect(trace()).toEqual(['charge', ...Array(attempts + 1).fill('ship')]);
      expect((await api.get(`/v1/operations/${failed.id}/steps`)).body.steps).toMatchObject([
        { name: 'charge', status: 'succeeded' },
        { name: 'ship', status: 'succeeded' },
      ]);
    });

    test.each([
      ['twice', 'duplicate_step', /"one" was used twice.*Add an index/],
      ['nested', 'handler_error', /cannot nest/],
      ['nan', 'invalid_output', /step "one".*NaN/],
    ])('fails at a misuse (%s), whatever the handler catches', async (kind, code, message) => {
      const error = { code, message: expect.stringMatching(message) };
      expect(await ended('misuse', { kind })).toMatchObject({ error, attempt: 1 });
    });
  });

  test('shows a cancel to the handler, which keeps its serial key until it stops', async () => {
    const { input, open, trace } = api.signals();
    const canceled = await submit('stoppable', input);
    const next = await submit('stoppable', input);
    await api.begun(canceled);
    await api.post(`/v1/operations/${canceled}/cancel`);
    await soon(() => expect(trace()).toEqual(['began', 'saw the stop']));
    // Other work comes and goes, while the key's next operation waits.
    await run('later');
    open();
    expect(await resultOf(next)).toBe('done');
    expect(trace()).toEqual(['began', 'saw the stop', 'ended', 'began', 'ended']);
    expect((await api.operation(canceled)).status).toBe('canceled');
  });

  test('stops a handler at its timeout, drops what it returns, and retries', async () => {
    const { input, trace } = api.signals();
    expect(await ended('overrun', input)).toMatchObject({ error: { code: 'timeout' }, attempt: 2 });
    await soon(() => expect(trace()).toEqual(['stopped', 'stopped']));
  });
});

test('both ride out a kill -9 of the gateway that outlasts their leases, even with at-most-once work', async () => {
  const { input, open } = api.signals();
  const workers = Object.values(api.workers);
  const ids = await Promise.all(workers.flatMap(({ submit }) => [submit('gated', input), submit('once', input)]));
  await Promise.all(ids.map(api.begun));

  await api.kill();
  open();
  await sleep(LEASE_SECONDS * 1000);
  await api.serveAgain();

  for (const id of ids) {
    const result = (await api.result(id)).body;
    expect(result).toMatchObject({ attempt: 1, step: 'stored' });
    expect(await api.output(id)).toEqual(['before', 'after']);
    expect(await (await api.download(id, result.file)).text()).toBe('written after');
  }
  for (const { run } of workers) expect(await run('echo', { value: 'again' })).toMatchObject({ value: 'again' });
});
