import { spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';

const inBench = (path) => new URL(`../${path}`, import.meta.url);
const changedAt = (path) => statSync(inBench(path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Installs the peers' packages, if they are missing or older than their lockfile. */
export function installPeers() {
  if (changedAt('node_modules/.package-lock.json') >= changedAt('package-lock.json')) return;
  console.error('Installing the peers in lab/bench/node_modules.');
  const { status } = spawnSync('npm', ['ci', '--no-audit', '--no-fund'], {
    cwd: inBench('.'),
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) throw new Error('The peers could not be installed. Run "npm ci" in lab/bench/ to see why.');
}

export function peerVersion(name) {
  return JSON.parse(readFileSync(inBench(`node_modules/${name}/package.json`), 'utf8')).version;
}
