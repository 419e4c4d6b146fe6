// The load generator shares CPU with the system under test, so it uses minimal HTTP/1.1 over raw sockets.
import { connect } from 'node:net';

const SILENCE_LIMIT_MS = 90_000;
const CONTENT_LENGTH = /\r\ncontent-length: *(\d+)/i;

/** Builds a raw request. `headers` is a string of CRLF-terminated lines. All the text must be ASCII. */
export function httpRequest(method, path, { headers = '', body } = {}) {
  const content = body === undefined ? '' : `Content-Type: application/json\r\nContent-Length: ${body.length}\r\n`;
  return `${method} ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\n${headers}${content}\r\n${body ?? ''}`;
}

/**
 * Keeps one request in flight on each connection, until `count` have been sent or `more(n)` is false. `request(n)`
 * builds request number `n`, and `accept(n, status, json)` checks its response. A wrong response ends the run. Each
 * connection waits `pauseMs` after each response.
 */
export async function drive({ port, connections, count, more = (n) => n < count, request, accept, pauseMs }) {
  let issued = 0;
  const sockets = Array.from({ length: connections }, () => connect({ host: '127.0.0.1', port, noDelay: true }));
  const converse = (socket) =>
    new Promise((resolve, reject) => {
      let n;
      const next = () => {
        if (!more(issued)) return resolve(socket.setTimeout(0));
        n = issued++;
        socket.write(request(n), 'latin1');
      };
      readAnswers(socket, (status, body) => {
        if (!accept(n, status, JSON.parse(body))) throw new Error(`Request ${n} got a wrong answer: ${status} ${body}`);
        if (pauseMs) setTimeout(next, pauseMs);
        else next();
      });
      socket.setTimeout(SILENCE_LIMIT_MS, () => reject(new Error(`Request ${n} got no answer.`)));
      socket.on('connect', next).on('error', reject);
      socket.on('close', () => reject(new Error('The server closed a connection.')));
    });
  try {
    await Promise.all(sockets.map(converse));
  } finally {
    for (const socket of sockets) socket.destroy();
  }
}

/** Returns the correct responses per second, over `seconds` of continuous load after the warm-up. */
export async function sustainedRate({ warmup, seconds, connections }, { port, request, accept }) {
  const from = performance.now() + warmup * 1000;
  const until = from + seconds * 1000;
  let counted = 0;
  await drive({
    port,
    connections,
    request,
    more: () => performance.now() < until,
    accept(n, status, json) {
      const now = performance.now();
      if (now >= from && now < until) counted++;
      return accept(n, status, json);
    },
  });
  if (counted === 0) throw new Error('No answer came in the measured time. Raise --seconds.');
  return counted / seconds;
}

/** Decodes as Latin-1, one character per byte, so that a string's length can be compared with Content-Length. */
function readAnswers(socket, onAnswer) {
  let pending = '';
  socket.on('data', (chunk) => {
    pending += chunk.toString('latin1');
    const headEnd = pending.indexOf('\r\n\r\n');
    if (headEnd < 0) return;
    try {
      const length = CONTENT_LENGTH.exec(pending)?.[1];
      if (length === undefined) throw new Error(`An answer has no Content-Length:\n${pending}`);
      if (pending.length < headEnd + 4 + Number(length)) return;
      const answer = pending;
      pending = '';
      onAnswer(Number(answer.slice(9, 12)), answer.slice(headEnd + 4));
    } catch (error) {
      socket.destroy(error);
    }
  });
}
