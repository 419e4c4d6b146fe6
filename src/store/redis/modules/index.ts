import Accept from './accept.lua';
import Append from './append.lua';
import Call from './call.lua';
import Claim from './claim.lua';
import ClosedGroups from './closed-groups.lua';
import Commit from './commit.lua';
import Endings from './endings.lua';
import FlowLayout from './flow-layout.lua';
import FollowUps from './follow-ups.lua';
import GateLayout from './gate-layout.lua';
import GateLists from './gate-lists.lua';
import Gates from './gates.lua';
import Groups from './groups.lua';
import Hash from './hash.lua';
import Indexes from './indexes.lua';
import Journal from './journal.lua';
import Lanes from './lanes.lua';
import Layout from './layout.lua';
import Leases from './leases.lua';
import Memberships from './memberships.lua';
import Operation from './operation.lua';
import Outcomes from './outcomes.lua';
import PendingFollowUps from './pending-follow-ups.lua';
import Pins from './pins.lua';
import PlainAttempts from './plain-attempts.lua';
import Queue from './queue.lua';
import Record from './record.lua';
import Senders from './senders.lua';
import SideJournals from './side-journals.lua';
import SideLayout from './side-layout.lua';
import Sorted from './sorted.lua';
import StatusRecords from './status-records.lua';
import Streams from './streams.lua';
import Suspensions from './suspensions.lua';
import Tasks from './tasks.lua';
import Text from './text.lua';
import TimeSpan from './time-span.lua';
import Views from './views.lua';

/** The Lua that scripts share, by the name that they use for it. See `../script.ts`. */
export const MODULES: { [name: string]: string } = {
  Accept,
  Append,
  Call,
  Claim,
  ClosedGroups,
  Commit,
  Endings,
  FlowLayout,
  FollowUps,
  GateLayout,
  GateLists,
  Gates,
  Groups,
  Hash,
  Indexes,
  Journal,
  Lanes,
  Layout,
  Leases,
  Memberships,
  Operation,
  Outcomes,
  PendingFollowUps,
  Pins,
  PlainAttempts,
  Queue,
  Record,
  Senders,
  SideJournals,
  SideLayout,
  Sorted,
  StatusRecords,
  Streams,
  Suspensions,
  Tasks,
  Text,
  TimeSpan,
  Views,
};

/** Many writes need none of these, so a script runs the top level of each only when it first reads from it. */
export const LAZY: ReadonlySet<string> = new Set([
  'Accept',
  'Append',
  'Claim',
  'ClosedGroups',
  'Endings',
  'FlowLayout',
  'GateLayout',
  'GateLists',
  'Gates',
  'Groups',
  'Indexes',
  'Journal',
  'Leases',
  'Memberships',
  'Outcomes',
  'Pins',
  'Senders',
  'SideJournals',
  'SideLayout',
  'StatusRecords',
  'Streams',
  'Suspensions',
  'Views',
]);
