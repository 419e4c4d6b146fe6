import { appendFileSync, chmodSync } from 'node:fs';
import { join } from 'node:path';
import { startPostgres } from '../../../../test/services/postgres.js';
import { newFolder } from '../../../../test/services/program.js';
import { behindProxy } from '../../../../test/services/proxy.js';
import { within } from '../../../within.mjs';
import { serverFaults } from '../../fault.js';
import { serverClock } from '../clock.js';
import { diskFaults, smallDisk } from '../disk.js';
import { LEDGER, type OpenStore } from './store.js';

export const POSTGRES_COMMITS = [/\.write(_plain)?\(/, /\.write(_plain)?\(|\.act\(|\.offer\(|COMMIT/, /COMMIT|\.act\(/];

/** So that the server's log can explain a stall. */
const DIAGNOSTICS = {
  log_lock_waits: 'on',
  shared_preload_libraries: 'auto_explain',
  'auto_explain.log_min_duration': '1s',
  'auto_explain.log_nested_statements': 'on',
};

export const postgres: OpenStore = async (defer, logs) => {
  const folder = newFolder(defer);
  chmodSync(folder, 0o755);
  const clock = serverClock(folder);
  const disk = smallDisk(join(folder, 'disk'), defer);
  const server = await startPostgres(defer, {
    folder: disk.path,
    env: clock.env,
    settings: { max_wal_size: '128MB', ...DIAGNOSTICS },
  });
  const keepLog = (): void =>
    void server.program()?.child.stderr?.on('data', (text) => appendFileSync(join(logs, 'postgres.log'), text));
  keepLog();
  const restart = (): Promise<void> => server.restart().finally(keepLog);

  /** Postgres panics if it cannot write its WAL, and exits if it then cannot recover. A service manager restarts it. */
  async function fill(ms: number): Promise<void> {
    await disk.fill?.(ms);
    const isBack = await within(120, async () => {
      if (server.program()?.child.exitCode !== null) await restart();
      return server.query('SELECT').then(Boolean, () => false);
    });
    if (!isBack) throw new Error(`Postgres did not come back after its disk was full:\n${server.log().slice(-2000)}`);
  }

  await server.query(LEDGER);
  return {
    connect: () => behindProxy(defer, server.url),
    faults: [
      ...serverFaults('store', { ...server, restart }, 2),
      ...diskFaults('Postgres', { ...disk, fill: disk.fill && fill }),
    ],
    commits: POSTGRES_COMMITS,
    clock,
    ledger: () => server.query('SELECT * FROM ledger'),
    skipped: disk.fill ? undefined : 'a full disk under Postgres (this user may not mount a tmpfs)',
  };
};
