/**
 * The store's verbs run inside the server, so that each is one round trip. During a rolling upgrade, old code calls the
 * new routines, so a routine that TypeScript calls keeps its name, its arguments and the fields of its answer.
 */

import accept from './accept.sql';
import acceptFresh from './accept-fresh.sql';
import act from './act.sql';
import basics from './basics.sql';
import bookmarks from './bookmarks.sql';
import children from './children.sql';
import claim from './claim.sql';
import counts from './counts.sql';
import droppedJournals from './dropped-journals.sql';
import endings from './endings.sql';
import fetches from './fetches.sql';
import followUps from './follow-ups.sql';
import gateArrivals from './gate-arrivals.sql';
import gatePlaces from './gate-places.sql';
import gates from './gates.sql';
import journal from './journal.sql';
import journalReads from './journal-reads.sql';
import leases from './leases.sql';
import list from './list.sql';
import load from './load.sql';
import locks from './locks.sql';
import offer from './offer.sql';
import oldProcesses from './old-processes.sql';
import outcomes from './outcomes.sql';
import output from './output.sql';
import plainWrite from './plain-write.sql';
import queue from './queue.sql';
import reads from './reads.sql';
import senders from './senders.sql';
import staging from './staging.sql';
import statusRecords from './status-records.sql';
import suspensions from './suspensions.sql';
import sweep from './sweep.sql';
import tags from './tags.sql';
import tallies from './tallies.sql';
import timeSpans from './time-spans.sql';
import timers from './timers.sql';
import trouble from './trouble.sql';
import { fillVariables } from './variables.js';
import write from './write.sql';

const FILES = [
  ...[basics, locks, bookmarks, tallies, queue, senders, endings, reads, list, acceptFresh, fetches, accept],
  ...[gates, gateArrivals, gatePlaces, tags, timeSpans],
  ...[journal, output, journalReads, droppedJournals, suspensions, children, outcomes],
  ...[
    followUps,
    leases,
    claim,
    write,
    plainWrite,
    offer,
    act,
    timers,
    sweep,
    staging,
    counts,
    trouble,
    load,
    statusRecords,
    oldProcesses,
  ],
];

export const ROUTINES: string = fillVariables(FILES.join(''));
