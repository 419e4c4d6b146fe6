/**
 * The store's verbs run inside the server, so that each is one round trip. During a rolling upgrade the old code calls
 * the new routines, so one that is marked `ENTRY` keeps its arguments and its answer's fields.
 */
import { ACCEPT } from './accept.js';
import { ACT } from './act.js';
import { BASICS } from './basics.js';
import { BOOKMARKS } from './bookmarks.js';
import { CENSUS } from './census.js';
import { CLAIM } from './claim.js';
import { ENDINGS } from './endings.js';
import { FETCHES } from './fetches.js';
import { FOLLOW_UPS } from './follow-ups.js';
import { FRESH } from './fresh.js';
import { LEASES } from './leases.js';
import { LIST } from './list.js';
import { LOCKS } from './locks.js';
import { NOTES } from './notes.js';
import { OFFER } from './offer.js';
import { QUEUE } from './queue.js';
import { READS } from './reads.js';
import { SENDERS } from './senders.js';
import { STAGING } from './staging.js';
import { SWEEP } from './sweep.js';
import { TALLIES } from './tallies.js';
import { TROUBLE } from './trouble.js';
import { WRITE } from './write.js';

export const ROUTINES: string = [
  ...[BASICS, LOCKS, BOOKMARKS, TALLIES, QUEUE, SENDERS, ENDINGS, READS, LIST],
  ...[FRESH, FETCHES, ACCEPT, FOLLOW_UPS, LEASES, CLAIM, WRITE, OFFER, ACT, SWEEP, STAGING],
  ...[CENSUS, TROUBLE, NOTES],
].join('');
