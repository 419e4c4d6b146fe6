/** The built-in tasks that carry outcomes to a broker. */
import type { Destination, ReplyAddress } from '../broker/broker.js';
import type { Link } from '../broker/link.js';
import { type FollowUpInput, viewCause } from '../lifecycle/follow-up-input.js';
import { OUTCOME_TASK, REPLY_TASK } from '../operations/submit/follow-ups.js';
import { builtInTask, type Task } from '../task/task.js';

export function outcomeTasks(link: Link): Task[] {
  const send = (to: Destination, input: FollowUpInput): Promise<void> =>
    link.publish([{ to, body: describeOutcome(input, link.kind.maxBytes as number) }]);
  return [
    builtInTask(REPLY_TASK, (input: FollowUpInput<{ address: ReplyAddress }>) =>
      send({ kind: 'reply', address: input.to.address }, input),
    ),
    builtInTask(OUTCOME_TASK, (input: FollowUpInput) => {
      const { to, cause } = input;
      const anyOrder = to.stream === undefined;
      const key = anyOrder ? cause.id : JSON.stringify([to.tenant, to.stream, to.key]);
      return send({ kind: 'outcomes', task: to.task, status: cause.status, key, anyOrder }, input);
    }),
  ];
}

function describeOutcome(input: FollowUpInput, maxBytes: number): string {
  const { tenant, stream, key } = input.to;
  const outcome = { ...viewCause(input), tenant, stream, key };
  if (outcome.status !== 'succeeded') return JSON.stringify(outcome);
  const whole = JSON.stringify({ ...outcome, result: input.cause.result });
  return Buffer.byteLength(whole) <= maxBytes ? whole : JSON.stringify({ ...outcome, resultOmitted: true });
}
