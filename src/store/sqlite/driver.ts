/** Opens a database, and says how to fix a driver that was not installed in a working form. */
import { createRequire } from 'node:module';
import Database from 'better-sqlite3';
import { messageOf, SetupError } from '../../protocol/errors.js';

const require = createRequire(import.meta.url);

export function openDatabase(path: string): Database.Database {
  const manifest = require.resolve('better-sqlite3/package.json');
  const { version } = require(manifest) as { version: string };
  const byPnpm = /[\\/]\.pnpm[\\/]/.test(manifest);
  // Version 13 installs on an older Node with only a warning, and then ends the process with a segmentation fault.
  if (Number.parseInt(version, 10) >= 13 && Number.parseInt(process.versions.node, 10) < 22) {
    const fix = byPnpm
      ? 'pnpm add --allow-build=better-sqlite3 better-sqlite3@12 && pnpm dedupe'
      : 'npm install better-sqlite3@12';
    throw new SetupError(`better-sqlite3 ${version} needs Node 22. Upgrade Node, or run: ${fix}`);
  }
  try {
    return new Database(path, { timeout: 0 });
  } catch (error) {
    if (!/locate the bindings file|NODE_MODULE_VERSION|better_sqlite3\.node/.test(messageOf(error))) throw error;
    const fix = byPnpm
      ? `pnpm add --allow-build=better-sqlite3 better-sqlite3@${version} && pnpm rebuild better-sqlite3`
      : 'npm rebuild better-sqlite3';
    throw new SetupError(`SQLite's driver has not been built for this version of Node. Run: ${fix}`);
  }
}
