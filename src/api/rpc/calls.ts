import { Deadline } from '../../operations/read/waiters.js';
import { LARGE_BYTES } from '../../operations/submit/checkers/job.js';
import { refuseToken } from '../../operations/tokens.js';
import { invalid, isOutage, RaincheckError } from '../../protocol/errors.js';
import { ENVELOPE_BYTES, type Json, refuseLargePart } from '../../protocol/json.js';
import { quote, suggest } from '../../protocol/suggest.js';
import type { Exchange } from '../http/exchange.js';
import { findSubmitHeader, refuseCompressed } from '../http/request.js';
import { SMALL_BYTES } from '../quotas.js';
import { MAX_WAIT_S, type Session } from '../session.js';
import { Fault, INVALID_REQUEST, METHOD_NOT_FOUND } from './fault.js';
import { type Answer, METHODS, type Method, type Params } from './methods.js';
import type { RpcBatch, RpcReader, RpcRequest } from './request.js';

/** The calls of one HTTP request. They run one at a time, so that a batch of submits keeps its order. */
export class Calls {
  readonly #startedAt = performance.now();
  /** The id of the operation that each call concerned. */
  readonly #operationIds: (string | undefined)[] = [];
  #deadline: Deadline | undefined;
  #answerBytes = 0;
  /** Once set, the remaining calls fail with this error and are not run. */
  #stopError: RaincheckError | undefined;

  /** Authenticates the caller, and reads the body. */
  static async open<Request>(
    exchange: Exchange,
    reader: RpcReader<Request>,
  ): Promise<RpcBatch<Request> & { calls: Calls }> {
    const { request, gateway } = exchange;
    const session = await exchange.authenticate();
    refuseCompressed(request.headers);
    const option = findSubmitHeader(request.headers);
    if (option)
      throw new Fault(INVALID_REQUEST, `Over RPC, ${quote(option)} is not a header. Put it in the submit's options.`);
    const maxBytes = gateway.options.maxBodyBytes;
    const body = await exchange.upload.read(maxBytes + ENVELOPE_BYTES);
    const read = await gateway.operations.checkers.read(session.tenant, reader, { body, maxBytes });
    // A substring keeps its whole source in memory. Copy the parts out, unless a checker process already has.
    const isSliced = body.length > SMALL_BYTES && body.length <= LARGE_BYTES;
    return { calls: new Calls(exchange, session), ...(isSliced ? structuredClone(read) : read) };
  }

  private constructor(
    private readonly exchange: Exchange,
    readonly session: Session,
  ) {
    exchange.onHangUp(() => this.#deadline?.abandon());
    // Each result in a batch listens for the answer to be sent.
    exchange.reply.response.setMaxListeners(0);
  }

  /** Answers the requests in turn. Each is removed from `requests`, and the body's reservation shrinks to match. */
  async answerEach<Request extends RpcRequest>(
    requests: Request[],
    answer: (request: Request) => Promise<string | undefined>,
  ): Promise<string[]> {
    const answers: string[] = [];
    let held = requests.reduce((sum, request) => sum + sizeOf(request), 0);
    while (requests.length > 0) {
      this.exchange.upload.reservation.resize(held > SMALL_BYTES ? held : 0);
      held -= sizeOf(requests[0] as Request);
      const text = await answer(requests.shift() as Request);
      if (text !== undefined) answers.push(text);
      held += text?.length ?? 0;
    }
    const id = this.#operationIds[0];
    if (id && this.#operationIds.length === 1) this.exchange.reply.setOperationId(id);
    return answers;
  }

  /** `encode` writes the answer in the protocol's format. It is unset for a notification, which gets no answer. */
  async run(name: string, given: Json[] | Params, encode?: (answer: Answer) => string): Promise<string> {
    const method = findMethod(name);
    if (!method.takesToken) refuseToken(this.session);
    const params = bindParams(name, method, given);
    if (this.#stopError) throw this.#stopError;
    const answer = await method.run(this.session, params, this.#deadlineIn).catch((error: unknown) => {
      // The remaining calls would each wait as long, and fail the same way.
      if (isOutage(error)) this.#stopError = error;
      throw error;
    });
    this.#operationIds.push(answer.id);
    if (!encode) return '';
    if ('result' in answer) this.exchange.reply.requireRoomFor(answer.result.length);
    const text = encode(answer);
    if ('result' in answer) this.exchange.reply.onceSent(() => this.session.operations.delivered(answer));
    this.#answerBytes += text.length;
    if (this.#answerBytes > this.session.gateway.options.maxBodyBytes) {
      const cause = 'The answers before it have filled this batch, so this call was not run.';
      this.#stopError = new RaincheckError('too_large', `${cause} Send it in another.`);
    }
    return text;
  }

  /** Counts the wait from the start of the request, so that a whole batch waits no longer than one call. */
  readonly #deadlineIn = (seconds: number): Deadline => {
    const leftMs = Math.min(seconds, MAX_WAIT_S) * 1000 - (performance.now() - this.#startedAt);
    this.#deadline = new Deadline(this.exchange.request.socket.destroyed ? 0 : leftMs);
    return this.#deadline;
  };
}

function sizeOf({ id = '', method = '', params }: RpcRequest): number {
  const paramsSize = Object.entries(params).reduce((sum, [name, text]) => sum + name.length + text.length, 0);
  return id.length + method.length + paramsSize;
}

export function findMethod(name: string): Method {
  if (Object.hasOwn(METHODS, name)) return METHODS[name] as Method;
  throw new Fault(METHOD_NOT_FOUND, `There is no method ${quote(name)}. ${suggest(name, Object.keys(METHODS))}`);
}

function bindParams(name: string, method: Method, given: Json[] | Params): Params {
  const names = Object.keys(method.params);
  const params = Array.isArray(given)
    ? Object.fromEntries(given.map((param, index) => [names[index] ?? `${index + 1}`, param]))
    : given;
  const extra = Object.keys(params).find((each) => !names.includes(each));
  const missing = names.slice(0, method.required).find((each) => params[each] === undefined);
  for (const each of names) if (each !== method.payload) refuseLargePart(params[each]?.text ?? '', each);
  if (extra === undefined && missing === undefined) return params;
  const signature = names.map((each, index) => (index < method.required ? each : `${each}?`)).join(', ');
  const cause = extra === undefined ? `"${missing}" is missing` : `There is no parameter ${quote(extra)}`;
  throw invalid(`${cause}. Call ${name}(${signature}).`);
}
