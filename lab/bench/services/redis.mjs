import { execFileSync } from 'node:child_process';
import { freePort } from './port.mjs';

/** What BullMQ's guide "Going to production" asks for. */
const SETTINGS = { appendonly: 'yes', appendfsync: 'everysec', save: '', 'maxmemory-policy': 'noeviction' };

export function describeRedis() {
  return `Redis ${redisVersion()} (append-only file, synced once a second and not before an answer; no snapshots)`;
}

/** Starts a throwaway server, and resolves to its port. */
export async function startRedis(sandbox) {
  const port = await freePort();
  const settings = { bind: '127.0.0.1', port, dir: sandbox.folder, ...SETTINGS };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, `${value}`]);
  await sandbox.start('redis-server', args, /Ready to accept connections/);
  return port;
}

function redisVersion() {
  try {
    return /v=(\S+)/.exec(execFileSync('redis-server', ['--version'], { encoding: 'utf8' }))[1];
  } catch (cause) {
    throw new Error('Cannot run redis-server. Install Redis, or choose --contenders that do not need it.', { cause });
  }
}
