import { AsyncLocalStorage } from 'node:async_hooks';
import pg from 'pg';
import { afterAll, aroundEach, beforeAll, test, vi } from 'vitest';
import { describeStore } from '../../src/store/conformance/index.js';
import { openPostgresStore } from '../../src/store/postgres/index.js';
import { openPostgresTransactor } from '../../src/store/postgres/transactor.js';
import { type Defer, scope } from '../services/program.js';

/** None of these tests kills the server. */
export const UNSYNCED = { fsync: 'off', autovacuum: 'off' };

/** Runs the conformance suite on the server that `start` gives, if its programs are `installed`. */
export function conformsOn(name: string, installed: unknown, start: (defer: Defer) => Promise<{ url: string }>) {
  if (!installed) return test.skip(`${name} is not installed`);
  // The verbs' timeouts are in real time, so too many tests at once would make them expire.
  vi.setConfig({ maxConcurrency: 2 });
  const { defer, cleanUp } = scope();
  let url: string;
  let admin: pg.Pool;
  beforeAll(async () => {
    ({ url } = await start(defer));
    admin = new pg.Pool({ connectionString: url });
    defer(() => admin.end());
  });
  afterAll(cleanUp);

  // Making a schema and planning its routines takes longer than most tests, so a passed test's schema is reused.
  const spare: string[] = [];
  const borrowed = new AsyncLocalStorage<Map<string, string>>();
  aroundEach(async (runTest, { task }) => {
    const schemas = new Map<string, string>();
    await borrowed.run(schemas, runTest);
    if (task.result?.state === 'fail') return;
    for (const schema of schemas.values()) {
      await empty(admin, schema);
      spare.push(schema);
    }
  });

  function inSchema({ namespace, clock }) {
    const schemas = borrowed.getStore();
    if (!schemas.has(namespace)) schemas.set(namespace, spare.pop() ?? namespace);
    return { namespace: schemas.get(namespace), clock };
  }

  describeStore(name, {
    shared: true,
    open: (options) => openPostgresStore(url, inSchema(options)),
    transactor: (options) => openPostgresTransactor(url, inSchema(options)),
  });
}

/** Unlike TRUNCATE, DELETE keeps the cached plans of a pooler's connections. */
async function empty(admin: pg.Pool, schema: string) {
  const { rows } = await admin.query("SELECT tablename FROM pg_tables WHERE schemaname = $1 AND tablename <> 'store'", [
    schema,
  ]);
  await admin.query(`${rows.map(({ tablename }) => `DELETE FROM ${schema}.${tablename};`).join('')}
    UPDATE ${schema}.store SET id = left(md5(random()::text), 16); SELECT setval('${schema}.counter', 1, false)`);
}
