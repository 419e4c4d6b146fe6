/** No gateway keeps anything between requests. */
import { expect, test } from 'vitest';
import { newGate } from '../rest/shared-server.js';
import { deployment } from '../rig/deployment.js';
import { answerForm, hasClients, legacyClient, MCP_TASKS, modernClient, startTask, taskResult } from './clients.js';

test.skipIf(!hasClients)('two gateways serve the requests of one task, and it outlives a kill -9', async () => {
  const site = await deployment({ tasks: MCP_TASKS });
  const [first, second] = await Promise.all([
    site.serve('--lease', '1s', '--mcp-wait', '50ms'),
    site.serve('--workers', '0', '--mcp-wait', '50ms'),
  ]);
  // The form is asked for on a stream from one gateway, and everything else goes to the other.
  const sentTo = new Map<string, string>();
  const balanced: typeof fetch = (_url, options) => {
    const { method = 'the answer' } = JSON.parse((options.body as string) ?? '{"method":"GET"}');
    sentTo.set(method, method === 'tasks/result' ? first.url : second.url);
    return fetch(`${sentTo.get(method)}/mcp`, options);
  };
  const fillForm = ({ message }) => ({
    action: 'accept',
    content: message.includes('"lines" is not valid JSON') ? { ok: true } : { ok: true, lines: '[1,' },
  });
  const spread = await legacyClient({ url: first.url, fetch: balanced }, fillForm);
  const { structuredContent } = await taskResult(spread, await startTask(spread, 'order'));
  expect([structuredContent, sentTo.get('the answer')]).toEqual([{ approval: { ok: true } }, second.url]);

  // A client without tasks is given the id, in a form that fits the tool's output schema.
  const { gate, open } = newGate(site);
  const before = await legacyClient(first);
  const pendingId = async (name, args) =>
    (await before.callTool({ name, arguments: args })).structuredContent.pending.id;
  const [id, unwanted] = [await pendingId('slow', { gate }), await pendingId('slow', { gate })];
  const canceled = await before.callTool({ name: '_raincheck_cancel', arguments: { id: unwanted } });
  expect(canceled.structuredContent).toEqual({ id: unwanted, status: 'canceled' });
  const asking = await startTask(before, 'order');
  await expect.poll(async () => (await before.experimental.tasks.getTask(asking)).status).toBe('input_required');
  await expect.poll(async () => (await first.operation(id)).progress?.done).toBe(1);

  await first.stop('SIGKILL');
  open();
  const { tasks } = await modernClient(second);
  await answerForm(tasks, asking, 'approval', { action: 'accept', content: { ok: false } });
  const restarted = await legacyClient(await site.serve());
  expect((await taskResult(restarted, asking)).structuredContent).toEqual({ approval: { ok: false } });
  const waited = await restarted.callTool({ name: '_raincheck_wait', arguments: { id } });
  expect(waited.structuredContent).toEqual({ attempt: 2 });
  expect((await tasks.get(id)).result.structuredContent).toEqual({ attempt: 2 });
});
