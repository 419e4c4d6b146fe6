/** The built-in task that calls a webhook, signed according to the Standard Webhooks specification. */
import type { LookupAddress } from 'node:dns';
import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { Webhook } from 'standardwebhooks';
import { type FollowUpInput, viewCause } from '../lifecycle/follow-up-input.js';
import { CallbackNotAllowed } from '../operations/submit/callback-allowlist.js';
import type { Callbacks } from '../operations/submit/callbacks.js';
import type { CallbackAddress } from '../operations/submit/follow-ups.js';
import { messageOf } from '../protocol/errors.js';
import { retryAfterOf } from '../protocol/retry-after.js';
import { WEBHOOK_TASK } from '../protocol/wire.js';
import type { Context } from '../task/context.js';
import { RetryLater } from '../task/retry-later.js';
import { builtInTask, type Task } from '../task/task.js';
import { TaskError, withRetryAfter } from '../task/task-error.js';
import { CallSlots } from './call-slots.js';

type Input = FollowUpInput<CallbackAddress>;

export function webhookTask(callbacks: Callbacks): Task {
  const slots = new CallSlots();
  return builtInTask(WEBHOOK_TASK, async (input: Input, ctx: Context) => {
    const url = new URL(input.to.url);
    const free = slots.take(ctx.tenant, url.host, Date.now() - input.cause.finishedAt);
    if (typeof free === 'number') throw new RetryLater(`${free}ms`);
    await call(callbacks, url, input, ctx).finally(free);
  });
}

async function call(callbacks: Callbacks, url: URL, input: Input, ctx: Context): Promise<void> {
  const about = `The callback to ${url.host} for operation ${input.cause.id}`;
  const body = payloadOf(input);
  const now = new Date();
  const headers = {
    'content-type': 'application/json',
    'user-agent': 'raincheck',
    'webhook-id': ctx.id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': new Webhook(callbacks.secretOf(input.to.tenant)).sign(ctx.id, now, body),
  };
  let answer: IncomingMessage;
  try {
    answer = await post(url, await callbacks.allowlist.resolve(url.hostname), headers, body, ctx.signal);
  } catch (error) {
    if (error instanceof CallbackNotAllowed) throw new TaskError('callback_refused', error.message);
    const cause = (error as NodeJS.ErrnoException).code ?? messageOf(error);
    throw new TaskError('callback_failed', `${about} got no answer (${cause}).`, { retry: true });
  }
  const status = answer.statusCode as number;
  if (status === 410) throw new TaskError('callback_gone', `${about} was answered 410, so it is not repeated.`);
  if (status < 300) return;
  const failure = new TaskError('callback_failed', `${about} was answered ${status}.`, { retry: true });
  throw withRetryAfter(failure, retryAfterOf(answer.headers));
}

function payloadOf(input: Input): string {
  const { error, ...operation } = viewCause(input);
  const { baseUrl } = input.to;
  const hasResultUrl = operation.status === 'succeeded' && baseUrl !== undefined;
  const data = {
    ...operation,
    resourceLocation: hasResultUrl ? `${baseUrl}/v1/operations/${operation.id}/result` : undefined,
    // The error's detail is only for admins.
    error: error && { code: error.code, message: error.message },
  };
  return JSON.stringify({ type: `operation.${operation.status}`, timestamp: operation.finishedAt, data });
}

/** Returns the response without reading its body. Each call has a new connection, to one of the checked addresses. */
async function post(
  url: URL,
  addresses: LookupAddress[],
  headers: Record<string, string>,
  body: string,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, {
    method: 'POST',
    headers,
    signal,
    agent: false,
    lookup: (_host, { all }, found) => {
      const [{ address, family }] = addresses as [LookupAddress];
      found(null, all ? addresses : address, family);
    },
  });
  try {
    const [response] = (await once(request.end(body), 'response')) as [IncomingMessage];
    return response;
  } finally {
    request.on('error', () => undefined).destroy();
  }
}
