/**
 * A `4xx` promises that a request never ran. But after a deploy, this server may refuse what an earlier one accepted.
 * So before a submit with a key or a sender is refused, the store is asked whether it repeats an accepted one.
 */
import { randomId } from '../../lifecycle/ids.js';
import { unpackPolicy } from '../../lifecycle/policy.js';
import { HTTP_STATUS, messageOf, RaincheckError } from '../../protocol/errors.js';
import type { Acceptance, Store, Submission } from '../../store/store.js';
import { isTaskName } from '../../task/check-options.js';
import { repeatNamesOf, type SubmitOptions } from './submission.js';

export interface RefusedSubmit {
  tenant: string;
  admin: boolean;
  task: string;
  options: SubmitOptions;
  gapTimeoutMs: number;
  refusal: unknown;
  /** Unset where the body was refused before all of it was read. */
  fingerprint?(): Promise<string | undefined>;
}

/** Returns a submission that finds the original operation and cannot create one, or else throws the refusal. */
export async function findRepeat(
  refused: RefusedSubmit,
  store: Store,
  accept: (lookup: Submission) => Promise<Acceptance>,
): Promise<Submission> {
  const { tenant, task, refusal } = refused;
  const lookup = lookupOf(refused);
  if (!lookup) throw refusal;
  // A store creates rows for any task that it is sent, so do not send it a task that it has never had.
  if ((refusal as RaincheckError).code === 'unknown_task') {
    const [stored] = isTaskName(task) ? (await store.list({ tenant, task, limit: 1 })).operations : [];
    if (!stored || (!refused.admin && unpackPolicy(stored.policy).internal)) throw refusal;
  }
  // Try first with no fingerprint, which may be costly, and is needed only if the key or sequence number is in use.
  const first = await accept(lookup);
  if (first.kind !== 'refused' || first.reason === 'already_processed') return lookup;
  if (first.reason !== 'idempotency_mismatch') throw refusal;
  if (!refused.fingerprint) {
    const cause = `An operation has this ${first.by === 'key' ? 'idempotency key' : "sender's number"}`;
    const fix = 'If this request is a repeat, the first one stands. If not, correct it, and send it as new work.';
    const fault = `this body was refused before the two could be compared (${messageOf(refusal)})`;
    throw new RaincheckError('already_processed', `${cause}, but ${fault}. ${fix}`);
  }
  const repeat = { ...lookup, fingerprint: await refused.fingerprint() };
  const second = await accept(repeat);
  if (second.kind !== 'refused' || second.reason === 'already_processed') return repeat;
  throw refusal;
}

/** With `maxQueued: 0`, a store finds an operation by its key or number, and refuses to create one. */
function lookupOf(refused: RefusedSubmit): Submission | undefined {
  const { tenant, task, refusal } = refused;
  if (!(refusal instanceof RaincheckError) || HTTP_STATUS[refusal.code] >= 500) return undefined;
  try {
    const { key, sender } = repeatNamesOf(refused);
    if (key === undefined && sender === undefined) return undefined;
    const terms = { policy: '', keepForMs: 0 };
    return { id: randomId(), tenant, task, input: '{}', terms, priority: 0, key, sender, maxQueued: 0 };
  } catch {
    // No request with such a key was ever accepted.
    return undefined;
  }
}
