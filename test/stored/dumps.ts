/** For each store: how to start one, empty or from a dump, and how to dump it. */
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import pg from 'pg';
import { findPostgres, startPostgres } from '../services/postgres.js';
import { type Defer, newFolder } from '../services/program.js';
import { findRedis, startRedis } from '../services/redis.js';

async function sqlite(defer: Defer, dump?: Buffer) {
  const path = join(newFolder(defer), 'store.db');
  if (dump) writeFileSync(path, dump);
  return {
    url: `sqlite:${path}`,
    async dump() {
      const database = new Database(path);
      database.pragma('wal_checkpoint(TRUNCATE)');
      database.close();
      return readFileSync(path);
    },
  };
}

async function postgres(defer: Defer, dump?: Buffer) {
  const { url } = await startPostgres(defer);
  if (dump) {
    const client = new pg.Client(url);
    await client.connect();
    await client.query(dump.toString()).finally(() => client.end());
  }
  return {
    url,
    async dump() {
      const flags = ['--schema=raincheck', '--inserts', '--no-owner', url];
      const sql = execFileSync(join(dirname(findPostgres()), 'pg_dump'), flags, {
        encoding: 'utf8',
        maxBuffer: 2 ** 26,
      });
      // These two lines are for psql alone, and its older releases do not know them.
      return Buffer.from(sql.replace(/^\\(un)?restrict .*$/gm, ''));
    },
  };
}

async function redis(defer: Defer, dump?: Buffer) {
  const folder = newFolder(defer);
  const path = join(folder, 'dump.rdb');
  if (dump) writeFileSync(path, dump);
  // With an append-only file, Redis would not read the snapshot.
  const { url, call } = await startRedis(defer, { config: [`dir "${folder}"`, 'appendonly no'] });
  return { url: `${url}?volatile=true`, dump: () => call(['SAVE']).then(() => readFileSync(path)) };
}

export const STORES = {
  sqlite: { file: 'store.db.gz', start: sqlite, installed: () => true },
  postgres: { file: 'store.sql.gz', start: postgres, installed: findPostgres },
  redis: { file: 'store.rdb.gz', start: redis, installed: findRedis },
};
