import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { startPostgres } from '../../../../test/services/postgres.js';
import { newFolder } from '../../../../test/services/program.js';
import { behindProxy } from '../../../../test/services/proxy.js';
import { serverFaults } from '../../fault.js';
import { serverClock } from '../clock.js';
import { LEDGER, type OpenStore } from './store.js';

export const postgres: OpenStore = async (defer) => {
  const folder = newFolder(defer);
  chmodSync(folder, 0o755);
  const clock = serverClock(join(folder, 'clock'));
  const server = await startPostgres(defer, { env: clock?.env, settings: { max_wal_size: '128MB' } });
  /** libfaketime names its shared memory after Postgres's main process, and leaves it behind after a kill. */
  const deferCleanUp = (): void => {
    const pid = Number.parseInt(readFileSync(join(server.data, 'postmaster.pid'), 'utf8'), 10);
    const paths = [`/dev/shm/faketime_shm_${pid}`, `/dev/shm/sem.faketime_sem_${pid}`];
    for (const path of clock ? paths : []) defer(() => rmSync(path, { force: true }));
  };
  deferCleanUp();
  await server.query(LEDGER);
  return {
    connect: () => behindProxy(defer, server.url),
    faults: serverFaults('store', { ...server, restart: () => server.restart().then(deferCleanUp) }, 2),
    commits: [/\.write\(/, /\.write\(|\.act\(|\.offer\(|COMMIT/, /COMMIT|\.act\(/],
    clock,
    ledger: () => server.query('SELECT * FROM ledger'),
    skipped: clock ? undefined : "jumps of Postgres's clock (libfaketime is not installed)",
  };
};
