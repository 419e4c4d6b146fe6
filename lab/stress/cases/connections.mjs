import { once } from 'node:events';
import { connect } from 'node:net';
import { httpRequest } from '../../bench/load.mjs';
import { handles, MB, peakMemoryMb } from '../../bench/processes.mjs';
import { pathOf, serve, WAIT, within } from '../server.mjs';

const EACH = 50;
const STREAM = '/v1/streams/wide/all';
const MOST_MB = 1200;
/** The server's own handles come and go by a few. */
const SLACK = 5;
/** The server gives a request five minutes to arrive, and looks every 30 s. */
const LONGEST_S = 340;

/** The ways to hold a connection: what is sent first, and what is then sent each second. Nothing is ever read. */
async function waysToHold(server) {
  const large = (await server.submit('text', { bytes: 9 * MB })).json.id;
  await server.get(`/v1/operations/${large}`, WAIT);
  const url = pathOf((await server.submit('file', { bytes: 32 * MB }, WAIT)).json);
  // More than the network can buffer, so that a reader who takes nothing stalls it.
  for (let n = 0; n < 12; n++) await server.submit('wide', {}, WAIT);
  for (const path of [url, STREAM]) {
    const { status } = await server.get(path);
    if (status !== 200) throw new Error(`${path} answers ${status}, so it would stall nobody.`);
  }
  const live = `/v1/operations/${(await server.submit('gated')).json.id}`;
  const upload = httpRequest('POST', '/v1/tasks/length', { body: ' '.repeat(100_000) }).slice(0, -50_000);
  const events = httpRequest('GET', `${live}/events`);
  return {
    // These are the server's to end.
    stalled: [
      { first: '' },
      { first: 'GET /healthz HTTP/1.1\r\nX-Slow: ', drip: 'x' },
      { first: upload },
      { first: upload, drip: ' ' },
      { first: httpRequest('GET', `/v1/operations/${large}/result`) },
      { first: httpRequest('GET', url) },
      { first: httpRequest('GET', STREAM, { headers: 'Accept: text/event-stream\r\n' }) },
    ],
    // These it rightly keeps for as long as the caller is there.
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
  const { status } = await server.submit('length', {}, WAIT);
  check(`meanwhile, another caller gets ${status}`, status === 200);
}

async function checkLetGo(check, { pid }, idle, seconds) {
  const began = performance.now();
  const isLetGo = await within(seconds, () => handles(pid) <= idle + SLACK);
  const took = ((performance.now() - began) / 1000).toFixed(0);
  check(`${handles(pid) - idle} more handles than when idle, after ${took} s`, isLetGo);
  const peak = peakMemoryMb(pid);
  check(`peak memory ${peak.toFixed(0)} MB, of ${MOST_MB} allowed`, peak < MOST_MB);
}

/** Callers who hang up at every stage, half of them with a reset. */
export async function abandoned(sandbox, check) {
  const { server, ways, idle } = await prepare(sandbox);
  const sockets = await hold(sandbox, server, [...ways.stalled, ...ways.patient]);
  await checkServing(check, server, idle, sockets);
  for (const [n, socket] of sockets.entries()) socket[n % 2 ? 'destroy' : 'resetAndDestroy']();
  await checkLetGo(check, server, idle, 10);
  const { status } = await server.submit('text', { bytes: 9 * MB }, WAIT);
  check(`afterwards, a large answer gets ${status}`, status === 200);
}

/** Callers who never hang up. This case is idle for most of its six minutes. */
export async function slow(sandbox, check) {
  const { server, ways, idle } = await prepare(sandbox);
  await checkServing(check, server, idle, await hold(sandbox, server, ways.stalled));
  await checkLetGo(check, server, idle, LONGEST_S);
}
