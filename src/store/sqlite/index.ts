/** The SQLite store, and `memory:`, which is the same tables in a database that has no file. */

import { dirname } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { makeFolder } from '../../files/make-folder.js';
import { messageOf, RaincheckError, SetupError } from '../../protocol/errors.js';
import { type Engine, storeOn } from '../engine.js';
import { toAcceptances } from '../runs.js';
import type { ActionResult, Hint, Offered, Store, StoreOptions, Sweep } from '../store.js';
import { PATIENCE_MS } from '../store.js';
import { CallerConnections } from './accept-within.js';
import { Connection, outageAsUnavailable, type ReadStep } from './connection.js';
import { readCounts } from './counts.js';
import { list } from './list.js';
import { countChildren, readFullGates, readLanes, readLeases } from './load.js';
import { migrate } from './migrate.js';
import { readHolders } from './read-gates.js';
import { readJournal, readJournals } from './read-journal.js';
import { findStream, readStream } from './read-stream.js';
import { readAttempts, readEnded, readOperation } from './reads.js';
import { readRecords } from './status-records.js';
import { ThreadLink } from './thread-link.js';
import { readDeadLetters, readObstacle, readTrouble } from './trouble.js';
import { commitWrite, type WriteReply, type WriteRequest, type WrittenAsRuns } from './writer.js';

interface Parts extends Pick<Store, 'close'> {
  listeners: ((hint: Hint) => void)[];
  /** Used on the event loop: in WAL mode a reader waits for no writer. */
  reader: Connection;
  commit(request: WriteRequest, patienceMs: number): Promise<WriteReply>;
  clock(): number;
}

export async function openSqliteStore(path: string, { namespace, clock }: StoreOptions): Promise<Store> {
  const listeners: ((hint: Hint) => void)[] = [];
  const hint = (heard: Hint): void => {
    for (const listener of listeners) listener(heard);
  };
  try {
    await makeFolder(dirname(path));
    const link = new ThreadLink(path, namespace, hint);
    await link.opened;
    const reader = new Connection(path, namespace);
    // A reader is blocked only briefly, while SQLite recovers the WAL after another process has died.
    reader.script('PRAGMA busy_timeout = 250');
    const engine = assemble({
      reader,
      clock: clock ?? Date.now,
      commit: (request, patienceMs) => link.ask(request, patienceMs, clock?.()),
      listeners,
      async close() {
        reader.database.close();
        await link.close();
      },
    });
    const callers = new CallerConnections(namespace, engine.id);
    return storeOn({
      ...engine,
      acceptWithin: async (transaction, submission) => callers.accept(transaction, submission, (clock ?? Date.now)()),
    });
  } catch (error) {
    if (error instanceof SetupError) throw error;
    throw new SetupError(
      `Cannot open the SQLite store ${path} (${messageOf(error)}). ` +
        'Check that it is a database, in a folder that can be written, or choose another with --store.',
    );
  }
}

export async function openMemoryStore({ namespace, clock = Date.now }: StoreOptions): Promise<Store> {
  const db = new Connection(':memory:', namespace);
  migrate(db);
  const engine = assemble({
    reader: db,
    clock,
    async commit(request) {
      refuseClosed(db);
      db.tryBegin();
      return commitWrite(db, request, clock());
    },
    listeners: [],
    close: async () => void db.database.close(),
  });
  return storeOn(engine);
}

function refuseClosed(db: Connection): void {
  if (!db.database.open) throw new RaincheckError('unavailable', 'The store has been closed.');
}

function assemble({ reader, commit, clock, listeners, close }: Parts): Engine {
  /** All of a read's statements see one snapshot. */
  async function read<Value>(statements: () => Value): Promise<Value> {
    refuseClosed(reader);
    try {
      reader.run('BEGIN');
      return statements();
    } catch (error) {
      throw outageAsUnavailable(error);
    } finally {
      reader.rollBack();
    }
  }

  const readStep: ReadStep = async (statements) => {
    await nextTurn();
    return read(() => statements(reader));
  };

  return {
    id: reader.only<{ id: string }>('SELECT id FROM ns_store').id,
    pipelines: true,
    oversight: {
      counts: () => readCounts(readStep, clock),
      trouble: () => readTrouble(readStep),
      deadLetters: (task, limit) => readStep((db) => readDeadLetters(db, task, limit)),
      lanes: () => readStep(readLanes),
      fullGates: () => readStep(readFullGates),
      countChildren: (parent) => countChildren(readStep, parent),
      leases: (workers) => read(() => readLeases(reader, workers)),
      obstacle: (id) => read(() => readObstacle(reader, id)),
      skipGap: (sender) => commit({ verb: 'skipGap', sender }, PATIENCE_MS) as Promise<boolean>,
      pause: async (task, paused) => void (await commit({ verb: 'pause', task, paused }, PATIENCE_MS)),
      putRecords: async (records) => void (await commit({ verb: 'putRecords', records }, PATIENCE_MS)),
      readRecords: (kind, since) => readRecords(readStep, kind, since, clock()),
    },
    async write(write, patienceMs) {
      const reply = (await commit({ verb: 'write', write }, patienceMs)) as WrittenAsRuns;
      const { now, tasks, ...written } = reply;
      return { ...written, accepted: toAcceptances(write.accept ?? [], reply) };
    },
    act: (action, ids) => commit({ verb: 'act', action, ids }, PATIENCE_MS) as Promise<ActionResult[]>,
    sweep: (limit, ahead) => commit({ verb: 'sweep', limit, ahead }, PATIENCE_MS) as Promise<Sweep>,
    resizeGates: (resizes) => commit({ verb: 'resizeGates', resizes }, PATIENCE_MS) as Promise<boolean>,
    offer: (offer) => commit({ verb: 'offer', offer }, PATIENCE_MS) as Promise<Offered[]>,
    get: (ids, include) => read(() => ids.map((id) => readOperation(reader, id, clock(), include))),
    ended: (ids) => read(() => readEnded(reader, ids)),
    attempts: (id) => read(() => readAttempts(reader, id)),
    list: (query) => read(() => list(reader, query)),
    readStream: (query) => read(() => readStream(reader, query)),
    readableThrough: (streams) => read(() => streams.map((each) => findStream(reader, each)?.readable ?? 0)),
    readJournal: (query) => read(() => readJournal(reader, query, clock())),
    readJournals: (ranges) => read(() => readJournals(reader, ranges, clock())),
    holders: (gate) => read(() => readHolders(reader, gate)),
    watch: (listener) => void listeners.push(listener),
    close,
  };
}
