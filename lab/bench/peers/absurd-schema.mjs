/** Absurd's npm package has no schema. Its makers ship that in `absurdctl`, a Python package that calls `psql`. */
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findPostgres } from '../../rig.mjs';

const VERSION = '0.5.1';
const FOLDER = fileURLToPath(new URL(`../node_modules/.absurdctl-${VERSION}`, import.meta.url));
const SCRIPT = join(FOLDER, 'bin/absurdctl');

export function installAbsurdSchema(url) {
  if (!existsSync(SCRIPT)) {
    console.error(`Installing absurdctl ${VERSION} in lab/bench/node_modules.`);
    python(['-m', 'pip', 'install', '--quiet', '--target', FOLDER, `absurdctl==${VERSION}`]);
  }
  python([SCRIPT, 'init', '--database', url]);
}

function python(args) {
  const PATH = [dirname(findPostgres()), process.env.PATH].join(delimiter);
  const env = { ...process.env, PATH, PYTHONPATH: FOLDER };
  const { status, error, stderr } = spawnSync('python3', args, { env, encoding: 'utf8' });
  if (status === 0) return;
  const needs =
    "Absurd's schema needs psql, and Python 3.9 or later with pip. Install them, or leave absurd out of --contenders.";
  throw new Error(`${needs}\npython3 ${args.join(' ')}: ${error?.message ?? stderr}`);
}
