/**
 * The reference model's state, and the stages that an operation passes on its way to the queue. The model keeps no index
 * and no count: it looks through everything, each time.
 */
import type { Numbering } from '../../src/lifecycle/sender.js';
import type {
  AttemptRecord,
  Failure,
  FailureFollowUp,
  FollowUp,
  Group,
  OperationRecord,
  Order,
  SideJournal,
  Entry as StoredEntry,
  StreamEntry,
  Submission,
  Suspension,
  Terms,
} from '../../src/store/store.js';
import { comeToGates, type GateRecord, type Passing } from './pass-gates.js';

export interface Operation extends Passing {
  status: 'queued' | 'running' | StreamEntry['status'];
  input: string;
  terms: Terms;
  priority: number;
  order?: Order;
  createdAt: number;
  /** Behind a sender's gap. This lasts until the gap closes, even if the operation ends first. */
  held?: boolean;
  turn?: Turn;
  entry?: Entry;
  dueAt: number;
  expiresAt?: number;
  attempt: number;
  startedAt?: number;
  /** Without those that suspended and gave no error. */
  attempts: AttemptRecord[];
  uncharged?: number;
  suspension?: Suspension;
  journal?: JournalEntry[];
  sideJournals?: Partial<Record<SideJournal, JournalEntry[]>>;
  folders?: string[];
  tags?: string[];
  parent?: string;
  lineage?: string;
  /** An outside caller wants it, so a closed group spares it. */
  wanted?: boolean;
  failures: number;
  alone: boolean;
  unfetched: number;
  followUps: FollowUp[];
  isFollowUp?: boolean;
  outcome?: Outcome;
}

interface Outcome
  extends Pick<OperationRecord, 'keptUntil' | 'result' | 'files' | 'fence' | 'progress' | 'entriesAtCancel'> {
  at: number;
  failure?: Failure;
}

/** Of those that became claimable at one `moment`, only those of one `group` have an order. The rest is the store's choice. */
export interface Turn {
  moment: number;
  group?: string;
  place?: number;
}

/** A position in a stream. It is open until it has something to show. */
export interface Entry {
  operation: Operation;
  stream: string;
  position: number;
  shows?: Pick<StreamEntry, 'status' | 'result' | 'error'>;
}

export interface JournalEntry extends StoredEntry {
  name?: string;
  isNews?: boolean;
  /** Set for an outcome. */
  group?: ChildGroup;
  /** Set for an entry that an ending wrote, until the model has followed the store's order within that batch. */
  batch?: number;
}

export interface ChildGroup extends Omit<Group, 'indexes'> {
  /** Unset once its journal has gone. */
  parent?: Operation;
  /** The moment in which it closed. */
  closedAt?: number;
  /** The last moment in which a child freed some of its width. */
  freedAt?: number;
  /** The children whose outcomes have files. */
  withFiles: Operation[];
}

/** An outcome that a group awaits. */
export interface Pending {
  group: ChildGroup;
  child: Operation;
  index: number;
  /** By the group's width. */
  held?: boolean;
  delayMs?: number;
}

export interface HeldLease {
  operation: Operation;
  fence: string;
  attempt: number;
  until: number;
  provisional?: true;
  canceled?: boolean;
  /** Set at a cancel: the stream whose key it keeps, though its operation may go on to another. */
  stream?: string;
  progress?: string;
}

/** What a key or a sender's number stands for. */
export interface Binding {
  operation: Operation;
  fingerprint?: string;
  forgetAt?: number;
  heldUntil?: number;
}

export interface Sender extends Numbering {
  numbers: Map<number, Binding>;
}

/** A follow-up that the store must have accepted in the current verb. */
export interface DueFollowUp {
  submission: Omit<Submission, 'id' | 'input'>;
  input: { to: unknown; cause: unknown };
  inLine?: Pick<Submission, 'sender' | 'order'>;
  /** The line need not wait for any gap below this position. */
  awaited?: number;
}

export class Model {
  /** In the order of acceptance. */
  operations: Operation[] = [];
  /** Those of removed operations too, so that no position is used twice. */
  entries: Entry[] = [];
  leases: HeldLease[] = [];
  keys = new Map<string, Binding>();
  senders = new Map<string, Sender>();
  starts: { task: string; at: number }[] = [];
  paused = new Set<string>();
  notices = new Map<string, { offered: number; taken: number }>();
  onFailure?: FailureFollowUp & { until: number };
  due: DueFollowUp[] = [];
  gates: GateRecord[] = [];
  /** See `pass-gates.ts`. */
  storeOrdersGates = false;
  /** For how long each place was spent that the current write's claim spent. */
  spentForMs: number[] = [];
  groups: ChildGroup[] = [];
  /** In the order of joining. */
  pending: Pending[] = [];
  /** The ids whose journals have changed since they were last compared. */
  changedJournals = new Set<string>();
  /** The store's records of pending children after the current verb. They are read only to follow its choices. */
  stored = new Map<string, OperationRecord>();
  /** Counts the batches of endings: each write, each run of sweeps, and each item of an action. */
  batch = 0;
  /** Counts the steps of the history. */
  step = 0;
  /** Counts the parts of each step that the contract puts in order, such as the submissions of one write. */
  moment = 0;
  #places = 0;

  constructor(public now: number) {}

  find(id: string) {
    return this.operations.find((operation) => operation.id === id);
  }

  exists(operation: Operation) {
    return this.operations.includes(operation);
  }

  leaseOf(operation: Operation) {
    return this.leases.find((lease) => lease.operation === operation);
  }

  leasesOn(task: string) {
    return this.leases.filter((lease) => lease.operation.task === task);
  }

  groupsOf(parent: Operation) {
    return this.groups.filter((group) => group.parent === parent);
  }

  pendingIn(group: ChildGroup) {
    return this.pending.filter((each) => each.group === group);
  }

  pendingOf(child: Operation) {
    return this.pending.filter((each) => each.child === child);
  }

  ready(task: string, tenant?: string) {
    return this.operations.filter(
      (each) => each.stage === 'ready' && each.task === task && (tenant ?? each.tenant) === each.tenant,
    );
  }

  entriesOf(tenant: string, stream: string) {
    return this.entries.filter((entry) => entry.operation.tenant === tenant && entry.stream === stream);
  }

  openEntries(tenant: string, stream: string) {
    return this.entriesOf(tenant, stream).filter((entry) => !entry.shows);
  }

  sender(tenant: string, name: string) {
    const whose = `${tenant} ${name}`;
    if (!this.senders.has(whose)) this.senders.set(whose, { through: 0, missing: [], numbers: new Map() });
    return this.senders.get(whose);
  }

  startClocks(operation: Operation, delayMs = 0) {
    const { startWithinMs } = operation.terms;
    operation.dueAt = this.now + delayMs;
    operation.expiresAt = startWithinMs === undefined ? undefined : operation.dueAt + startWithinMs;
  }

  /** For a queued operation that no sender holds. One that its parent holds stays where it is. */
  admit(operation: Operation, group?: string) {
    if (isHeldByParent(this, operation)) return;
    if (operation.order && !operation.entry) {
      const { stream } = operation.order;
      operation.entry = { operation, stream, position: this.entriesOf(operation.tenant, stream).length + 1 };
      this.entries.push(operation.entry);
    }
    operation.stage = 'lease';
    this.#advance(operation, group);
  }

  /** Moves on whatever a change has unblocked. A delay is left for a sweep to end. */
  moveOn() {
    for (const operation of this.operations) this.#advance(operation);
  }

  #advance(operation: Operation, group?: string) {
    if (operation.stage === 'lease' && !this.leaseOf(operation)) operation.stage = 'stream';
    if (operation.stage === 'stream' && (!operation.order?.serial || this.#hasKey(operation)))
      this.schedule(operation, group);
  }

  #hasKey({ tenant, order, entry }: Operation) {
    const stopping = this.leases.some(
      ({ canceled, operation, stream }) => canceled && operation.tenant === tenant && stream === order.stream,
    );
    return !stopping && this.openEntries(tenant, order.stream)[0] === entry;
  }

  schedule(operation: Operation, group?: string) {
    operation.stage = 'delay';
    if (operation.dueAt > this.now) return;
    // A store may accept follow-ups at any point in the verb, so they have no order within a step.
    operation.turn ??= operation.isFollowUp
      ? { moment: this.step }
      : { moment: this.moment, group, place: this.#places++ };
    comeToGates(this, operation);
  }
}

export function isHeldByParent(model: Model, operation: Operation) {
  return model.pendingOf(operation).some(({ held }) => held);
}

export function isOverdue({ now }: Model, { expiresAt }: Operation) {
  return expiresAt <= now;
}

/** True if the contract puts `a` before `b`, both being in one tenant's queue of one task, or at one gate. */
export function goesBefore(a: Operation, b: Operation) {
  if (a.priority !== b.priority) return a.priority > b.priority;
  if (a.turn.moment !== b.turn.moment) return a.turn.moment < b.turn.moment;
  return a.turn.group !== undefined && a.turn.group === b.turn.group && a.turn.place < b.turn.place;
}
