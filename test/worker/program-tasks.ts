/** Handlers that start programs. Each program writes to a file its own id, and that of a child in another group. */
import { exec, execSync, fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { outsideAttempt, task } from 'raincheck';

const script = (file) => `timeout 60 sleep 60 & echo $$ $! > ${file}; wait`;
const start = (file, options = {}) => spawn('sh', ['-c', script(file)], options);

const WAYS = {
  spawn: start,
  detached: (file) => start(file, { detached: true }),
  exec: (file) => exec(script(file)),
  sync: (file) => execSync(script(file)),
  fork(file) {
    writeFileSync(`${file}.cjs`, `require('node:child_process').execSync(${JSON.stringify(script(file))})`);
    return fork(`${file}.cjs`);
  },
  unref: (file) => start(file).unref(),
  outside: (file) => outsideAttempt(() => start(file)),
};

async function run({ way, file, gate, leave }, ctx) {
  if (ctx.attempt > 1) return 'again';
  await sleep(1);
  const child = WAYS[way](file);
  while (!existsSync(gate ?? file)) await sleep(20, undefined, { signal: ctx.signal });
  if (gate) return { alive: child.exitCode === null && child.signalCode === null };
  if (!leave) await once(ctx.signal, 'abort');
  return process.pid;
}

export const starts = task({ name: 'starts', run });
export const timed = task({ name: 'timed', retries: 0, timeout: '1500ms', run });
