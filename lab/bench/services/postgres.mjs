import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from './port.mjs';

const output = (command, ...args) => execFileSync(command, args, { encoding: 'utf8' }).trim();

export function describePostgres() {
  return `${/PostgreSQL \S+/.exec(pgConfig('--version'))[0]} (default settings, synced before every answer)`;
}

/** Starts a throwaway server, and resolves to its URL. */
export async function startPostgres(sandbox) {
  const bin = pgConfig('--bindir');
  const data = join(sandbox.folder, 'postgres');
  mkdirSync(data);
  // Postgres will not run as root.
  const [uid, gid] = process.getuid() === 0 ? ['-u', '-g'].map((flag) => Number(output('id', flag, 'postgres'))) : [];
  if (uid) {
    chmodSync(sandbox.folder, 0o755);
    chownSync(data, uid, gid);
  }
  execFileSync(join(bin, 'initdb'), ['-A', 'trust', '-E', 'UTF8', '-U', 'bench', '--no-sync', data], {
    uid,
    gid,
    cwd: data,
  });
  const port = await freePort();
  const args = ['-D', data, '-h', '127.0.0.1', '-p', `${port}`, '-k', data];
  await sandbox.start(join(bin, 'postgres'), args, /ready to accept connections/, { uid, gid });
  return `postgres://bench@127.0.0.1:${port}/postgres`;
}

function pgConfig(flag) {
  try {
    return output('pg_config', flag);
  } catch (cause) {
    throw new Error('Cannot run pg_config. Install Postgres, or choose --contenders that do not need it.', { cause });
  }
}
