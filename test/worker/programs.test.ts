import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { embedded } from '../library/embedded.js';
import { apiAt } from '../rig/api.js';
import { deployment } from '../rig/deployment.js';
import { launch, ROOT, tempFolder, untilTestEnds } from '../rig/process.js';
import { startProgram } from '../services/program.js';
import { isRunning, newGate } from './probes.js';

const TASKS = join(ROOT, 'test/worker/program-tasks.ts');
const serve = async (...flags: string[]) => (await deployment({ tasks: TASKS })).serve(...flags);

async function start(submit, way: string, more = {}, task = 'starts') {
  const file = join(tempFolder(), randomUUID());
  const id = await submit(task, { way, file, ...more });
  const read = () => readFileSync(file, { encoding: 'utf8', flag: 'a+' }).match(/\d+/g) ?? [];
  await expect.poll(() => readFileSync(file, 'utf8')).toMatch(/\n/);
  const running = () => read().map(Number).filter(isRunning);
  return { id, running, gone: () => expect.poll(running).toEqual([]) };
}

describe.skipIf(process.platform !== 'linux')('a program that a handler starts, with its descendants,', () => {
  test('ends at a timeout, however it was started', async () => {
    const server = await serve();
    const programs = await Promise.all(
      ['spawn', 'detached', 'exec'].map((way) => start(server.submit, way, {}, 'timed')),
    );
    for (const { id, running } of programs) {
      expect((await server.ended(id)).error.code).toBe('timeout');
      expect(running()).toEqual([]);
    }
    await (await start(server.submit, 'sync', {}, 'timed')).gone();
  });

  test("ends at a cancel, which spares another attempt's", async () => {
    const server = await serve();
    const [canceled, other] = await Promise.all([start(server.submit, 'fork'), start(server.submit, 'spawn')]);
    await server.post(`/v1/operations/${canceled.id}/cancel`);
    await canceled.gone();
    expect(other.running()).toHaveLength(2);
  });

  test('ends once its attempt has returned, unless it was meant to stay, and then with its process', async () => {
    const server = await serve();
    const kept = await Promise.all(
      ['detached', 'unref', 'outside'].map((way) => start(server.submit, way, { leave: true })),
    );
    for (const { id } of kept) await server.result(id);
    const left = await start(server.submit, 'spawn', { leave: true });
    await left.gone();
    await server.printed(/Stopped a program that an attempt left running/);
    for (const { running } of kept) expect(running()).toHaveLength(2);
    process.kill((await server.result(left.id)).body, 'SIGKILL');
    for (const { gone } of kept) await gone();
  });

  test.each([
    ['SIGKILL', 'spawn'],
    ['SIGKILL', 'sync'],
    ['SIGTERM', 'spawn'],
  ])('ends when the worker does (%s, %s)', async (signal, way) => {
    const server = await serve('--grace', '0s');
    const { gone } = await start(server.submit, way);
    await server.stop(signal);
    await gone();
  });

  test('ends though the reaper is still the child of the dying process when it looks', async () => {
    const reaper = JSON.stringify(join(ROOT, 'dist/task/foreign/reaper-main.js'));
    const dying = `
      const { spawn } = require('node:child_process');
      const reaper = spawn(process.execPath, [${reaper}], { detached: true });
      console.log('started ' + spawn('sleep', ['60'], { detached: true }).pid + '.');
      reaper.stdin.end(process.pid + '\\n');`;
    const parent = startProgram(process.execPath, ['-e', dying], untilTestEnds, { detached: true });
    const program = Number((await parent.printed(/started (\d+)\./))[1]);
    await expect.poll(() => isRunning(program)).toBe(false);
  });

  test('lives through the grace after a Ctrl-C', async () => {
    const server = launch(['serve', TASKS, '--port', '0', '--store', 'memory:'], { detached: true });
    const api = apiAt(await server.ready());
    const { gate, open } = newGate();
    let answer;
    const submit = (task, input) => {
      answer = api.run(task, input);
    };
    const program = await start(submit, 'spawn', { gate });
    process.kill(-server.pid, 'SIGINT');
    await server.printed(/Stopping/);
    open();
    expect((await answer).body).toEqual({ alive: true });
    await program.gone();
  });

  test("ends at a timeout on the library's own loop", async () => {
    const { raincheck } = await embedded(await import('./program-tasks.js'));
    await raincheck.work();
    const submit = async (task, input) => (await raincheck.submit(task, input)).id;
    const { id, running } = await start(submit, 'exec', {}, 'timed');
    expect((await raincheck.get(id, { wait: '30s' })).error.code).toBe('timeout');
    expect(running()).toEqual([]);
  });
});
