import { once } from 'node:events';
import { createServer } from 'node:net';

/** For servers that cannot be told to take any port and say which. */
export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}
