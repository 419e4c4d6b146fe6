/** What making a fixture and opening one have in common. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { apiAt } from '../rig/api.js';
import { launch, ROOT } from '../rig/process.js';
import type { Defer } from '../services/program.js';

export const STORED = join(ROOT, 'test/stored');
export const SECRET = `whsec_${Buffer.from('a secret of the stored fixtures').toString('base64')}`;
/** The fixtures hold this address, so it cannot be a free one. It is below the ports that systems hand out. */
export const CALLBACK = new URL('http://127.0.0.1:17246/hook');

export const from = (name: string, number: number) => ({ 'raincheck-sender': name, 'raincheck-sequence': `${number}` });

export function siteOn(store: string, files: string, defer: Defer, extras = {}) {
  const env = {
    RAINCHECK_STORE: store,
    RAINCHECK_FILES: files,
    RAINCHECK_POLL_LIMIT: '0',
    RAINCHECK_WEBHOOK_SECRET: SECRET,
    RAINCHECK_CALLBACK_ALLOW: CALLBACK.hostname,
    ...extras,
  };
  const start = (command: string, flags: string[]) =>
    launch([command, join(STORED, 'tasks.ts'), ...flags], { env, defer });
  return {
    work: (...flags: string[]) => start('work', flags),
    async serve(...flags: string[]) {
      const server = start('serve', ['--port', '0', ...flags]);
      return { ...server, ...apiAt(await server.ready()) };
    },
  };
}

/** Answers every callback with `status`, and keeps them. */
export async function receiveCallbacks(status: number, defer: Defer) {
  const calls = [];
  const server = createServer(async (request, response) => {
    calls.push({ headers: request.headers, body: await text(request) });
    response.writeHead(status).end();
  });
  await once(server.listen(Number(CALLBACK.port), CALLBACK.hostname), 'listening');
  defer(() => once(server.close(), 'close'));
  return calls;
}
