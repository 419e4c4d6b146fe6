/** The thread that writes to a SQLite file. It alone waits for the lock and the disk, so no event loop has to. */
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { messageOf, RaincheckError, SetupError } from '../../protocol/errors.js';
import type { Sweep } from '../store.js';
import { Connection, outageAsUnavailable, unlessBusy } from './connection.js';
import { migrate } from './migrate.js';
import { Shrinker } from './shrinker.js';
import { type FromThread, monotonicMs, type ThreadData, type ToThread } from './thread-link.js';
import { Watcher } from './watcher.js';
import { decodeWrite, encodeWritten } from './write-messages.js';
import { commitWrite, type WriteRequest, type WrittenAsRuns } from './writer.js';

/** SQLite's own busy handler backs off to 100 ms, and so starves beside a writer that is always busy. */
const LOCK_POLL_MS = 0.5;
const OPEN_PATIENCE_MS = 30_000;

const port = parentPort as MessagePort;
const { path, namespace, started } = workerData as ThreadData;
const send = (message: FromThread): void => port.postMessage(message);
const pause = new Int32Array(new SharedArrayBuffer(4));

function waitForLock(attempt: () => boolean, deadline: number): void {
  while (monotonicMs() <= deadline) {
    if (attempt()) return;
    Atomics.wait(pause, 0, 0, LOCK_POLL_MS);
  }
  throw new RaincheckError('unavailable', 'Another connection is holding the SQLite store locked. Try again.');
}

function open(): Connection {
  const db = new Connection(path, namespace);
  try {
    const deadline = monotonicMs() + OPEN_PATIENCE_MS;
    waitForLock(() => unlessBusy(() => db.makeDurable()) && db.tryBegin(), deadline);
    migrate(db);
    db.run('COMMIT');
    return db;
  } catch (error) {
    db.database.close();
    throw error;
  }
}

function serve(db: Connection): void {
  const watcher = new Watcher(db, (hints) => send({ kind: 'hints', hints }));
  const shrinker = new Shrinker(db);
  port.on('message', (message: ToThread) => {
    if (message === 'close') {
      watcher.stop();
      db.database.close();
      port.close();
      return;
    }
    Atomics.add(started, 0, 1n);
    try {
      const request: WriteRequest =
        typeof message.request === 'string' ? { verb: 'write', write: decodeWrite(message.request) } : message.request;
      db.syncCommits(
        request.verb === 'putRecords' ? request.records.some(({ durable }) => durable) : request.verb !== 'offer',
      );
      waitForLock(() => db.tryBegin(), message.deadline);
      const reply = commitWrite(db, request, message.now ?? Date.now());
      watcher.noteOwnCommit();
      if (request.verb === 'sweep' && shrinker.step()) (reply as Sweep).nextInMs = 0;
      send({ kind: 'reply', reply: request.verb === 'write' ? encodeWritten(reply as WrittenAsRuns) : reply });
    } catch (error) {
      sendFailure(outageAsUnavailable(error));
    }
  });
  send({ kind: 'reply' });
}

function sendFailure(error: unknown): void {
  const type = error instanceof SetupError ? 'setup' : error instanceof RaincheckError ? 'unavailable' : 'fault';
  send({ kind: 'failure', type, message: messageOf(error) });
}

try {
  serve(open());
} catch (error) {
  sendFailure(error);
}
