/** What a verb costs is counted in the pages that it touches, which no machine's speed changes. */
import { expect } from 'vitest';
import {
  claimOf,
  fail,
  from,
  ids,
  keyed,
  numbered,
  ordered,
  serial,
  submission,
  succeed,
  TASK,
  TENANT,
} from '../../src/store/conformance/builders.js';
import { followUp } from '../../src/store/conformance/following-up.js';
import { newName, postgresSite } from './site.js';

const { test, connect, open } = postgresSite({
  autovacuum: 'off',
  fsync: 'off',
  shared_preload_libraries: 'pg_stat_statements',
});

async function pagesOf(verbs: () => Promise<unknown>) {
  const admin = await connect();
  await admin.query('CREATE EXTENSION IF NOT EXISTS pg_stat_statements');
  // The first rounds make the plans.
  for (const _ of ids('round', 3)) await verbs();
  await admin.query('SELECT pg_stat_statements_reset()');
  await verbs();
  const { rows } = await admin.query(
    'SELECT sum(shared_blks_hit + shared_blks_read)::int AS pages FROM pg_stat_statements',
  );
  return rows[0].pages;
}

function meter({ store, submit }) {
  let number = 0;

  async function everyVerb() {
    const [id, stream] = [newName(), newName()];
    const followUps = [followUp(1), followUp(2, { line: stream })];
    const drafts = [id, keyed(`${id}k`, id), serial(`${id}s`, { stream }, { followUps }), numbered(++number), `${id}c`];
    await submit(...drafts);
    await store.get([id]);
    await store.offer({ window: 9, tasks: [{ name: TASK, taken: 9 * number }] });
    await store.act({ kind: 'cancel' }, [`${id}c`]);
    const { claimed } = await store.write({ claim: claimOf({ limit: 4, tasks: [{ name: TASK, maxRunning: 9 }] }) });
    await store.write({ renew: claimed.map((lease) => ({ ...lease, leaseMs: 10_000 })) });
    await store.write({ settle: claimed.map((lease) => ({ ...lease, verdict: succeed() })) });
    await store.act({ kind: 'remove' }, [`${id}c`]);
    await store.attempts(id);
    await store.readStream({ tenant: TENANT, stream, after: 0, limit: 10, maxBytes: 1000 });
    await store.sweep(10);
  }

  return () => pagesOf(everyVerb);
}

test('plans made for empty tables hold for full ones, and dead rows that cannot be vacuumed are not read', async () => {
  const handle = await open();
  const holder = await connect();
  await holder.query('VACUUM ANALYZE');
  const pages = meter(handle);
  const whenEmpty = await pages();

  await holder.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()');
  for (const batch of ids('b', 30)) {
    await handle.submit(...ids(`${batch}-`, 1000).map((id) => keyed(id, id)));
  }
  await handle.submit(...ids('s', 1000).map((id) => serial(id, { stream: id })));
  expect(await handle.drain()).toHaveLength(31_000);
  // Indexes are deeper by now.
  expect(await pages()).toBeLessThan(whenEmpty * 2);
});

test('reading the counts costs the same behind any backlog, and does not read folded tallies that cannot be vacuumed', async () => {
  const { store, submit, namespace } = await open();
  const [holder, admin] = [await connect(), await connect()];
  await submit('first');
  await holder.query('VACUUM ANALYZE');
  const whenShort = await pagesOf(store.oversight.counts);

  await holder.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()');
  await submit(...ids('a', 5000));
  // This is more rows than one sweep folds.
  await admin.query(`INSERT INTO ${namespace}.tallies (task, live, ready, failed)
    SELECT '${TASK}', 0, 0, n % 2 * 2 - 1 FROM generate_series(1, 60000) n`);
  for (const _ of ids('sweep', 2)) await store.sweep(1);
  await submit('last');
  expect(await pagesOf(store.oversight.counts)).toBeLessThan(whenShort * 2);
  expect((await store.oversight.counts()).tasks).toMatchObject([{ queued: 5002, ready: 5002, failed: 0 }]);
});

test('a tally that commits after a fold is counted, and holds up no fold or pause', async () => {
  const { store, submit, namespace } = await open();
  const slow = await connect();
  await slow.query('BEGIN');
  await store.acceptWithin(slow, submission('late'));
  await slow.query('SET CONSTRAINTS ALL IMMEDIATE');
  for (const id of ids('a', 110)) await submit(id);
  await store.sweep(1);
  await store.oversight.pause(TASK, true);
  await slow.query('COMMIT');
  expect((await slow.query(`SELECT FROM ${namespace}.tallies`)).rowCount).toBe(2);
  expect((await store.oversight.counts()).tasks).toMatchObject([{ queued: 111, ready: 111, paused: true }]);
});

test('trouble and the latest status records cost the same beside many healthy rows', async () => {
  const { store, submit, drain } = await open();
  const { trouble, putRecords, readRecords } = store.oversight;
  const record = (name: string) => ({ kind: 'charts', name, text: '{}', keepForMs: 3_600_000 });
  await submit(ordered('blocker', { block: true }), numbered(2));
  const { claimed } = await store.write({ claim: claimOf() });
  await store.write({ settle: claimed.map((lease) => ({ ...lease, verdict: fail() })) });
  await (await connect()).query('VACUUM ANALYZE');
  // One at a time: two reads at once can swap connections, and then the pages of a first plan would be counted.
  const readAll = async () => {
    await trouble();
    await putRecords([record('latest')]);
    await readRecords('charts', Date.now() + 60_000);
  };
  const whenFew = await pagesOf(readAll);
  await submit(...ids('a', 5000));
  await submit(...ids('s', 1000).map((id) => ordered(id, { stream: id, block: true }, { sender: from(id, 1) })));
  await drain();
  await putRecords(ids('n', 20_000).map(record));
  expect(await pagesOf(readAll)).toBeLessThan(whenFew * 2);
});

test('storing a status record deletes expired ones', async () => {
  const { store, namespace } = await open();
  await store.oversight.putRecords(ids('n', 50).map((name) => ({ kind: 'gone', name, text: '{}', keepForMs: 0 })));
  await store.oversight.putRecords([{ kind: 'workers', name: 'w1', text: '{}', keepForMs: 60_000 }]);
  expect((await (await connect()).query(`SELECT name FROM ${namespace}.notes`)).rows).toEqual([{ name: 'w1' }]);
});

test('an offer costs the same behind any backlog, even one that no write has looked at', async () => {
  const { store, submit } = await open();
  const offer = () => store.offer({ window: 50, tasks: [{ name: TASK, probe: true }] });
  await submit(...ids('a', 50));
  const whenShort = await pagesOf(offer);
  await submit(...ids('b', 10_000).map((id) => ({ id, input: `"${id}"` })));
  expect(await pagesOf(offer)).toBeLessThan(whenShort * 2);
});

test('a claim under a rate limit does not read the starts that cannot be vacuumed', async () => {
  const { store, submit, namespace } = await open();
  const claim = () =>
    store.write({ claim: claimOf({ limit: 1, tasks: [{ name: TASK, rateLimit: { max: 99, perMs: 1 } }] }) });
  await submit(...ids('a', 20));
  const whenFew = await pagesOf(claim);
  const [holder, admin] = [await connect(), await connect()];
  await holder.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()');
  await admin.query(`INSERT INTO ${namespace}.starts SELECT '${TASK}', n, n, 1 FROM generate_series(1, 50000) n`);
  await admin.query(`DELETE FROM ${namespace}.starts WHERE at <= 50000`);
  expect(await pagesOf(claim)).toBeLessThan(whenFew * 2);
});

test('an offer passes over what is overdue, which no claim would take', async () => {
  const { store, submit } = await open();
  await submit({ id: 'late', terms: { startWithinMs: 0 } }, 'a');
  expect(await store.offer({ window: 9, tasks: [{ name: TASK }] })).toMatchObject([{ ids: ['a'] }]);
});

test('a submit that commits late is not left behind the bookmark', async () => {
  const { store, submit, drain } = await open();
  await submit('first');
  const slow = await connect();
  await slow.query('BEGIN');
  await store.acceptWithin(slow, submission('late'));
  await slow.query('SET CONSTRAINTS ALL IMMEDIATE');
  await submit('a', 'b');
  expect(await drain(1)).toEqual(['first', 'a', 'b']);
  await submit('c');
  await slow.query('COMMIT');
  expect(await drain()).toEqual(['late', 'c']);
});

test('more tenants than a bookmark holds still take turns', async () => {
  const { store, submit, drain } = await open();
  const tenants = ids('t', 250).sort();
  await submit(
    ...[0, 1].flatMap((priority) => tenants.map((tenant) => ({ id: `${tenant} ${priority}`, tenant, priority }))),
  );
  const [offered] = await store.offer({ window: 3, tasks: [{ name: TASK }] });
  expect(offered.ids).toEqual(['t1 1', 't1 0', 't10 1']);
  expect((await store.oversight.counts()).tasks).toMatchObject([{ ready: 500, waitingSince: expect.any(Number) }]);
  expect(await drain(50)).toEqual([1, 0].flatMap((priority) => tenants.map((tenant) => `${tenant} ${priority}`)));
});
