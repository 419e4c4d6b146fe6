/** `ANY /async/{path}`: the request itself is the operation's input. */
import { BuiltInInput } from '../../operations/submit/submission.js';
import { RaincheckError } from '../../protocol/errors.js';
import {
  isRepeatable,
  pickHeaders,
  UPSTREAM_ONCE_TASK,
  UPSTREAM_TASK,
  type UpstreamRequest,
} from '../../protocol/upstream.js';
import { authenticated, type Route } from '../http/exchange.js';
import { answerSubmit, submitInput } from '../rest/answers.js';
import { targetOf } from './target.js';

export const submitToUpstream: Route = authenticated(async (exchange, session) => {
  const { gateway, request } = exchange;
  if (!gateway.operations.catalog.terms.has(UPSTREAM_TASK))
    throw new RaincheckError('not_found', 'This server has no upstream. Start it with --upstream URL.');
  const { method, url } = request as { method: string; url: string };
  const target = targetOf(url);
  const task = isRepeatable(method) ? UPSTREAM_TASK : UPSTREAM_ONCE_TASK;
  const readInput = async (): Promise<BuiltInInput> => {
    const stored: UpstreamRequest = {
      method,
      ...target,
      headers: pickHeaders(request.headers, gateway.upstreamHeaders),
      base64: (await exchange.upload.read(gateway.options.maxBodyBytes, { exact: true })).toString('base64'),
    };
    return new BuiltInInput(stored);
  };
  await answerSubmit(exchange, session, (options) =>
    submitInput(exchange, session, task, options, readInput, { builtIn: true }),
  );
});
