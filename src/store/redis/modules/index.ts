import Accept from './accept.lua';
import Call from './call.lua';
import Claim from './claim.lua';
import Commit from './commit.lua';
import Endings from './endings.lua';
import FollowUps from './follow-ups.lua';
import Hash from './hash.lua';
import Lanes from './lanes.lua';
import Layout from './layout.lua';
import Leases from './leases.lua';
import Operation from './operation.lua';
import PendingFollowUps from './pending-follow-ups.lua';
import Queue from './queue.lua';
import Record from './record.lua';
import Senders from './senders.lua';
import Sorted from './sorted.lua';
import StatusRecords from './status-records.lua';
import Streams from './streams.lua';
import Tasks from './tasks.lua';
import Text from './text.lua';
import Views from './views.lua';

/** The Lua that scripts share, by the name that they use for it. See `../script.ts`. */
export const MODULES: { [name: string]: string } = {
  Accept,
  Call,
  Claim,
  Commit,
  Endings,
  FollowUps,
  Hash,
  Lanes,
  Layout,
  Leases,
  Operation,
  PendingFollowUps,
  Queue,
  Record,
  Senders,
  Sorted,
  StatusRecords,
  Streams,
  Tasks,
  Text,
  Views,
};
