/** An upstream task gets its remaining retries along with its request, since `ctx` does not have them. */
import { unpackPolicy } from '../../lifecycle/policy.js';
import { isUpstreamTask, type UpstreamRequest } from '../../protocol/upstream.js';

export interface UpstreamInput {
  request: UpstreamRequest;
  /** `ctx.attempt` cannot tell this: it also counts attempts that cost no retry, and those before a retry by hand. */
  retriesLeft: number;
}

/** The JSON text that a claimed operation's handler gets. For any other task, that is the stored input. */
export function handlerInput(claimed: { task: string; input: string; policy: string; failures: number }): string {
  const { task, input, policy, failures } = claimed;
  if (!isUpstreamTask(task)) return input;
  return `{"retriesLeft":${unpackPolicy(policy).retries - failures},"request":${input}}`;
}
