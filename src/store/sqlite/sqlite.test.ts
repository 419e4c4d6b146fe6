import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { SetupError } from '../../protocol/errors.js';
import { claimOf, entries, gate, gated, ids, submission, succeed } from '../conformance/builders.js';
import { describeStore } from '../conformance/index.js';
import { CLAIM_BYTES } from '../store.js';
import { openMemoryStore, openSqliteStore } from './index.js';
import { openSqliteTransactor } from './transactor.js';

const folder = mkdtempSync(join(tmpdir(), 'raincheck-sqlite-'));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const fileFor = (name: string) => join(folder, `${name}.db`);

describeStore('the SQLite store', {
  open: (options) => openSqliteStore(fileFor(options.namespace), options),
  shared: true,
  transactor: (options) => openSqliteTransactor(fileFor(options.namespace), options),
});

describeStore('the memory store', { open: openMemoryStore, shared: false });

const options = { namespace: 'raincheck' };
const accept = (id: string) => ({ accept: [submission(id)] });

function closedAfterTest<Resource extends { close(): unknown }>(resource: Resource): Resource {
  onTestFinished(async () => void (await resource.close()));
  return resource;
}

async function open(path: string, namespace = options.namespace) {
  return closedAfterTest(await openSqliteStore(path, { namespace }));
}

describe('opening a SQLite file', () => {
  it('refuses a schema newer than the code, and leaves it so', async () => {
    const path = fileFor('newer');
    await (await openSqliteStore(path, options)).close();
    const database = closedAfterTest(new Database(path));
    database.exec('INSERT INTO raincheck_migrations VALUES (999)');
    const refusal = await openSqliteStore(path, options).catch((error) => error);
    expect(refusal).toBeInstanceOf(SetupError);
    expect(refusal.message).toMatch(/999.*newer.*Upgrade/);
    expect(database.prepare('SELECT max(version) FROM raincheck_migrations').pluck().get()).toBe(999);
  });

  it("leaves user_version to the file's owner", async () => {
    const database = closedAfterTest(new Database(fileFor('owned')));
    database.pragma('user_version = 999');
    await open(fileFor('owned'));
    expect(database.pragma('user_version', { simple: true })).toBe(999);
  });

  it('refuses a file that is no database, and leaves it untouched', async () => {
    const path = fileFor('notes');
    const notes = 'These are notes, and not a database.\n'.repeat(200);
    writeFileSync(path, notes);
    const refusal = await openSqliteStore(path, options).catch((error) => error);
    expect(refusal).toBeInstanceOf(SetupError);
    expect(refusal.message).toContain(path);
    expect(readFileSync(path, 'utf8')).toBe(notes);
  });

  it('lets several handles make a new file, and its folder, at once', async () => {
    const path = join(folder, 'new', 'folder', 'raincheck.db');
    const stores = await Promise.all(ids('a', 6).map(() => open(path)));
    expect(new Set(stores.map(({ id }) => id)).size).toBe(1);
    await Promise.all(stores.map((store, at) => store.write(accept(`a${at + 1}`))));
    expect(await stores[0].get(ids('a', 6))).toMatchObject(ids('a', 6).map((id) => ({ id })));
  });

  it('keeps two namespaces apart in one file', async () => {
    const [first, second] = [await open(fileFor('two'), 'first'), await open(fileFor('two'), 'second')];
    await first.write(accept('a'));
    expect(await second.get(['a'])).toEqual([undefined]);
    expect(second.id).not.toBe(first.id);
  });
});

describe('a SQLite file that another connection has locked', () => {
  async function locked(name: string) {
    const store = await open(fileFor(name));
    await store.write(accept('before'));
    const holder = closedAfterTest(new Database(fileFor(name)));
    holder.exec('BEGIN IMMEDIATE');
    return { store, unlock: () => holder.exec('COMMIT') };
  }

  it('rejects a write that outwaits its patience, and never applies it', async () => {
    const { store, unlock } = await locked('impatient');
    await expect(store.write(accept('first'), 50)).rejects.toMatchObject({ code: 'unavailable' });
    const patient = store.write(accept('patient'), 60_000);
    await expect(store.write(accept('behind'), 50)).rejects.toMatchObject({ code: 'unavailable' });
    unlock();
    await patient;
    const { claimed } = await store.write({ ...accept('after'), claim: claimOf() });
    expect(claimed.map(({ id }) => id)).toEqual(['before', 'patient', 'after']);
  });

  it('goes on reading, and turning the event loop, while a write waits', async () => {
    const { store, unlock } = await locked('waiting');
    const waiting = store.write(accept('a'), 60_000);
    for (let turn = 0; turn < 100; turn++) {
      await nextTurn();
      expect(await store.get(['before', 'a'])).toMatchObject([{ id: 'before' }, undefined]);
    }
    unlock();
    expect((await waiting).accepted).toMatchObject([{ kind: 'created' }]);
  });
});

describe("a SQLite store's tables", () => {
  it('keep no row of a gate, a tag or a side journal once its operations have gone', async () => {
    const time = { now: 0 };
    const store = closedAfterTest(await openSqliteStore(fileFor('tidy'), { ...options, clock: () => time.now }));
    const gates = [gate('one'), { name: 'rate', width: 1, perMs: 100 }];
    const accept = ids('a', 3).map((id) => gated(id, gates, { tags: ['x'], terms: { keepForMs: 0 } }));
    const [{ id, fence }] = (await store.write({ accept, claim: claimOf() })).claimed;
    const named = ids('n', 200).map((name) => ({ name, text: '1' }));
    await store.write({
      append: [
        { id, fence, journal: 'output', entries: entries('1') },
        { id, fence, journal: 'logs', entries: named },
      ],
      settle: [{ id, fence, verdict: succeed() }],
    });
    await store.act({ kind: 'cancel' }, ['a2', 'a3']);
    time.now = 100;
    expect([(await store.sweep(10)).nextInMs, (await store.sweep(10)).nextInMs]).toEqual([0, undefined]);

    const database = closedAfterTest(new Database(fileFor('tidy')));
    const tables = [
      'gates',
      'held',
      'places',
      'spent',
      'tagged',
      'side_journals',
      'side_segments',
      'side_entries',
      'side_names',
    ];
    expect(tables.filter((table) => database.prepare(`SELECT 1 FROM raincheck_${table}`).get())).toEqual([]);
  });

  it('list a span of time exactly, though the clock has gone back', async () => {
    const time = { now: 0 };
    const store = closedAfterTest(await openMemoryStore({ ...options, clock: () => time.now }));
    const times = [10, 20, 90, 30, 40, 50, 15, 60, 70, 80];
    for (time.now of times) await store.write(accept(`a${time.now}`));
    for (const since of times) {
      const { operations } = await store.list({ since, until: since + 11, limit: 10, oldestFirst: true });
      expect(operations.map(({ createdAt }) => createdAt)).toEqual(
        times.filter((at) => since <= at && at < since + 11),
      );
    }
  });
});

describe('a closed store', () => {
  it.each([
    ['SQLite', () => openSqliteStore(fileFor('closed'), options)],
    ['memory', () => openMemoryStore(options)],
  ])('is unavailable: %s', async (_, openStore) => {
    const store = await openStore();
    await store.close();
    await expect(store.write(accept('a'))).rejects.toMatchObject({ code: 'unavailable' });
    await expect(store.get(['a'])).rejects.toMatchObject({ code: 'unavailable' });
  });
});

describe("a handler's own writes in a SQLite transaction", () => {
  async function running(name: string) {
    const store = await open(fileFor(name));
    const ledger = closedAfterTest(new Database(fileFor(name)));
    ledger.exec('CREATE TABLE debits (cents INTEGER)');
    const transactor = closedAfterTest(await openSqliteTransactor(fileFor(name), options));
    const [lease] = (await store.write({ ...accept('a'), claim: claimOf() })).claimed;
    const debit = (answer = succeed) =>
      transactor.transact(lease, async (database) => {
        database.exec('INSERT INTO debits VALUES (100)');
        return answer();
      });
    return { store, debit, debits: () => ledger.prepare('SELECT cents FROM debits').pluck().all() };
  }

  it('commit with the result, once', async () => {
    const { debit, debits } = await running('committed');
    expect([await debit(), await debit()]).toEqual([true, false]);
    expect(debits()).toEqual([100]);
  });

  it('roll back when the work throws', async () => {
    const { debit, debits } = await running('thrown');
    const refuse = () => {
      throw new Error('No funds.');
    };
    await expect(debit(refuse)).rejects.toThrow('No funds.');
    expect(debits()).toEqual([]);
  });

  it('are not made for a canceled operation', async () => {
    const { store, debit, debits } = await running('canceled');
    await store.act({ kind: 'cancel' }, ['a']);
    expect(await debit()).toBe(false);
    expect(debits()).toEqual([]);
  });
});

describe('the limits of the SQLite driver', () => {
  it('splits a claim of long inputs by tenant, and counts only what it started against a rate limit', async () => {
    const store = await open(fileFor('long'));
    const input = JSON.stringify('x'.repeat(CLAIM_BYTES / 2));
    await store.write({ accept: ids('a', 5).map((id, at) => submission({ id, input, tenant: `t${at % 2}` })) });
    const claim = claimOf({ tasks: [{ name: 'report', rateLimit: { max: 5, perMs: 3_600_000 } }] });
    const next = async () => {
      const { claimed, claimAgainInMs } = await store.write({ claim });
      return [claimed.map(({ id }) => id).sort(), claimAgainInMs];
    };
    expect([await next(), await next(), await next()]).toEqual([
      [['a1', 'a3'], 0],
      [['a2', 'a4'], 0],
      [['a5'], undefined],
    ]);
  });

  it('refuses a transaction from a second copy of the driver, whose locks would not keep ours out', async () => {
    const store = await open(fileFor('two-copies'));
    const require = createRequire(import.meta.url);
    const [ours, copy] = [dirname(require.resolve('better-sqlite3/package.json')), join(folder, 'driver')];
    cpSync(join(ours, 'lib'), join(copy, 'lib'), { recursive: true });
    const nativeBinding = join(copy, 'second.node');
    cpSync(
      Object.keys(require.cache).find((file) => file.startsWith(ours) && file.endsWith('.node')),
      nativeBinding,
    );
    const Second = require(join(copy, 'lib/index.js'));
    // On the store's own file, merely opening it can end this process.
    const transaction = closedAfterTest(new Second(':memory:', { nativeBinding })).exec('BEGIN IMMEDIATE');
    await expect(store.acceptWithin(transaction, submission('a'))).rejects.toThrow(/another copy.*npm dedupe/);
  });
});
