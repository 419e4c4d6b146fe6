/** A server in this process, so that a test can move its clock, or fill its quota. */
import { createRequire } from 'node:module';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { deployment } from '../rig/deployment.js';
import { answerForm, hasClients, legacyClient, modernClient, startTask, taskResult } from './clients.js';

/** Node's own loader, since vitest's would spend seconds on the library. */
const load = createRequire(import.meta.url);

async function mounted() {
  const { createRaincheck, task } = load('../../dist/index.js');
  const tasks = [
    task({ name: 'ask', signals: { ok: load('zod').boolean() }, run: (_, ctx) => ctx.waitFor('ok') }),
    task({ name: 'long', run: () => 'x'.repeat(20_000) }),
  ];
  const { files } = await deployment();
  const raincheck = createRaincheck({ tasks, store: 'memory:', files, authenticate: false, logLevel: 'silent' });
  onTestFinished(async () => {
    vi.restoreAllMocks();
    await raincheck.close();
  });
  await raincheck.work();
  const respond = raincheck.fetch();
  return { url: 'http://localhost', fetch: (url, options) => respond(new Request(url, options)) };
}

function letAMinutePass(): void {
  const { StoreClock } = load('../../dist/backend/store-clock.js');
  vi.spyOn(StoreClock.prototype, 'now').mockImplementation(() => Date.now() + 60_000);
}

describe.skipIf(!hasClients)('after a decline', () => {
  const YES = { action: 'accept', content: { value: true } };

  test('2026-07-28 stays input_required, and asks again under a new key after a minute', async () => {
    const { tasks } = await modernClient(await mounted());
    const id = (await tasks.callTool({ name: 'ask' })).task.taskId;
    const keys = async () => Object.keys((await tasks.get(id)).inputRequests ?? {});
    await expect.poll(keys).toHaveLength(1);
    const [first] = await keys();
    await answerForm(tasks, id, 'ok', { action: 'decline' });
    const { status, inputRequests, statusMessage } = await tasks.get(id);
    expect([status, inputRequests, statusMessage]).toEqual(['input_required', {}, expect.stringContaining('minute')]);
    letAMinutePass();
    expect(await keys()).toEqual([expect.not.stringContaining(first)]);
    await answerForm(tasks, id, 'ok', YES);
    await expect.poll(() => tasks.get(id)).toMatchObject({ result: { structuredContent: { result: true } } });
  });

  test('2025-11-25 asks again on the open stream after a minute, and at once on a new one', async () => {
    const target = await mounted();
    const fillForm = vi.fn(() => YES).mockReturnValueOnce({ action: 'cancel' });
    const client = await legacyClient(target, fillForm);
    const id = await startTask(client, 'ask');
    const result = taskResult(client, id);
    await expect.poll(async () => (await client.experimental.tasks.getTask(id)).statusMessage).toContain('minute');

    const leaveOpen = vi.fn(() => new Promise(() => {}));
    const otherResult = taskResult(await legacyClient(target, leaveOpen), id);
    await expect.poll(() => leaveOpen).toHaveBeenCalled();
    // The streams poll the record, and must not ask again yet.
    const reads = vi.spyOn(load('../../dist/operations/unused-answers.js').UnusedAnswers.prototype, 'of');
    await expect.poll(() => reads.mock.calls.length).toBeGreaterThan(2);
    expect(fillForm).toHaveBeenCalledTimes(1);

    letAMinutePass();
    expect((await result).structuredContent).toEqual({ result: true });
    await otherResult;
    expect(leaveOpen).toHaveBeenCalledTimes(1);
  });
});

test.skipIf(!hasClients)('a result for which the quota has no room is an error with the cause and the id', async () => {
  const client = await legacyClient(await mounted());
  const { Quota } = load('../../dist/api/quotas.js');
  const full = vi.spyOn(Quota.prototype, 'hasRoomFor').mockImplementation((amount) => amount < 20_000);
  const { isError, content, _meta } = await client.callTool({ name: 'long' });
  const id = _meta['raincheck/operation'];
  expect([isError, content[0].text]).toEqual([true, expect.stringMatching(`${id} succeeded, .* not yet read`)]);
  full.mockRestore();
  const { structuredContent } = await client.callTool({ name: '_raincheck_wait', arguments: { id } });
  expect(structuredContent.result).toHaveLength(20_000);
});
