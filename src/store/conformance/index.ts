/**
 * The contract that every store keeps, beyond what the seam's types can say. It uses the seam alone, and a clock that
 * the tests move. Something is due once its time is at or before now, and a timer takes effect at a sweep.
 */
import { describe } from 'vitest';
import { accepting } from './accepting.js';
import { actions } from './actions.js';
import { attempts } from './attempts.js';
import { children } from './children.js';
import { childrensFiles } from './childrens-files.js';
import { claiming } from './claiming.js';
import { closing } from './closing.js';
import { fairness } from './fairness.js';
import { folders } from './folders.js';
import { followingUp } from './following-up.js';
import { gates } from './gates.js';
import { identities } from './identities.js';
import { invariants } from './invariants.js';
import { journal } from './journal.js';
import { keys } from './keys.js';
import { leases } from './leases.js';
import { limits } from './limits.js';
import { listing } from './listing.js';
import { load } from './load.js';
import { offering } from './offering.js';
import { outlook } from './outlook.js';
import { oversight } from './oversight.js';
import { rateGates } from './rate-gates.js';
import { releasing } from './releasing.js';
import { reopening } from './reopening.js';
import { retention } from './retention.js';
import { type Backend, testsOn } from './rig.js';
import { senders } from './senders.js';
import { serialStreams } from './serial-streams.js';
import { sideJournals } from './side-journals.js';
import { streams } from './streams.js';
import { suspension } from './suspension.js';
import { sweeping } from './sweeping.js';
import { text } from './text.js';
import { timing } from './timing.js';
import { transactions } from './transactions.js';
import { trouble } from './trouble.js';
import { twoHandles } from './two-handles.js';
import { waitingRaces } from './waiting-races.js';
import { width } from './width.js';

export type { Backend };

export function describeStore(name: string, backend: Backend): void {
  const it = testsOn(backend);

  describe(name, () => {
    describe('accepting', () => accepting(it));
    describe('identities', () => identities(it));
    describe('idempotency keys', () => keys(it));
    describe('senders', () => senders(it));
    describe('claiming', () => claiming(it));
    describe('fairness', () => fairness(it));
    describe('limits', () => limits(it));
    describe('gates', () => gates(it));
    describe('gates that are rates', () => rateGates(it));
    describe('leases', () => leases(it));
    describe('releasing', () => releasing(it));
    describe('attempts', () => attempts(it));
    describe('actions', () => actions(it));
    describe('delays and deadlines', () => timing(it));
    describe('retention', () => retention(it));
    describe('sweeping', () => sweeping(it));
    describe('streams', () => streams(it));
    describe('serial streams', () => serialStreams(it));
    describe('follow-ups', () => followingUp(it));
    describe('the journal', () => journal(it));
    describe('side journals', () => sideJournals(it));
    describe('folders', () => folders(it));
    describe('suspension', () => suspension(it));
    describe('children', () => children(it));
    describe('closing a group', () => closing(it));
    describe("a group's width", () => width(it));
    describe("children's files", () => childrensFiles(it));
    describe('reopening with a journal', () => reopening(it));
    describe('offering', () => offering(it));
    describe('outlook', () => outlook(it));
    describe('oversight', () => oversight(it, backend.shared));
    describe('trouble', () => trouble(it));
    describe('load', () => load(it));
    describe('listing', () => listing(it));
    describe('text', () => text(it));
    describe('invariants under random histories', () => invariants(it));
    if (backend.shared) describe('two handles', () => twoHandles(it));
    if (backend.shared) describe('two handles, waiting', () => waitingRaces(it));
    if (backend.transactor) describe('transactions', () => transactions(it));
  });
}
