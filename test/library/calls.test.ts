import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { createRaincheck, OperationFailed, TaskError, task } from '../../src/index.js';
import { apiAt } from '../rig/api.js';
import { deployment, TASKS } from '../rig/deployment.js';
import { launch, ROOT, raincheck as run } from '../rig/process.js';
import { embedded } from './embedded.js';

const double = task({ name: 'double', input: z.object({ n: z.number() }), run: ({ n }) => n * 2 });
const refuse = task({
  name: 'refuse',
  run(_, ctx) {
    if (ctx.attempt === 1) throw new TaskError('closed', 'Come back later.');
    return ctx.tenant;
  },
});
const patient = task({ name: 'patient', run: (_, { signal }) => once(signal, 'abort') });
const deaf = task({ name: 'deaf', timeout: '50ms', retries: 0, run: () => new Promise(() => {}) });
const tasks = [double, refuse, patient, deaf];

test('it submits, works in this process, and gives the result by call and over HTTP', async () => {
  const { raincheck } = await embedded({ double, refuse });
  const { id, status } = await raincheck.submit(double, { n: 21 }, { idempotencyKey: 'k' });
  expect(status).toBe('queued');
  await expect(raincheck.result(id, { wait: 0 })).rejects.toMatchObject({ code: 'not_ready' });

  await raincheck.work();
  expect(await raincheck.result(id)).toBe(42);
  expect((await raincheck.submit('double', { n: 21 }, { idempotencyKey: 'k' })).id).toBe(id);
  expect((await apiAt(await raincheck.listen({ port: 0 })).result(id)).body).toBe(42);
  await raincheck.delete(id);
  await expect(raincheck.get(id)).rejects.toMatchObject({ code: 'unknown_operation' });
});

test('a failure rejects with its own error, and can be retried', async () => {
  const { raincheck } = await embedded(tasks);
  await raincheck.work();
  const { id } = await raincheck.submit(refuse, undefined, { tenant: 'acme' });
  const failure = await raincheck.result(id).catch((error) => error);
  expect(failure).toBeInstanceOf(OperationFailed);
  expect(failure).toMatchObject({ id, code: 'operation_failed', error: { code: 'closed' } });
  await raincheck.retry(id);
  expect(await raincheck.result(id)).toBe('acme');
});

test('in this process, a cancel aborts a handler, and one that ignores its timeout gives up its slot', async () => {
  const { raincheck } = await embedded(tasks);
  await raincheck.work({ concurrency: 1 });
  const { id } = await raincheck.submit(patient);
  await expect.poll(async () => (await raincheck.get(id)).status).toBe('running');
  expect((await raincheck.cancel(id)).status).toBe('canceled');
  const stuck = await raincheck.submit(deaf);
  expect((await raincheck.get(stuck.id, { wait: '30s' })).error.code).toBe('timeout');
  expect(await raincheck.result((await raincheck.submit(double, { n: 1 })).id)).toBe(2);
});

test('in this process, time that a neighbour blocked is not charged, and the blocker is', async () => {
  const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  const options = { retries: 0, timeout: '1s' };
  const naps = task({ name: 'naps', ...options, run: () => sleep(100).then(() => sleep(200, 'rested')) });
  const blocks = task({
    name: 'blocks',
    ...options,
    run: () =>
      sleep(20)
        .then(() => block(1500))
        .then(() => sleep(200)),
  });
  const { raincheck } = await embedded([naps, blocks]);
  const [victim, blocker] = [await raincheck.submit(naps), await raincheck.submit(blocks)];
  await raincheck.work();
  expect(await raincheck.result(victim.id)).toBe('rested');
  expect((await raincheck.get(blocker.id, { wait: '30s' })).error.code).toBe('timeout');
});

test('close hands back what is running, sends waiters away, and refuses further calls', async () => {
  const { raincheck, site } = await embedded(tasks);
  await raincheck.work();
  const { id } = await raincheck.submit(patient);
  await expect.poll(async () => (await raincheck.get(id)).status).toBe('running');
  const waiting = raincheck.result(id).catch(({ code }) => code);
  await raincheck.close();
  expect(await waiting).toMatch(/not_ready|unavailable/);
  await expect(raincheck.get(id)).rejects.toThrow(/closed/);
  expect((await (await site.serve('--workers', '0')).operation(id)).status).toBe('queued');
});

/** Runs a script that has a `raincheck` of the fixture tasks, and resolves when its process ends. */
async function runProgram(logLevel: string, script: string) {
  const { folder, store, namespace, files } = await deployment();
  const cli = join(folder, 'app.mjs');
  const setUp = `import { createRaincheck } from ${JSON.stringify(join(ROOT, 'dist/index.js'))};
    const raincheck = createRaincheck(${JSON.stringify({ tasks: TASKS, store, namespace, files, logLevel })});`;
  writeFileSync(cli, setUp + script);
  return launch([], { cli }).closed;
}

test('a program ends by itself after close, with handlers in child processes and a server open', async () => {
  const script = `await Promise.all([raincheck.work({ workers: 2 }), raincheck.listen({ port: 0 })]);
    console.log(await raincheck.result((await raincheck.submit('echo', 'heard')).id));
    await raincheck.close();`;
  expect(await runProgram('warn', script)).toEqual({ code: 0, stdout: 'heard\n', stderr: '' });
});

test('a close that overtakes work and listen still leaves nothing running', async () => {
  const script = `await raincheck.submit('echo');
    const starts = [raincheck.work(), raincheck.listen({ port: 0, grpcPort: 0 }), raincheck.close(), raincheck.work()];
    console.log((await Promise.allSettled(starts)).map(({ reason }) => reason?.code).join());`;
  expect(await runProgram('silent', script)).toEqual({ code: 0, stdout: ',,,unavailable\n', stderr: '' });
});

test('a bad submit names its fault', async () => {
  const { raincheck } = await embedded(tasks, { maxBody: '1kb' });
  const faults = [
    [['duble', {}], /Did you mean "double"/],
    [['double', { n: 'one' }], /input\.n/],
    [['refuse', { n: 1n }], /cannot be written as JSON/],
    [['refuse', 'x'.repeat(2000)], /past the limit/],
    [['refuse', {}, { dealy: '1s' }], /Did you mean "delay"/],
    [['refuse', {}, { tenant: 'a b' }], /tenant's name/],
    [['refuse', {}, { transaction: undefined }], /"transaction" is empty/],
  ];
  for (const [args, message] of faults) await expect(raincheck.submit(...args)).rejects.toThrow(message);
});

test('a bad option names its fault', async () => {
  expect(() => createRaincheck({ tasks, stor: 'memory:' })).toThrow(/Did you mean "store"/);
  expect(() => createRaincheck({ tasks, grace: 'soon' })).toThrow(/"grace" must be a duration/);
  expect(() => createRaincheck({})).toThrow(/needs "tasks"/);
  await expect(createRaincheck({ tasks: [] }).work()).rejects.toThrow(/no tasks in it/);
  await expect(createRaincheck({ tasks }).work({ workers: 2 })).rejects.toThrow(/Give "tasks" as its path/);
});

test('migrate makes the schema, as often as it is run', async () => {
  const { store, namespace } = await deployment();
  for (const _ of ['first', 'again']) {
    const done = await run(['migrate', '--store', store, '--namespace', namespace]);
    expect(done).toMatchObject({ code: 0, stdout: expect.stringContaining('up to date') });
  }
});
