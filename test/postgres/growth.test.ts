/** What a verb costs is counted in the pages that it touches, which no machine's speed changes. */
import { expect } from 'vitest';
import {
  awaiting,
  claimOf,
  entries,
  fail,
  from,
  ids,
  keyed,
  numbered,
  ordered,
  serial,
  sharing,
  sleep,
  span,
  submission,
  succeed,
  suspend,
  TASK,
  TENANT,
} from '../../src/store/conformance/builders.js';
import { followUp } from '../../src/store/conformance/following-up.js';
import { newName, postgresSite } from './site.js';

const { test, connect, open } = postgresSite({
  autovacuum: 'off',
  fsync: 'off',
  shared_preload_libraries: 'pg_stat_statements',
  'pg_stat_statements.track': 'all',
  'pg_stat_statements.track_planning': 'on',
});

const COST = `SELECT sum(shared_blks_hit + shared_blks_read) FILTER (WHERE toplevel)::int AS pages,
  coalesce(sum(plans) FILTER (WHERE NOT toplevel), 0)::int AS plans FROM pg_stat_statements`;

/**
 * A routine's first run on a connection makes its plans, and reads the catalog for them. The store's hints share its
 * pool, so any round can be the first on some connection. Only rounds that made no plan are counted.
 */
async function pagesOf(verbs: () => Promise<unknown>) {
  const admin = await connect();
  await admin.query('CREATE EXTENSION IF NOT EXISTS pg_stat_statements');
  const counts = [];
  for (const _ of ids('round', 30)) {
    await admin.query('SELECT pg_stat_statements_reset()');
    await verbs();
    const [{ pages, plans }] = (await admin.query(COST)).rows;
    if (plans === 0) counts.push(pages);
    // Take the least of three, since the first counted round may also tidy up what the test wrote.
    if (counts.length === 3) return Math.min(...counts);
  }
  throw new Error('The verbs go on making plans.');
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

/** A parent's whole life, in a task of its own, so that it claims nothing else. */
async function everyWaitingVerb({ store, submit }) {
  const [id, task] = [newName(), 'flow'];
  const claim = claimOf({ tasks: [{ name: task }] });
  const children = ids(`${id}-`, 4).map((child) => sharing(child, { task }));
  await submit({ id, task, maxQueued: 9 });
  const [parent] = (await store.write({ claim })).claimed;
  const step = { ...parent, entries: entries({ name: 'step', text: '1', replaces: true }), resetsFailures: true };
  const append = [step, step, awaiting(parent, children, { width: 1 })];
  const [child] = (await store.write({ append, settle: [{ ...parent, verdict: suspend() }], claim })).claimed;
  await store.write({ settle: [{ ...child, verdict: succeed('1', '[]') }] });
  await store.get([id]);
  await store.write({ append: [{ id, entries: entries({ name: 'signal', text: '2' }) }] });
  await store.readJournal({ id, names: ['step', 'signal'] });
  await store.readJournal({ id, after: 1, limit: 10, maxBytes: 1000 });
  await store.act({ kind: 'cancel' }, [id]);
  await store.act({ kind: 'remove' }, [child.id, id]);
  await store.sweep(10);
  await store.oversight.counts();
  await store.oversight.trouble();
}

test('waiting costs the same beside many suspended operations, entries and children, live or dead', async () => {
  const handle = await open();
  const { store, submit, drain } = handle;
  const holder = await connect();
  await holder.query('VACUUM ANALYZE');
  const whenEmpty = await pagesOf(() => everyWaitingVerb(handle));

  await holder.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()');
  await submit(...ids('a', 3000));
  const { claimed } = await store.write({ claim: claimOf({ limit: 3000 }) });
  const steps = entries(...ids('step', 5).map((name) => ({ name, text: '1' })));
  await store.write({ append: claimed.map(({ id, fence }) => ({ id, fence, entries: steps })) });
  const maps = claimed.slice(0, 12).map((parent) => awaiting(parent, ids(`${parent.id}-`, 500), { width: 100 }));
  for (const map of maps) await store.write({ append: [map] });
  await store.write({ settle: claimed.map((lease) => ({ ...lease, verdict: sleep(Date.now() + 3_600_000) })) });
  expect(await drain()).toHaveLength(6000);
  // Indexes are deeper by now.
  expect(await pagesOf(() => everyWaitingVerb(handle))).toBeLessThan(whenEmpty * 2);
});

test("a child's ending costs the same in a long map as in a short one", async () => {
  const { store, submit } = await open();
  const holder = await connect();
  await holder.query('VACUUM ANALYZE');
  await submit('parent');
  const [parent] = (await store.write({ claim: claimOf() })).claimed;
  const add = (children: string[]) => store.write({ append: [awaiting(parent, children, { width: 200 })] });
  async function finish(limit: number) {
    const { claimed } = await store.write({ claim: claimOf({ limit }) });
    await store.write({ settle: claimed.map((lease) => ({ ...lease, verdict: succeed() })) });
  }
  // The plans are made for a map of one.
  await add(['first']);
  await finish(1);
  await add(ids('a', 210));
  const whenShort = await pagesOf(() => finish(1));

  await holder.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()');
  for (const batch of ids('b', 16)) await add(ids(`${batch}-`, 500));
  for (const _ of ids('round', 20)) await finish(200);
  expect(await pagesOf(() => finish(1))).toBeLessThan(whenShort * 2);
});

test('gates, tags and output cost the same beside many held operations, gates and tags, live or dead', async () => {
  const { store, submit } = await open();
  const holder = await connect();
  const gates = [
    { name: 'hot', width: 1 },
    { name: 'rate', width: 9, perMs: 1, everyStart: true as const },
  ];

  async function everyGateVerb() {
    const [id, canceled] = [newName(), newName()];
    await submit({ id, gates, tags: ['common'] }, { id: canceled, gates, tags: ['common'], priority: 1 });
    await store.get([canceled]);
    await store.act({ kind: 'cancel' }, [canceled]);
    await store.act({ kind: 'remove' }, [canceled]);
    await store.holders({ task: TASK, tenant: TENANT, name: 'hot' });
    const [lease] = (await store.write({ claim: claimOf() })).claimed;
    await store.write({ append: [{ ...lease, journal: 'output', entries: entries('1') }] });
    await store.readJournals([{ id: lease.id, journal: 'output', after: 0, limit: 9, maxBytes: 99 }]);
    await store.write({ settle: [{ ...lease, verdict: succeed() }] });
    await store.sweep(10);
  }

  await holder.query('VACUUM ANALYZE');
  await submit({ id: 'first', gates });
  const whenEmpty = await pagesOf(everyGateVerb);

  await holder.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()');
  await submit(...ids('held', 5000).map((id) => ({ id, gates, tags: ['common', id] })));
  await submit(
    ...ids('key', 5000).map((id) => ({ id, task: 'keyed', gates: [{ name: id, width: 1, perMs: 3_600_000 }] })),
  );
  const { claimed } = await store.write({ claim: claimOf({ limit: 2500, tasks: [{ name: 'keyed' }] }) });
  await store.write({ settle: claimed.map((lease) => ({ ...lease, verdict: succeed() })) });
  // Indexes are deeper by now.
  expect(await pagesOf(everyGateVerb)).toBeLessThan(whenEmpty * 2);
});

test('removing a parent leaves a long journal to sweeps, which leave no row of it', async () => {
  const { store, submit, namespace } = await open();
  await submit('parent');
  const [parent] = (await store.write({ claim: claimOf() })).claimed;
  const long = { ...parent, entries: Array(25_000).fill({ text: '1' }) };
  const append = [long, awaiting(parent, ['done'], { name: 'call' }), awaiting(parent, ids('a', 3), { width: 1 })];
  const [done] = (await store.write({ append, claim: claimOf({ limit: 1 }) })).claimed;
  await store.write({ settle: [done, parent].map((lease) => ({ ...lease, verdict: succeed('1', '[]') })) });
  await store.act({ kind: 'remove' }, ['parent']);

  const admin = await connect();
  const tables = ['journal_entries', 'dropped_journals', 'child_groups', 'pending_children', 'needed_files'];
  const left = async () =>
    (await admin.query(tables.map((table) => `SELECT FROM ${namespace}.${table}`).join(' UNION ALL '))).rowCount;
  expect(await left()).toBeGreaterThan(10_000);
  while ((await store.sweep(2)).nextInMs === 0);
  expect(await left()).toBe(0);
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

test('a list misses nothing where it scans, or skips to a span of time, in either direction', async () => {
  const { store, namespace } = await open();
  // Every 1,000th is in the other tenant. Each was created up to 3 seconds out of order, as by a slow write.
  await (await connect()).query(`
    INSERT INTO ${namespace}.operations (seq, id, tenant, task, priority, policy, created_at, input)
    SELECT 10 * n, n, CASE WHEN n % 1000 = 0 THEN 'default' ELSE 'other' END, 'a', 0, '', 10 * n - n % 7 * 500, ''
    FROM generate_series(1, 25000) n`);
  async function listAll(query) {
    const found = [];
    let cursor: string | undefined;
    do {
      const page = await store.list({ ...query, limit: 12, cursor });
      found.push(...page.operations.map(({ id }) => Number(id)));
      cursor = page.next;
    } while (cursor !== undefined);
    return query.oldestFirst ? found : found.reverse();
  }
  const [since, until] = [120_000, 120_300];
  const inSpan = (n: number) => 10 * n - (n % 7) * 500 >= since && 10 * n - (n % 7) * 500 < until;
  for (const oldestFirst of [false, true]) {
    expect(await listAll({ oldestFirst, tenant: 'default' })).toEqual(span(1, 25).map((n) => 1000 * n));
    expect(await listAll({ oldestFirst, since, until })).toEqual(span(1, 25_000).filter(inSpan));
  }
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
