/** Makes a step's parts into the seam's requests, by looking at what the model holds. */
import { isId } from '../../src/lifecycle/ids.js';
import { span, TERMS } from '../../src/store/conformance/builders.js';
import {
  type Action,
  type FollowUp,
  type Lease,
  MAX_FOLLOW_UPS,
  type OfferedTask,
  type Submission,
} from '../../src/store/store.js';
import type { Model } from './state.js';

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

  constructor(private readonly model: Model) {}

  submission({ identity, key, sender, otherFingerprint, stream, followUps, filled, ...plain }): Submission {
    const id = identity ? `${plain.tenant}-${plain.task}-${identity.name}` : `op${this.ids.size}`;
    this.ids.add(id);
    const { through } = this.model.sender(plain.tenant, SENDER);
    return {
      ...plain,
      id,
      ifExists: identity?.ifExists,
      awaitsFetch: identity?.awaitsFetch,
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

  /** `behind` counts back from the latest notice. */
  offered({ behind, ...task }): OfferedTask {
    const latest = this.model.notices.get(task.name)?.offered ?? 0;
    return { ...task, taken: behind === undefined ? undefined : Math.max(0, latest - behind) };
  }

  /** For a renewal or a settlement. */
  underLease({ lease, stale, crossed, ...rest }) {
    const live = this.model.leases.map(({ operation, fence }) => ({ id: operation.id, fence }));
    const picked = nth(stale || live.length === 0 ? this.leases : live, lease) ?? { id: 'unknown', fence: '0-0' };
    return { ...picked, ...(crossed && live.length > 0 && { id: nth(live, lease + 1).id }), ...rest };
  }

  /** One action takes either follow-ups or their causes, since a store may accept follow-ups at any point in the verb. */
  target({ status, operation }, isFollowUp = false): string {
    const ids = [...this.ids].filter((id) => isId(id) === isFollowUp);
    const fitting = ids.filter((id) => status && this.model.find(id)?.status === status);
    return nth(fitting.length > 0 ? fitting : ids, operation) ?? 'unknown';
  }

  /** New terms are given for one task, so the other keeps its own. */
  action({ endedMsAgo, ...given }): Action {
    if (endedMsAgo !== undefined) return { ...given, endedBy: this.model.now - endedMsAgo };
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
