import { Agent, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const TASKS = fileURLToPath(new URL('tasks.mjs', import.meta.url));

export const STORE_FILE = 'store.db';
export const WAIT = { prefer: 'wait=60' };

async function start(sandbox, command, flags, ready) {
  const args = [CLI, command, TASKS, '--store', `sqlite:${STORE_FILE}`, '--files', 'files', ...flags];
  const match = await sandbox.start(process.execPath, args, ready);
  return { match, pid: sandbox.pids.at(-1) };
}

export const work = (sandbox, ...flags) => start(sandbox, 'work', flags, /working/);

/** A server on loopback, and a caller that opens as many connections as it has requests under way. */
export async function serve(sandbox, ...flags) {
  const { match, pid } = await start(sandbox, 'serve', ['--port', '0', ...flags], /listening on http:\S+:(\d+)/);
  const port = Number(match[1]);
  // With a timeout, the agent closes an idle connection before the server does.
  const agent = new Agent({ keepAlive: true, maxFreeSockets: 20_000, timeout: 60_000 });
  sandbox.defer(() => agent.destroy());

  const call = (method, path, headers, body) =>
    new Promise((resolve, reject) => {
      const read = async (answer) => {
        const bytes = Buffer.concat(await answer.toArray());
        const json = /json/.test(answer.headers['content-type']) ? JSON.parse(bytes) : undefined;
        return { status: answer.statusCode, bytes, json };
      };
      request({ host: '127.0.0.1', port, agent, method, path, headers }, (answer) => resolve(read(answer)))
        .on('error', reject)
        .end(body);
    });

  return {
    pid,
    port,
    get: (path, headers) => call('GET', path, headers),
    post: (path) => call('POST', path),
    send: (path, body, headers) => call('POST', path, { 'content-type': 'application/json', ...headers }, body),
    /** A Buffer is sent as it is. */
    submit(task, input = {}, headers = {}) {
      const body = Buffer.isBuffer(input) ? input : JSON.stringify(input);
      return call('POST', `/v1/tasks/${task}`, { 'content-type': 'application/json', ...headers }, body);
    },
  };
}

export const pathOf = (link) => new URL(link.url, 'http://127.0.0.1/v1/operations/id/result').pathname;

/** Answers whether `holds` came true in time. */
export async function within(seconds, holds) {
  for (const until = performance.now() + seconds * 1000; performance.now() < until; await sleep(100)) {
    if (await holds()) return true;
  }
  return false;
}
