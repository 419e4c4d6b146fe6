import Database from 'better-sqlite3';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { task } from '../../src/index.js';
import { STORE_KIND } from '../rig/deployment.js';
import { embedded } from './embedded.js';

const ship = task({ name: 'ship', order: { key: () => 'depot', mode: 'serial' }, run: ({ order }) => order });

/** The application's own connection to the store's database. */
async function connect(store: string) {
  if (STORE_KIND === 'sqlite') {
    const db = new Database(store.replace('sqlite:', '')).defaultSafeIntegers();
    onTestFinished(() => void db.close());
    return { transaction: db, run: (sql) => db.exec(sql), rows: (sql) => db.prepare(sql).all() };
  }
  const client = new pg.Client(store);
  await client.connect();
  onTestFinished(() => client.end());
  return { transaction: client, run: (sql) => client.query(sql), rows: async (sql) => (await client.query(sql)).rows };
}

test.runIf(STORE_KIND !== 'redis')('an order and its operation commit together, or not at all', async () => {
  const { raincheck, site } = await embedded([ship]);
  await raincheck.work();
  const { transaction, run, rows } = await connect(site.store);
  await run('CREATE TEMP TABLE orders (name TEXT)');
  async function place(order: string, ending: string) {
    await run(`BEGIN; INSERT INTO orders VALUES ('${order}')`);
    const { id } = await raincheck.submit(ship, { order }, { transaction, idempotencyKey: 'one key' });
    await expect(raincheck.get(id)).rejects.toMatchObject({ code: 'unknown_operation' });
    await run(ending);
    return id;
  }

  const undone = await place('first', 'ROLLBACK');
  const placed = await place('second', 'COMMIT');
  expect(await raincheck.result(placed)).toBe('second');
  expect((await raincheck.get(placed)).position).toBe(1);
  await expect(raincheck.get(undone)).rejects.toMatchObject({ code: 'unknown_operation' });
  expect(await rows('SELECT name FROM orders')).toEqual([{ name: 'second' }]);

  for (const notOpen of [transaction, {}]) {
    const submit = raincheck.submit(ship, { order: 'third' }, { transaction: notOpen });
    await expect(submit).rejects.toMatchObject({ code: 'invalid_input' });
  }
});

test.runIf(STORE_KIND !== 'redis')(
  'a repeat that the schema refuses is found, and the transaction goes on',
  async () => {
    let isStrict = false;
    const validate = (value) => (isStrict ? { issues: [{ message: 'No.' }] } : { value });
    const pay = task({ name: 'pay', input: { '~standard': { validate } }, run: () => 1 });
    const { raincheck, site } = await embedded([pay]);
    const { id } = await raincheck.submit(pay, {}, { idempotencyKey: 'first' });
    isStrict = true;
    const { transaction, run } = await connect(site.store);
    await run(STORE_KIND === 'sqlite' ? 'BEGIN IMMEDIATE' : 'BEGIN ISOLATION LEVEL REPEATABLE READ');
    await expect(raincheck.submit(pay, {}, { transaction, idempotencyKey: 'new' })).rejects.toThrow('does not fit');
    expect((await raincheck.submit(pay, {}, { transaction, idempotencyKey: 'first' })).id).toBe(id);
    await run('COMMIT');
  },
);

test.runIf(STORE_KIND === 'sqlite')('a transaction on another file is refused', async () => {
  const { raincheck } = await embedded([ship]);
  const transaction = new Database(':memory:').exec('BEGIN');
  await expect(raincheck.submit(ship, {}, { transaction })).rejects.toThrow(/not the store/);
});

test.runIf(STORE_KIND === 'redis')('Redis has no transaction to join, and says so', async () => {
  const { raincheck } = await embedded([ship]);
  await expect(raincheck.submit(ship, {}, { transaction: {} })).rejects.toThrow(/SQLite or Postgres/);
});
