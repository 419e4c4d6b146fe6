import fc from 'fast-check';
import { expect } from 'vitest';
import {
  again,
  claimOf,
  from,
  keyed,
  order,
  ordered,
  span,
  submission,
  succeed,
  TASK,
  TENANT,
} from '../../src/store/conformance/builders.js';
import { followUp } from '../../src/store/conformance/following-up.js';
import { postgresSite } from './site.js';

const { test, server, connect, open } = postgresSite({ fsync: 'off' });
const SEED = 11;
const COUNT = 1200;
const STREAMS = 6;
const MAX_RUNNING = 5;

/** A quarter each: plain, keyed, limited, and numbered into a serial stream that has its sender's name. */
function draft(index: number) {
  const id = `op${index}`;
  if (index % 4 === 0) return { id, ifExists: 'share', tenant: `t${index % 3}`, priority: index % 5 };
  if (index % 4 === 1) return keyed(id, id, { delayMs: index % 3 });
  if (index % 4 === 2) return { id, ifExists: 'share', task: 'limited', maxQueued: COUNT };
  const [stream, number] = [`s${(index >> 2) % STREAMS}`, 1 + Math.floor((index >> 2) / STREAMS)];
  return { id, sender: from(stream, number), fingerprint: 'same', order: order({ stream, serial: true }) };
}

/** Retries a verb that times out on a busy machine, as the code above the seam does. */
const retrying = (verb) =>
  verb().catch((error) => (error.code === 'unavailable' ? retrying(verb) : Promise.reject(error)));

/** A connection reports its counts as it closes. */
async function deadlocksOnceClosed(stores, database: string) {
  const admin = await connect();
  await Promise.all(stores.map((store) => store.close()));
  const read = async () =>
    (await admin.query('SELECT numbackends, deadlocks FROM pg_stat_database WHERE datname = $1', [database])).rows[0];
  await expect.poll(async () => (await read()).numbackends).toBe(0);
  return Number((await read()).deadlocks);
}

test('under repeats, retries, cancels and sweeps on several handles, nothing is lost, doubled or out of order', async () => {
  const first = await open();
  const stores = [first, ...(await Promise.all(span(1, 3).map(() => open(first.namespace))))].map(({ store }) => store);
  const drafts = span(0, COUNT - 1).map(draft);
  const twice = [...drafts, ...drafts];
  const [toSend] = fc.sample(fc.shuffledSubarray(twice, { minLength: twice.length }), { seed: SEED, numRuns: 1 });
  const dice = fc.sample(fc.noBias(fc.nat(9)), { seed: SEED, numRuns: 997 });
  let rolls = 0;
  const roll = () => dice[rolls++ % dice.length];

  const [created, ended, fences] = [[], new Map(), new Set()];
  const held = new Map();
  const started = Object.fromEntries(span(0, STREAMS - 1).map((at) => [`s${at}`, []]));
  const end = (id: string, status: string) => {
    expect(ended.has(id), `${id} ends once`).toBe(false);
    ended.set(id, status);
  };

  function checkClaim(lease) {
    expect(fences.size, 'a new fence').toBeLessThan(fences.add(lease.fence).size);
    const { order, sender } = drafts[Number(lease.id.slice(2))];
    const turn = order?.stream ?? lease.id;
    expect(held.has(turn), `${turn} has one lease at a time`).toBe(false);
    held.set(turn, lease);
    expect([...held.values()].filter(({ task }) => task === 'limited').length).toBeLessThanOrEqual(MAX_RUNNING);
    if (order) started[order.stream].push(sender.number);
    return { ...lease, turn };
  }

  async function serve(store) {
    const claim = claimOf({
      limit: 24,
      leaseMs: 600_000,
      tasks: [{ name: TASK }, { name: 'limited', maxRunning: MAX_RUNNING }],
    });
    for (let leases = []; ended.size < COUNT || toSend.length > 0 || leases.length > 0; ) {
      const accept = toSend.splice(0, 2 * roll()).map(submission);
      const settle = leases.map((lease) => ({
        ...lease,
        verdict: roll() > 0 ? succeed() : again({ delayMs: roll() % 2 }),
      }));
      for (const { turn } of leases) held.delete(turn);
      const written = await retrying(() => store.write({ accept, settle, claim }));
      for (const { kind, operation } of written.accepted) if (kind === 'created') created.push(operation.id);
      expect(written.settled).not.toContain('lost');
      for (const [at, { id, verdict }] of settle.entries()) {
        if (written.settled[at] === 'applied' && verdict.kind === 'succeed') end(id, 'succeeded');
      }
      leases = written.claimed.map(checkClaim);
    }
  }

  async function sweepAndCancel(store) {
    while (ended.size < COUNT) {
      await retrying(() => store.sweep(50));
      for (const { queued, ready } of (await retrying(() => store.oversight.counts())).tasks) {
        expect([ready >= 0, queued >= ready], 'counts that could be true').toEqual([true, true]);
      }
      const victims = roll() < 2 ? [...created.slice(-1), ...[...held.values()].slice(0, 1).map(({ id }) => id)] : [];
      const results = await retrying(() => store.act({ kind: 'cancel' }, victims));
      for (const { applied, operation } of results) if (applied) end(operation.id, 'canceled');
    }
  }

  await Promise.all([...stores.map(serve), sweepAndCancel(stores[0])]);
  const all = drafts.map(({ id }) => id);
  expect(created.toSorted()).toEqual(all.toSorted());
  expect((await stores[1].get(all)).map(({ status }) => status)).toEqual(all.map((id) => ended.get(id)));
  for (const [stream, numbers] of Object.entries(started)) {
    expect(numbers).toEqual(numbers.toSorted((a, b) => a - b));
    const { entries } = await stores[2].readStream({
      tenant: TENANT,
      stream,
      after: 0,
      limit: COUNT,
      maxBytes: 2 ** 20,
    });
    // One that is canceled while its sender holds it takes no position.
    const succeeded = drafts.filter(({ id, order }) => order?.stream === stream && ended.get(id) === 'succeeded');
    expect(entries.filter(({ status }) => status === 'succeeded')).toMatchObject(succeeded.map(({ id }) => ({ id })));
  }
  const admin = await connect();
  const left = await admin.query(
    `SELECT seq FROM ${first.namespace}.queue UNION ALL SELECT seq FROM ${first.namespace}.leases`,
  );
  expect(left.rows).toEqual([]);
  expect((await stores[3].oversight.counts()).tasks).toEqual([]);
}, 120_000);

test('causes, their lines, late sharers, sweeps and offers on several handles never deadlock', async () => {
  const admin = await connect();
  await admin.query('CREATE DATABASE postgres_lines');
  const first = await open(undefined, `${server.url}_lines`);
  const others = await Promise.all(span(1, 3).map(() => open(first.namespace, `${server.url}_lines`)));
  const stores = [first, ...others].map(({ store }) => store);
  // Writers that all shared a stream would only take turns, so there are many, in no order.
  const streams = fc.sample(fc.noBias(fc.nat(19)), { seed: SEED, numRuns: 600 }).map((at) => `s${at}`);
  const causes = streams.map((stream, index) => {
    return ordered(
      `op${index}`,
      { stream },
      { ifExists: 'share', followUps: [followUp(stream, { line: `of ${stream}` })] },
    );
  });
  await first.submit(...causes);
  const sharers = causes.map((cause) => submission({ ...cause, followUps: [followUp('sharer')] })).reverse();
  const tasks = [{ name: TASK }, { name: 'side' }];
  const told = [];
  const busy = () => told.length < 2 * causes.length;

  async function serve(store, at) {
    for (let leases = []; busy(); ) {
      const settle = leases.reverse().map((lease) => ({ ...lease, verdict: succeed() }));
      const write = {
        accept: sharers.splice(0, at === 0 ? 10 : 0),
        settle,
        claim: claimOf({ limit: 3 + 2 * at, tasks }),
      };
      leases = (await retrying(() => store.write(write))).claimed;
      told.push(...leases.filter(({ task }) => task === 'side').map(({ input }) => JSON.parse(input)));
      await retrying(() =>
        at === 0 ? store.sweep(50) : store.offer({ window: 9, tasks: at % 2 ? tasks : tasks.toReversed() }),
      );
    }
  }

  await Promise.all(stores.map(serve));
  const toldTo = (address) => told.filter(({ to }) => to === address).map(({ cause }) => cause.id);
  expect(toldTo('sharer').sort()).toEqual(causes.map(({ id }) => id).sort());
  for (const stream of new Set(streams)) {
    expect(toldTo(stream)).toEqual(causes.filter(({ order }) => order.stream === stream).map(({ id }) => id));
  }
  expect(await deadlocksOnceClosed(stores, 'postgres_lines')).toBe(0);
}, 120_000);

const PER_TENANT = 3;

/** Each has a gate for its key, one for its tenant, and a rate. Serial streams run across both tasks. */
function gated(index: number) {
  const gates = [
    { name: `key ${index % 7}`, width: 1 },
    { name: 'tenant', width: PER_TENANT },
    { name: 'rate', width: 4, perMs: 2, everyStart: true },
  ];
  const stream = index % 4 === 0 ? order({ stream: `s${index % 8}`, serial: true }) : undefined;
  const task = index % 5 < 2 ? 'other' : TASK;
  return submission({ id: `op${index}`, task, tenant: `t${index % 3}`, priority: index % 2, order: stream, gates });
}

test("gates keep their widths and lose nothing among writers, sweepers, cancels and callers' transactions", async () => {
  await (await connect()).query('CREATE DATABASE postgres_gates');
  const url = `${server.url}_gates`;
  const first = await open(undefined, url);
  const others = await Promise.all(span(1, 2).map(() => open(first.namespace, url)));
  const stores = [first, ...others].map(({ store }) => store);
  const [caller, slowCaller] = [await connect(url), await connect(url)];
  const all = span(0, 299).map(gated);
  const [late, ...toSend] = all;
  const dice = fc.sample(fc.noBias(fc.nat(9)), { seed: SEED, numRuns: 997 });
  let rolls = 0;
  const roll = () => dice[rolls++ % dice.length];
  const [ended, doomed, sent] = [new Set(), new Set(), []];
  /** From an operation's first claim until just before the write that gives up its places. */
  const active = new Map();

  function checkClaim({ id, task, tenant, gates }) {
    active.set(id, { lane: `${task} ${tenant}`, key: gates[0].name });
    const keys = [...active.values()].filter(({ lane }) => lane === `${task} ${tenant}`).map(({ key }) => key);
    expect(keys.length).toBeLessThanOrEqual(PER_TENANT);
    expect(new Set(keys).size, 'one of each key').toBe(keys.length);
  }

  async function serve(store) {
    const claim = claimOf({ limit: 4, leaseMs: 600_000, tasks: [{ name: TASK }, { name: 'other', maxRunning: 5 }] });
    for (let leases = []; ended.size < all.length || leases.length > 0; ) {
      const accept = toSend.splice(0, roll());
      const settle = leases.map(({ id, fence }) => ({
        id,
        fence,
        verdict: roll() > 0 ? succeed() : again({ delayMs: roll() % 2 }),
      }));
      const leaving = settle.filter(({ verdict }) => verdict.kind === 'succeed');
      for (const { id } of leaving) active.delete(id);
      const written = await retrying(() => store.write({ accept, settle, claim }));
      sent.push(...accept.map(({ id }) => id));
      for (const { id } of leaving) ended.add(id);
      leases = written.claimed;
      for (const lease of leases) if (!doomed.has(lease.id)) checkClaim(lease);
    }
  }

  async function sweepAndCancel(store) {
    while (ended.size < all.length) {
      await retrying(() => store.sweep(5));
      await retrying(() =>
        store.resizeGates([{ task: TASK, tenant: 't1', name: 'rate', width: 1 + roll(), perMs: 2 }]),
      );
      const victims = roll() < 2 ? [...sent.slice(-1), ...[...active.keys()].slice(0, 1)] : [];
      for (const id of victims) {
        doomed.add(id);
        active.delete(id);
      }
      await retrying(() => store.act({ kind: 'cancel' }, victims));
      for (const id of victims) ended.add(id);
    }
  }

  /** One transaction stays open until all the others have been sent, and must hold up none of them. */
  async function submitWithin(store) {
    await slowCaller.query('BEGIN');
    await store.acceptWithin(slowCaller, late);
    while (toSend.length > 0) {
      await caller.query('BEGIN');
      for (const each of toSend.splice(0, 3)) await store.acceptWithin(caller, each);
      await caller.query('COMMIT');
    }
    await slowCaller.query('COMMIT');
  }

  await Promise.all([...stores.map(serve), ...stores.slice(1).map(sweepAndCancel), submitWithin(stores[0])]);
  const statuses = (await stores[0].get(all.map(({ id }) => id))).map(({ status }) => status);
  expect(new Set(statuses)).toEqual(new Set(['succeeded', 'canceled']));
  const tables = ['gates', 'gate_holds', 'gate_places', 'spent_places', 'queue'];
  const everyRow = tables.map((table) => `SELECT FROM ${first.namespace}.${table}`).join(' UNION ALL ');
  await expect.poll(() => stores[0].sweep(50).then(async () => (await caller.query(everyRow)).rowCount)).toBe(0);
  expect((await stores[0].oversight.counts()).tasks).toEqual([]);
  await Promise.all([caller.end(), slowCaller.end()]);
  expect(await deadlocksOnceClosed(stores, 'postgres_gates')).toBe(0);
}, 120_000);
