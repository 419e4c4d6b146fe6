/** Makes a step's parts into the seam's requests, by looking at what the model holds. */
import { isId } from '../../src/lifecycle/ids.js';
import { span, TERMS } from '../../src/store/conformance/builders.js';
import {
  type Action,
  type Append,
  type Children,
  type FollowUp,
  type Gate,
  type GateName,
  type Group,
  type JournalQuery,
  type Lease,
  type ListQuery,
  MAX_FOLLOW_UPS,
  type OfferedTask,
  type Resize,
  type Settlement,
  type Submission,
} from '../../src/store/store.js';
import { journalOf, lastPosition } from './journals.js';
import type { Model } from './state.js';
import { GATES } from './steps.js';

const nth = <T>(items: T[], place: number): T | undefined => items[place % items.length];
/** One for each tenant. Which of two senders a sweep lets in first would be one more choice to follow. */
const SENDER = '"till"';

/** Follow-ups that leave an operation room for only two more. */
const FILLER = span(3, MAX_FOLLOW_UPS).map(
  (to): FollowUp => ({ tenant: 'ops', task: 'filler', to: `${to}`, terms: TERMS, withResult: false }),
);

export class Requests {
  /** Every id that was ever accepted or submitted, and every lease that was ever given out. */
  readonly ids = new Set(['unknown']);
  readonly leases: Lease[] = [];
  /** Every group that was ever named, with the attempt that named it, and how many children it was given. */
  readonly #groups: (Omit<Group, 'indexes'> & { fence: string; size: number })[] = [];
  /** Every gate that was ever submitted. */
  readonly #gates = new Map<string, GateName>();
  #folders = 0;

  constructor(private readonly model: Model) {}

  submission({
    identity,
    key,
    sender,
    otherFingerprint,
    stream,
    followUps,
    filled,
    gates,
    hasFolder,
    ...given
  }): Submission {
    const known = identity?.known && this.model.find(this.target(identity.known));
    const plain = known ? { ...given, tenant: known.tenant, task: known.task } : given;
    const id = known?.id ?? (identity ? `${plain.tenant}-${plain.task}-${identity.name}` : `op${this.ids.size}`);
    this.ids.add(id);
    const { through } = this.model.sender(plain.tenant, SENDER);
    // Whether a child that a sweep has passed over then shows a `keptUntil` that is past, or none, is the store's choice.
    const found = this.model.find(id);
    const isPassedOver = found?.status === 'succeeded' && found.outcome.keptUntil === undefined;
    return {
      ...plain,
      id,
      gates: gates?.names.map((name) => this.#gate({ task: plain.task, tenant: plain.tenant, name }, gates.size)),
      folder: hasFolder && `upload-${this.#folders++}`,
      ifExists: identity?.ifExists,
      awaitsFetch: isPassedOver ? undefined : identity?.awaitsFetch,
      key: key && `"k${key}"`,
      sender: sender && {
        name: SENDER,
        number: Math.max(1, through + sender.ahead),
        gapTimeoutMs: sender.gapTimeoutMs,
      },
      fingerprint: (key || sender) && (otherFingerprint ? 'other' : 'same'),
      order: stream && {
        stream: stream.name,
        serial: stream.name === '"mixed"' ? stream.serial === true : stream.name === '"serial"',
        block: stream.block === true,
      },
      followUps: followUps && [
        ...(filled && identity ? FILLER : []),
        ...followUps.map((each) => followUp(each, stream && `${plain.tenant} ${stream.name}`)),
      ],
    };
  }

  #gate(named: GateName, size: number): Gate {
    const { widths, ...kind } = GATES[named.name];
    this.#gates.set(JSON.stringify(named), named);
    return { name: named.name, width: nth(widths, size), ...kind };
  }

  /** Those at these places, or all. */
  gates(places?: number[]): GateName[] {
    const all = [...this.#gates.values()];
    return places?.flatMap((place) => nth(all, place) ?? []) ?? all;
  }

  /** Mostly of a gate that has a record. */
  resize({ gate, anyGate, wider }): Resize {
    const unknown = { task: 'plain', tenant: 'acme', name: 'all' };
    const { task, tenant, name } = nth(anyGate ? this.gates() : this.model.gates, gate) ?? unknown;
    return { task, tenant, name, width: GATES[name].widths[0] + wider, perMs: GATES[name].perMs };
  }

  /** `since` and `until` pick an operation, and stand for the time of its acceptance. */
  listQuery({ parent, since, until, ...given }): ListQuery {
    const timeOf = (place?: number) => nth(this.model.operations, place)?.createdAt;
    const id = parent === undefined ? undefined : this.target({ status: 'parent', operation: parent });
    return { ...given, parent: id, since: timeOf(since), until: timeOf(until) };
  }

  /** One that is aimed `at` an operation has no fence. */
  append({ at, children, ...rest }): Append {
    if (at) return { id: this.target(at), ...rest };
    const append = this.underLease(rest);
    return { ...append, children: children && this.#children(append, children) };
  }

  #children(parent: Lease, { drafts, lineage, group }): Children {
    const submissions = drafts
      .map((draft) => this.submission(draft))
      .filter(({ id }, at, all) => id !== parent.id && all.findIndex((other) => other.id === id) === at)
      // No child is refused, so none may bring an operation too many follow-ups.
      .map((each) =>
        this.model.find(each.id)?.followUps.length >= FILLER.length ? { ...each, followUps: undefined } : each,
      );
    if (submissions.length === 0) return undefined;
    return { submissions, lineage, group: group && this.#group(parent, group, submissions.length) };
  }

  /** `earlier` picks among the groups of the parent's journal, and those that this attempt has named. */
  #group({ id, fence }: Lease, { earlier, ...settings }, count: number): Group {
    const inJournal = this.model.groups.filter(({ parent }) => parent?.id === id).map(({ name }) => name);
    const isUnused = (name: string) => !this.model.groups.some((group) => group.name === name);
    const usable = this.#groups.filter(
      (each) => inJournal.includes(each.name) || (each.fence === fence && isUnused(each.name)),
    );
    const group = nth(usable, earlier) ?? { ...settings, name: `group-${this.#groups.length}`, fence, size: 0 };
    if (group.size === 0) this.#groups.push(group);
    group.size += count;
    const { name, width, failsFast, size } = group;
    return { name, width, failsFast, indexes: span(size - count, size - 1) };
  }

  /** A suspension's `unseen` counts back from the journal's last entry. */
  settlement({ verdict: { unseen, wakeInMs, ...verdict }, ...rest }): Settlement {
    const settlement = this.underLease(rest);
    if (unseen !== undefined) verdict.seen = Math.max(0, lastPosition(this.model.find(settlement.id)) - unseen);
    if (wakeInMs !== undefined) verdict.wakeAt = this.model.now + wakeInMs;
    if (verdict.kind === 'release') {
      const { waitedMs = 0, expiresAt } =
        this.model.leases.find(({ fence }) => fence === settlement.fence)?.claimed ?? {};
      Object.assign(verdict, { waitedMs, expiresAt });
    }
    return { ...settlement, verdict };
  }

  journalQuery({ operation, journal, names, ...page }): JournalQuery {
    const id =
      nth(
        this.model.operations.filter((each) => journalOf(each, journal).length > 0),
        operation,
      )?.id ?? 'unknown';
    return names ? { id, journal, names } : { id, journal, ...page };
  }

  /** `behind` counts back from the latest notice. */
  offered({ behind, ...task }): OfferedTask {
    const latest = this.model.notices.get(task.name)?.offered ?? 0;
    return { ...task, taken: behind === undefined ? undefined : Math.max(0, latest - behind) };
  }

  /** For an append, a renewal or a settlement. */
  underLease({ lease, stale, crossed, ofChild, ...rest }) {
    const live = this.model.leases
      .filter(({ operation }) => !ofChild || this.model.pendingOf(operation).length > 0)
      .map(({ operation, fence }) => ({ id: operation.id, fence }));
    if (ofChild && live.length === 0) return { id: 'unknown', fence: '0-0', ...rest };
    const picked = nth(stale || live.length === 0 ? this.leases : live, lease) ?? { id: 'unknown', fence: '0-0' };
    return { ...picked, ...(crossed && live.length > 0 && { id: nth(live, lease + 1).id }), ...rest };
  }

  /** One action takes either follow-ups or their causes, since a store may accept follow-ups at any point in the verb. */
  target({ status, operation }, isFollowUp = false): string {
    const ids = [...this.ids].filter((id) => isId(id) === isFollowUp);
    const fitting = ids.filter((id) => status && this.#isIn(status, id));
    return nth(fitting.length > 0 ? fitting : ids, operation) ?? 'unknown';
  }

  /** Beside the statuses, a step can aim at what is `suspended`, a `parent` or a pending `child`. */
  #isIn(state: string, id: string) {
    const operation = this.model.find(id);
    if (!operation) return false;
    if (state === 'suspended') return operation.suspension !== undefined;
    if (state === 'parent') return this.model.groupsOf(operation).length > 0;
    return state === 'child' ? this.model.pendingOf(operation).length > 0 : operation.status === state;
  }

  /** New terms are given for one task, so the other keeps its own. */
  action({ endedMsAgo, ...given }): Action {
    if (endedMsAgo !== undefined) given.endedBy = this.model.now - endedMsAgo;
    return given.terms ? { ...given, terms: new Map([['plain', given.terms]]) } : given;
  }
}

/** As in the product, a line is named after its stream, belongs to one tenant, and has no deadlines. */
function followUp({ to, inLine, terms, ...given }, stream?: string): FollowUp {
  if (!inLine || !stream) return { ...given, terms, to: `${to}` };
  const line = `line of ${stream}`;
  return {
    ...given,
    line,
    tenant: 'ops',
    to: JSON.stringify([to, line]),
    terms: { ...terms, startWithinMs: undefined },
  };
}
