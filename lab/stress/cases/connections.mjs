import { once } from 'node:events';
import { connect } from 'node:net';
import { httpRequest } from '../../load.mjs';
import { handles, MB } from '../../rig.mjs';
import { within } from '../../within.mjs';
import { checkPeakMemory, pathOf, serve, WAIT } from '../server.mjs';

const EACH = 50;
const STREAM = '/v1/streams/wide/all';
const MOST_MB = 1200;
/** The allowance for normal variation in the server's number of open handles. */
const SLACK = 5;
/** A client that was refused for want of room has an idle connection, and the server keeps one of those for 620 s. */
const LONGEST_S = 660;

/** The ways to hold a connection open. A client sends `first`, then `drip` every second, and never reads. */
async function waysToHold(server) {
  const large = await server.submit('text', { bytes: 9 * MB });
  await server.get(`/v1/operations/${large}`, WAIT);
  const url = pathOf((await server.trySubmit('file', { bytes: 32 * MB }, WAIT)).body);
  // Put more in the stream than the socket buffers hold, so that a client that does not read stalls the response.
  for (let n = 0; n < 12; n++) await server.trySubmit('wide', {}, WAIT);
  for (const path of [url, STREAM]) {
    const { status } = await server.get(path);
    if (status !== 200) throw new Error(`${path} answers ${status}, so it would stall nobody.`);
  }
  const live = `/v1/operations/${await server.submit('gated')}`;
  const upload = httpRequest('POST', '/v1/tasks/length', { body: ' '.repeat(100_000) }).slice(0, -50_000);
  const events = httpRequest('GET', `${live}/events`);
  return {
    // The server must close these connections.
    stalled: [
      { first: '' },
      { first: 'GET /healthz HTTP/1.1\r\nX-Slow: ', drip: 'x' },
      { first: upload },
      { first: upload, drip: ' ' },
      { first: httpRequest('GET', `/v1/operations/${large}/result`) },
      { first: httpRequest('GET', url) },
      { first: httpRequest('GET', STREAM, { headers: 'Accept: text/event-stream\r\n' }) },
    ],
    // The server keeps these connections until the client closes them.
    patient: [
      { first: httpRequest('GET', live, { headers: 'Prefer: wait=60\r\n' }) },
      { first: events },
      { first: events.repeat(3) },
      { first: httpRequest('GET', url).repeat(3) },
    ],
  };
}

async function hold(sandbox, { port }, ways) {
  const sockets = [];
  sandbox.defer(() => sockets.map((socket) => socket.destroy()));
  for (const { first, drip } of ways) {
    for (let n = 0; n < EACH; n++) {
      const socket = connect(port, '127.0.0.1').pause();
      await once(socket, 'connect');
      const dripping = drip && setInterval(() => socket.write(drip), 1000);
      socket.on('error', () => undefined).on('close', () => clearInterval(dripping));
      socket.write(first);
      sockets.push(socket);
    }
  }
  return sockets;
}

async function prepare(sandbox) {
  const server = await serve(sandbox, '--poll-limit', '0');
  const ways = await waysToHold(server);
  return { server, ways, idle: handles(server.pid) };
}

async function checkServing(check, server, idle, sockets) {
  const areHeld = await within(30, () => handles(server.pid) - idle >= sockets.length);
  check(`${sockets.length} connections are open`, areHeld);
  const { status } = await server.trySubmit('length', {}, WAIT);
  check(`meanwhile, another caller gets ${status}`, status === 200);
}

async function checkReleased(check, server, idle, seconds) {
  const began = performance.now();
  const isReleased = await within(seconds, () => handles(server.pid) <= idle + SLACK);
  const took = ((performance.now() - began) / 1000).toFixed(0);
  check(`${handles(server.pid) - idle} more handles than when idle, after ${took} s`, isReleased);
  checkPeakMemory(check, server, MOST_MB);
}

/** Clients disconnect at every stage of a request, half of them with a TCP reset. */
export async function abandoned(sandbox, check) {
  const { server, ways, idle } = await prepare(sandbox);
  const sockets = await hold(sandbox, server, [...ways.stalled, ...ways.patient]);
  await checkServing(check, server, idle, sockets);
  for (const [n, socket] of sockets.entries()) socket[n % 2 ? 'destroy' : 'resetAndDestroy']();
  await checkReleased(check, server, idle, 10);
  const { status } = await server.trySubmit('text', { bytes: 9 * MB }, WAIT);
  check(`afterwards, a large answer gets ${status}`, status === 200);
}

/** Clients stall and never disconnect. This case takes eleven minutes, mostly waiting for the server's timeouts. */
export async function slow(sandbox, check) {
  const { server, ways, idle } = await prepare(sandbox);
  await checkServing(check, server, idle, await hold(sandbox, server, ways.stalled));
  await checkReleased(check, server, idle, LONGEST_S);
}
