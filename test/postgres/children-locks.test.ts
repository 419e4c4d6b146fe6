/** A deadlock is retried, so the conformance suite cannot see one. This asks the server whether there were any. */
import fc from 'fast-check';
import { expect } from 'vitest';
import {
  awaiting,
  claimOf,
  entries,
  fail,
  ids,
  order,
  sharing,
  span,
  succeed,
  suspend,
} from '../../src/store/conformance/builders.js';
import { postgresSite } from './site.js';

const { test, server, connect, open } = postgresSite({ fsync: 'off' });
const PARENTS = ids('p', 8);
const CHILDREN = 80;
const WIDTH = 6;

/** Retries a verb that times out on a busy machine, as the code above the seam does. */
const retrying = (verb) =>
  verb().catch((error) => (error.code === 'unavailable' ? retrying(verb) : Promise.reject(error)));

test('held children in streams, signals, cancels and sweeps on several handles lose nothing, and never deadlock', async () => {
  const admin = await connect();
  await admin.query('CREATE DATABASE postgres_children');
  const first = await open(undefined, `${server.url}_children`);
  const others = await Promise.all(span(1, 3).map(() => open(first.namespace, `${server.url}_children`)));
  const stores = [first, ...others].map(({ store }) => store);
  const dice = fc.sample(fc.noBias(fc.nat(99)), { seed: 11, numRuns: 997 });
  let rolls = 0;
  const roll = () => dice[rolls++ % dice.length];

  await first.submit(...PARENTS);
  const parents = (await first.store.write({ claim: claimOf() })).claimed;
  const childrenOf = (id: string) => ids(`${id}-`, CHILDREN);
  const inSomeStream = (id: string) => ({ id, order: order({ stream: `s${roll() % 30}` }) });
  // The last two maps fail fast, so sweeps cancel their children while workers end them.
  const append = parents.map((parent, at) =>
    awaiting(parent, childrenOf(parent.id).map(inSomeStream), { width: WIDTH, failsFast: at >= 6 }),
  );
  await first.store.write({ append, settle: parents.map((parent) => ({ ...parent, verdict: suspend() })) });

  const finished = new Set();
  const signals = Object.fromEntries(PARENTS.map((id) => [id, 0]));
  const read = async (store, id: string) =>
    (await retrying(() => store.readJournal({ id, after: 0, limit: 10_000, maxBytes: 2 ** 30 }))).entries;
  const outcomesIn = (journal) => journal.map(({ text }) => JSON.parse(text)).filter(({ group }) => group);

  async function verdictFor(store, id: string) {
    if (!PARENTS.includes(id)) return roll() < 4 ? fail() : succeed();
    const journal = await read(store, id);
    if (outcomesIn(journal).length < CHILDREN) return suspend({ seen: journal.at(-1).position });
    finished.add(id);
    return succeed();
  }

  async function serve(store, at) {
    for (let leases = []; finished.size < PARENTS.length || leases.length > 0; ) {
      const verdicts = await Promise.all(leases.map(({ id }) => verdictFor(store, id)));
      const settle = leases.map((lease, index) => ({ ...lease, verdict: verdicts[index] })).reverse();
      // Half of the parents get no signal, which would make up for a lost wake.
      const append = roll() < 30 ? [{ id: PARENTS[2 * (roll() % 4)], entries: entries('"signal"') }] : [];
      const written = await retrying(() => store.write({ append, settle, claim: claimOf({ limit: 3 + 2 * at }) }));
      if (written.appended?.[0].kind === 'written') signals[append[0].id]++;
      leases = written.claimed;
    }
  }

  async function interfere({ store, submit }) {
    const someChild = () => childrenOf(PARENTS[roll() % PARENTS.length])[roll() % CHILDREN];
    while (finished.size < PARENTS.length) {
      await retrying(() => store.sweep(20));
      await retrying(() => store.act({ kind: 'cancel' }, [someChild(), someChild()]));
      await retrying(() => submit(sharing(someChild())));
    }
  }

  await Promise.all([...stores.map(serve), interfere(first)]);
  for (const id of PARENTS) {
    const journal = await read(first.store, id);
    expect(journal.map(({ position }) => position)).toEqual(span(1, 1 + CHILDREN + signals[id]));
    const outcomes = outcomesIn(journal).sort((a, b) => a.index - b.index);
    expect(outcomes.map((outcome) => outcome.id)).toEqual(childrenOf(id));
  }
  const inside = await connect(`${server.url}_children`);
  const { rows } = await inside.query(`SELECT DISTINCT pending, active FROM ${first.namespace}.child_groups`);
  expect(rows).toEqual([{ pending: 0, active: 0 }]);

  // A connection reports its counts as it closes.
  await Promise.all(stores.map((store) => store.close()));
  const stats = async () =>
    (await admin.query("SELECT numbackends, deadlocks FROM pg_stat_database WHERE datname = 'postgres_children'"))
      .rows[0];
  await expect.poll(async () => (await stats()).numbackends).toBe(1);
  expect((await stats()).deadlocks).toBe('0');
}, 120_000);
