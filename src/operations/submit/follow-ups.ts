/** The follow-ups that a submit can ask for. Each is a built-in task's operation, with retries and dead letters. */
import type { ReplyAddress } from '../../broker/broker.js';
import type { Subject } from '../../lifecycle/follow-up-input.js';
import { packPolicy } from '../../lifecycle/policy.js';
import { WEBHOOK_TASK } from '../../protocol/wire.js';
import type { FollowUp, Submission, Terms } from '../../store/store.js';

export const REPLY_TASK = 'raincheck.reply';
export const OUTCOME_TASK = 'raincheck.outcome';
/** No API key can name this tenant, so only an admin sees its operations. */
export const INTERNAL_TENANT = '(raincheck)';

/** An outage of the broker costs no retries, since these are not claimed while it lasts. */
export const TO_BROKER: Terms = {
  policy: packPolicy({ guarantee: 'at-least-once', retries: 12, backoffMs: 250, timeoutMs: 60_000 }),
  keepForMs: 0,
};

/** The backoff grows from 5 seconds to an hour, so the retries last about three days. */
const TO_WEBHOOK: Terms = {
  policy: packPolicy({ guarantee: 'at-least-once', retries: 81, backoffMs: 5000, timeoutMs: 15_000 }),
  keepForMs: 0,
};

export interface CallbackAddress {
  url: string;
  /** Where the caller reaches the API. It must come last: see `isSameFollowUp`. */
  baseUrl?: string;
}

/** A webhook belongs to the caller's tenant, so that the tenant can find and retry its failed webhooks. */
export function callBack(submission: Submission, { url, baseUrl }: CallbackAddress): FollowUp {
  const to = JSON.stringify({ ...subjectOf(submission), url, baseUrl });
  return { tenant: submission.tenant, task: WEBHOOK_TASK, to, terms: TO_WEBHOOK, withResult: false };
}

export function replyTo(submission: Submission, address: ReplyAddress): FollowUp {
  return toBroker(REPLY_TASK, { ...subjectOf(submission), address });
}

export function publishOutcome(submission: Submission): FollowUp {
  const { tenant, order } = submission;
  return { ...toBroker(OUTCOME_TASK, subjectOf(submission)), line: order && `outcomes ${tenant} ${order.stream}` };
}

function toBroker(task: string, to: object): FollowUp {
  return { tenant: INTERNAL_TENANT, task, to: JSON.stringify(to), terms: TO_BROKER, withResult: true };
}

function subjectOf({ tenant, task, order }: Submission): Subject {
  const [stream, key] = order ? (JSON.parse(order.stream) as string[]) : [];
  return { tenant, task, stream, key };
}
