/** An HTTP proxy on loopback, which can lose a gateway's answers and refuse large bodies. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import type { Defer } from '../rig/process.js';

export async function httpProxy(
  defer: Defer,
  target: string,
  { loses = (_asked, _answer) => false, maxBytes = Infinity },
) {
  const server = createServer(async (request, response) => {
    try {
      const body = await buffer(request);
      if (body.length > maxBytes) return void response.writeHead(413).end('<html>Too large</html>');
      const headers = { authorization: request.headers.authorization ?? '' };
      const answer = await (await fetch(target + request.url, { method: request.method, headers, body })).text();
      if (loses(JSON.parse(`${body}`), JSON.parse(answer))) response.destroy();
      else response.end(answer);
    } catch {
      response.destroy();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
