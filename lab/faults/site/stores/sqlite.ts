import { join } from 'node:path';
import Database from 'better-sqlite3';
import { newFolder } from '../../../../test/services/program.js';
import { processClock } from '../clock.js';
import { diskFaults, smallDisk } from '../disk.js';
import { LEDGER, type OpenStore } from './store.js';

export const sqlite: OpenStore = async (defer) => {
  const folder = newFolder(defer);
  const disk = smallDisk(join(folder, 'disk'), defer);
  const path = join(disk.path, 'store.db');
  new Database(path).exec(LEDGER).close();
  return {
    connect: async () => ({ url: `sqlite:${path}` }),
    clock: processClock(join(folder, 'clock')),
    faults: diskFaults('SQLite', disk),
    async ledger() {
      const db = new Database(path);
      const rows = db.prepare<[], { id: string; attempt: number }>('SELECT * FROM ledger').all();
      db.close();
      return rows;
    },
  };
};
