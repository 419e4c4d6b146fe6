import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { apiAt, cpuMs, peakMemoryMb, sumOver } from '../rig.mjs';
import { overAgent } from '../transport.mjs';

const TASKS = fileURLToPath(new URL('tasks.mjs', import.meta.url));
const SECRETS = {
  RAINCHECK_KEYS: 'acme:ACME,globex:GLOBEX',
  RAINCHECK_ADMIN_KEY: 'ADMIN',
  RAINCHECK_WORKER_KEY: 'WORKER',
  RAINCHECK_WEBHOOK_SECRET: Buffer.alloc(32, 1).toString('base64'),
};
const WATCH_MS = 100;

/** Starts a server on loopback. Returns a tenant's client, with the calls that the cases share. */
export async function serve(sandbox, flags) {
  const { pid, url } = await sandbox.start(['serve', TASKS, '--port', '0', '--poll-limit', '0', ...flags], {
    env: { NODE_ENV: 'production', ...SECRETS },
  });
  const agent = new Agent({ keepAlive: true, maxSockets: 64, timeout: 60_000 });
  sandbox.defer(() => agent.destroy());
  const api = apiAt(url, {}, overAgent(agent)).as('ACME');

  async function outcome(id) {
    for (;;) {
      const answer = await api.result(id);
      if (answer.status !== 202) return answer;
    }
  }

  /** Runs a task whose input is `{ size }`, and calls `check` with its result and id unless it is refused or fails. */
  async function runAt(task, size, check = (result) => assert.equal(result, size)) {
    const accepted = await api.post(`/v1/tasks/${task}`, { size });
    const answer = accepted.status === 202 ? await outcome(accepted.body.id) : accepted;
    return unlessRefused(answer, (result) => check(result, accepted.body.id));
  }

  function open(method, path, headers) {
    return request(url + path, { method, agent: false, headers: { authorization: 'Bearer ACME', ...headers } });
  }

  /** Sends a body with no Content-Length, so the server must count it. It stops sending once it is answered. */
  async function stream(method, path, headers, chunks) {
    const sending = open(method, path, { connection: 'keep-alive', ...headers });
    Readable.from(chunks, { objectMode: false }).pipe(sending);
    const [answer] = await once(sending, 'response');
    sending.on('error', () => undefined);
    return { status: answer.statusCode, body: await json(answer).finally(() => sending.destroy()) };
  }

  return { ...api, pid, defer: sandbox.defer, admin: api.as('ADMIN'), outcome, runAt, open, stream };
}

/** Resolves to a refusal's status, code and message, or else checks the body. */
export async function unlessRefused({ status, body }, check = () => undefined) {
  if (status >= 400) return `${status} ${body.error.code}: ${body.error.message}`;
  await check(body);
}

/** `size` bytes, a megabyte at a time. */
export function* filler(size, before = '', after = '') {
  const chunk = Buffer.alloc(2 ** 20, 'x');
  yield before;
  for (let left = size; left > 0; left -= chunk.length) yield chunk.subarray(0, left);
  yield after;
}

export const times = (length, make) => Array.from({ length }, (_, index) => make(index));

function peakOf(pid) {
  try {
    return peakMemoryMb(pid);
  } catch {
    // A process that is exiting has no memory to report.
    return 0;
  }
}

/** Runs `attempt`, and rejects as soon as it passes a cap. `mb` is the largest process's peak so far. */
export async function measured({ pid }, { memory, seconds }, attempt, size) {
  const [began, cpuBefore] = [performance.now(), sumOver([pid], cpuMs)];
  let mb = 0;
  function requireWithinCaps() {
    sumOver([pid], (each) => {
      mb = Math.max(mb, peakOf(each));
      return 0;
    });
    assert.ok(mb <= memory, `A process passed ${memory} MB, at ${size}.`);
    assert.ok(performance.now() - began <= 1000 * seconds, `It took over ${seconds} s, at ${size}.`);
  }
  let watch;
  const watching = new Promise((_, reject) => {
    watch = setInterval(() => Promise.resolve().then(requireWithinCaps).catch(reject), WATCH_MS);
  });
  const refusal = await Promise.race([attempt(), watching]).finally(() => clearInterval(watch));
  requireWithinCaps();
  return { size, refusal, mb, cpuMs: sumOver([pid], cpuMs) - cpuBefore };
}
