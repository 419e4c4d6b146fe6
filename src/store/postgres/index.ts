/**
 * The Postgres store. A namespace is a schema, which holds the tables and the routines that work on them.
 *
 * A plain operation writes six rows: itself and its place in the queue, a lease in exchange for the place, and its result
 * in exchange for the lease. Steps, gates, tags and output add rows only for the operations that use them. A waiting or
 * held operation is in no index that a claim reads. Each write carries a deadline on the server's clock, so one that
 * timed out is not applied when a frozen server recovers.
 */

import pg from 'pg';
import { storeOn } from '../engine.js';
import type {
  AttemptRecord,
  JournalPage,
  JournalRange,
  OperationRecord,
  Page,
  Store,
  StoreOptions,
  StreamPage,
} from '../store.js';
import { addressOf } from './address.js';
import { stage } from './callers-transaction.js';
import { CommitWatch } from './commit-watch.js';
import { Commits } from './commits.js';
import { Connections, callRoutine } from './connections.js';
import { watchDurability } from './durability-check.js';
import { cannotConnect } from './failures.js';
import { Announcer, Listener } from './hints.js';
import { rangeColumns, toPages } from './journal-pages.js';
import { oversight } from './oversight.js';
import { submissionRows, toRecord, wholeMs, withoutNulls } from './rows.js';
import { prepareSchema } from './schema.js';
import { Writer } from './writer.js';

/** Two pools, so that a flood of reads cannot keep a renewal waiting. */
const WRITERS = 4;
const READERS = 4;

export async function openPostgresStore(url: string, { namespace, clock }: StoreOptions): Promise<Store> {
  const address = addressOf(url);
  const id = await prepareSchema(address, namespace);
  const schema = pg.escapeIdentifier(namespace);
  const testTime = (): number | null => clock?.() ?? null;
  const writers = new Connections(address, { max: WRITERS });
  const readers = new Connections(address, { max: READERS });
  const checker = await watchDurability(writers, address, schema);
  const commits = new Commits(writers, schema, checker.standbys);
  await commits.setClock().catch((error: unknown) => {
    checker.stop();
    throw cannotConnect(address, error);
  });

  const announcer = new Announcer(readers, namespace);
  const listener = new Listener(address, namespace, announcer.name);
  const writer = new Writer(id, commits, announcer, testTime);
  const callersCommits = new CommitWatch(readers, () => {
    announcer.announce(['work']);
    listener.tell(['work']);
  });
  // After a switchover, a process that only reads would otherwise go on reading the old primary.
  const onPrimary = address.current.mustBeWritable ? ` FROM ${schema}.require_writable()` : '';
  /** For operators, who need to see the store even while a standby is away. */
  const readUnconfirmed = <Row>(routine: string, ...values: unknown[]): Promise<Row[]> =>
    readers.use((client) => callRoutine<Row>(client, schema, routine, values, onPrimary));
  /** A caller is shown nothing that a failover could take back. */
  const readRows = <Row>(routine: string, ...values: unknown[]): Promise<Row[]> =>
    checker.standbys.use(readers, (client) => callRoutine<Row>(client, schema, routine, values, onPrimary));
  const read = async <Row>(routine: string, ...values: unknown[]): Promise<Row> =>
    (await readRows<Row>(routine, ...values))[0] as Row;
  const readJournals = async (ranges: JournalRange[]): Promise<JournalPage[]> =>
    toPages(ranges.length, await readRows('read_journals', testTime(), ...rangeColumns(ranges)));

  return storeOn({
    get id() {
      return writer.storeId;
    },
    durability: checker.durability,
    oversight: oversight({ readRows: readUnconfirmed, commits, announcer, testTime }),
    write: (write, patienceMs) => writer.write(write, patienceMs),
    act: (action, ids) => writer.act(action, ids),
    sweep: (limit, ahead) => writer.sweep(limit, ahead),
    resizeGates: (resizes) => writer.resizeGates(resizes),
    offer: (offer) => writer.offer(offer),
    async acceptWithin(transaction, submission) {
      const staging = { storeId: writer.storeId, clock: testTime(), row: submissionRows([submission])[0] as object };
      const { acceptance, transactionId } = await stage(transaction, schema, staging);
      if (acceptance.kind !== 'refused') callersCommits.add(transactionId);
      return acceptance;
    },
    async get(ids, { input = false, result = false } = {}) {
      const rows = await readRows<OperationRecord | null>('read_operations', testTime(), ids, input, result);
      return rows.map((row) => (row ? toRecord(row) : undefined));
    },
    ended: (ids) => read('read_ended', ids),
    attempts: async (of) => (await read<AttemptRecord[]>('read_attempts', of)).map(withoutNulls),
    async list({ tenant, task, status, code, limit, cursor, oldestFirst = false, ...rest }) {
      const filters = [
        rest.tag,
        rest.parent,
        wholeMs(rest.since),
        wholeMs(rest.until),
        rest.suspended,
        rest.idEndsWith,
      ];
      const page = await read<Page>(
        'list_operations',
        tenant,
        task,
        status,
        code,
        limit,
        cursor,
        oldestFirst,
        ...filters,
      );
      return withoutNulls({ ...page, operations: page.operations.map(toRecord) });
    },
    async readStream({ tenant, stream, after, limit, maxBytes }) {
      const page = await read<StreamPage>('read_stream', tenant, stream, after, limit, maxBytes);
      return { ...page, entries: page.entries.map(withoutNulls) };
    },
    readableThrough: (streams) => read('read_readable_through', JSON.stringify(streams)),
    async readJournal(query) {
      if (query.names) return read('read_named_entries', testTime(), query.id, query.journal, query.names);
      return (await readJournals([query]))[0] as JournalPage;
    },
    readJournals,
    holders: ({ task, tenant, name }) => read('read_holders', task, tenant, name),
    watch: (watcher) => listener.watch(watcher),
    async close() {
      checker.stop();
      listener.close();
      await Promise.all([writers.close(), readers.close()]);
    },
  });
}
