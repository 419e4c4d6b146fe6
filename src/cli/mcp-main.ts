/** The server behind `raincheck mcp`. It reads the protocol from descriptor 3, and writes it to descriptor 4. */
import { once } from 'node:events';
import { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Access } from '../api/access.js';
import { STDIO_BASE_URL, StdioServer } from '../api/mcp/stdio.js';
import { Session } from '../api/session.js';
import { gatewayOf } from '../app/listen.js';
import type { Service } from '../app/service.js';
import { ADMIN } from '../operations/caller.js';
import { messageOf, RaincheckError, SetupError } from '../protocol/errors.js';
import { exitCodeOf } from './exit-codes.js';
import type { McpSetup } from './mcp.js';
import { run } from './serve.js';

const [{ tasksFile, flags }] = (await once(process, 'message')) as [McpSetup];

async function open(service: Service): Promise<string> {
  // Whoever starts this process can read the store, so a key would guard nothing.
  const gateway = gatewayOf(service, new Access({ host: 'localhost' }), flags);
  const caller = flags.tenant === undefined ? ADMIN : { tenant: flags.tenant, admin: false };
  const session = new Session(gateway, caller, 'stdio', STDIO_BASE_URL, {});
  const server = new StdioServer(session, new Socket({ fd: 4, readable: false }));
  // The limit is for a client that has stopped reading.
  const answered = (): Promise<void> => Promise.race([server.answered(), sleep(flags.grace)]);
  service.listeners.push({ close: answered });
  void server
    .serve(new Socket({ fd: 3, writable: false }))
    .catch((error: unknown) => service.backend.log.error(`Cannot read standard input. ${messageOf(error)}`))
    .then(answered)
    // The end of the input is a request to stop, as a signal is.
    .then(() => service.stopping || process.emit('SIGTERM'));
  return `serving MCP on standard input and output, in ${process.cwd()}`;
}

try {
  await run(tasksFile, flags, 'gateway', open);
  process.exit(0);
} catch (error) {
  if (!(error instanceof RaincheckError || error instanceof SetupError)) throw error;
  process.stderr.write(`${error.message}\n`, () => process.exit(exitCodeOf(error)));
}
