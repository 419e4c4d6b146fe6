import { once } from 'node:events';
import { createServer } from 'node:http';
import { within } from '../../within.mjs';
import { onEveryStore, submitMany, withSite } from '../crowd.mjs';

const HANGING = 500;
const LATEST_MS = 1000;
const ENV = {
  RAINCHECK_KEYS: 'noisy:noisy-key,quiet:quiet-key',
  RAINCHECK_WEBHOOK_SECRET: btoa('a secret for this stress run'),
};

export const hangingWebhooks = onEveryStore((name, check) =>
  withSite(name, async ({ sandbox, serve }) => {
    const [shared, other] = [await receiver(sandbox), await receiver(sandbox)];
    const api = await serve(['--only', 'task-0', '--callback-allow', '127.0.0.1'], ENV);
    const headers = `Authorization: Bearer noisy-key\r\nRaincheck-Callback: ${shared.url}/hangs\r\n`;
    await submitMany(api, HANGING, () => ({ task: 'task-0', headers }));
    await within(3, () => shared.hanging === HANGING);

    const calls = [
      ["another tenant's call to another host", 'quiet-key', other],
      ["another tenant's call to that host", 'quiet-key', shared],
      ["that tenant's call to another host", 'noisy-key', other],
    ];
    for (const [title, key, { url, server }] of calls) {
      const sentAt = performance.now();
      const arriving = once(server, 'answered');
      await api.as(key).submit('task-0', {}, { 'raincheck-callback': url });
      await arriving;
      const ms = Math.round(performance.now() - sentAt);
      check(`with ${shared.hanging} of ${HANGING} calls hanging, ${title} took ${ms} ms`, ms < LATEST_MS);
    }
    shared.server.close().closeAllConnections();
  }),
);

/** It never answers a call to `/hangs`. */
async function receiver(sandbox) {
  const server = createServer((request, response) => {
    if (request.url === '/hangs') state.hanging++;
    else response.end(() => server.emit('answered'));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  sandbox.defer(() => server.close().closeAllConnections());
  const state = { server, url: `http://127.0.0.1:${server.address().port}`, hanging: 0 };
  return state;
}
