import type { Files } from '../files/files.js';
import { announcedCommits, StoreEvents } from '../store/events.js';
import type { GroupCommit } from '../store/group-commit.js';
import { showDurability } from '../store/show-durability.js';
import type { Store } from '../store/store.js';
import { createLog, type Log, type LogLevel } from '../telemetry/log.js';
import { Metrics } from '../telemetry/metrics.js';
import type { Catalog } from './catalog.js';
import { FileRetention } from './file-retention.js';
import { JournalReads } from './journal-reads.js';
import { LimitFollower } from './limits.js';
import { OldWorkers } from './old-workers.js';
import { StoreClock } from './store-clock.js';

/** About what an append takes, so that a flood of output leaves a store free for about half of the time. */
const OUTPUT_PAUSE_MS = 0.08;

/** One process's store, files and tasks, which its operations, workers and background work share. */
export interface Backend {
  catalog: Catalog;
  store: Store;
  clock: Pick<StoreClock, 'now' | 'set'>;
  commits: GroupCommit;
  /** For a map's children. Apart from `commits`, they are written while handlers run, and are part of nobody's write. */
  bulkCommits: GroupCommit;
  /** For output, so that a flood of it is part of no submit's, renewal's or claim's write. */
  outputCommits: GroupCommit;
  journalReads: JournalReads;
  events: StoreEvents;
  /** Unset where no place for files has been named. */
  files: Files | undefined;
  fileRetention: FileRetention;
  limitFollower: LimitFollower;
  oldWorkers: OldWorkers;
  log: Log;
  metrics: Metrics;
}

export function createBackend(catalog: Catalog, store: Store, files: Files | undefined, logLevel: LogLevel): Backend {
  const log = createLog(logLevel);
  const metrics = new Metrics([...catalog.terms.keys()]);
  showDurability(store.durability, log, metrics);
  const events = new StoreEvents();
  store.watch((hint) => events.emit(hint));
  const commits = announcedCommits({ store, events, log, metrics });
  const bulkCommits = announcedCommits({ store, events, log, metrics });
  const outputCommits = announcedCommits({ store, events, log, metrics, pauseMsPerAppend: OUTPUT_PAUSE_MS });
  const limitFollower = new LimitFollower({ catalog, store, events, log });
  const fileRetention = new FileRetention(store, files, log);
  return {
    catalog,
    store,
    clock: new StoreClock(),
    commits,
    bulkCommits,
    outputCommits,
    journalReads: new JournalReads(store),
    events,
    log,
    metrics,
    files,
    fileRetention,
    limitFollower,
    oldWorkers: new OldWorkers(store),
  };
}
