/** Makes a step's parts into the seam's requests, by looking at what the model holds. */
import type { Action, Lease, Submission } from '../../src/store/store.js';
import { senderOf } from './accept.js';
import type { Model } from './state.js';

const nth = <T>(items: T[], place: number): T | undefined => items[place % items.length];
/** One for each tenant. Which of two senders a sweep lets in first would be one more choice to follow. */
const SENDER = '"till"';

export class Requests {
  /** Every id that was ever submitted, and every lease that was ever given out. */
  readonly ids = new Set(['unknown']);
  readonly leases: Lease[] = [];

  constructor(private readonly model: Model) {}

  submission({ identity, key, sender, otherFingerprint, stream, ...plain }): Submission {
    const id = identity ? `${plain.tenant}-${plain.task}-${identity.name}` : `op${this.ids.size}`;
    this.ids.add(id);
    const { through } = senderOf(this.model, plain.tenant, SENDER);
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
    };
  }

  /** For a renewal or a settlement. */
  underLease({ lease, stale, crossed, ...rest }) {
    const live = this.model.leases.map(({ operation, fence }) => ({ id: operation.id, fence }));
    const picked = nth(stale || live.length === 0 ? this.leases : live, lease) ?? { id: 'unknown', fence: '0-0' };
    return { ...picked, ...(crossed && live.length > 0 && { id: nth(live, lease + 1).id }), ...rest };
  }

  target({ status, operation }): string {
    const fitting = this.model.operations.filter((each) => each.status === status).map(({ id }) => id);
    return nth(fitting.length > 0 ? fitting : [...this.ids], operation);
  }

  /** New terms are given for one task, so the other keeps its own. */
  action({ endedMsAgo, ...given }): Action {
    if (endedMsAgo !== undefined) return { ...given, endedBy: this.model.now - endedMsAgo };
    return given.terms ? { ...given, terms: new Map([['plain', given.terms]]) } : given;
  }
}
