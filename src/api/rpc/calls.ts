import { Deadline } from '../../operations/read/waiters.js';
import { type Job, LARGE_BYTES } from '../../operations/submit/checkers/job.js';
import { RaincheckError } from '../../protocol/errors.js';
import { ENVELOPE_BYTES, type Json, refuseLargePart } from '../../protocol/json.js';
import { quote, suggest } from '../../protocol/suggest.js';
import type { Exchange } from '../http/exchange.js';
import { refuseCompressed } from '../http/request.js';
import { SMALL_BYTES } from '../quotas.js';
import { LONGEST_WAIT_S, type Session } from '../session.js';
import { Fault, INVALID_REQUEST, METHOD_NOT_FOUND } from './fault.js';
import { type Answer, METHODS, type Method, type Params } from './methods.js';

/** A request as its protocol's reader gives it, with each parameter as JSON text. */
interface ReadRequest {
  id?: string;
  method?: string;
  params: string[] | Record<string, string>;
}

type Reader<Request> = Job<{ body: Uint8Array; maxBytes: number }, { isBatch: boolean; requests: Request[] }>;

/** The calls of one HTTP request. They run one at a time, so that a batch of submits keeps its order. */
export class Calls {
  readonly #startedAt = performance.now();
  /** The operation that each call was about. */
  readonly #subjects: (string | undefined)[] = [];
  #hold: Deadline | undefined;
  #answerBytes = 0;
  /** Set once the calls that are left should not be tried. */
  #halt: RaincheckError | undefined;

  /** Admits the caller, and reads the body. */
  static async open<Request>(
    exchange: Exchange,
    reader: Reader<Request>,
  ): Promise<{ calls: Calls; isBatch: boolean; requests: Request[] }> {
    const { request, gateway } = exchange;
    const session = await exchange.admit();
    refuseCompressed(request.headers);
    const option = Object.keys(request.headers).find((name) => /^(idempotency-key$|raincheck-)/.test(name));
    if (option)
      throw new Fault(INVALID_REQUEST, `Over RPC, ${quote(option)} is not a header. Put it in the submit's options.`);
    const body = await exchange.upload.read(gateway.options.maxBodyBytes + ENVELOPE_BYTES);
    const read = await gateway.operations.checkers.read(session.tenant, reader, {
      body,
      maxBytes: gateway.options.maxBodyBytes,
    });
    // A slice of a string keeps the whole of it in memory, so the parts of a body that counts are copied out.
    const isSliced = body.length > SMALL_BYTES && body.length <= LARGE_BYTES;
    return { calls: new Calls(exchange, session), ...(isSliced ? structuredClone(read) : read) };
  }

  private constructor(
    private readonly exchange: Exchange,
    private readonly session: Session,
  ) {
    exchange.onHangUp(() => this.#hold?.abandon());
  }

  /** Answers each request in turn, and takes it from `requests`. Only what is still held keeps its room among the bodies. */
  async answerEach<Request extends ReadRequest>(
    requests: Request[],
    answer: (request: Request) => Promise<string | undefined>,
  ): Promise<string[]> {
    const answers: string[] = [];
    let held = requests.reduce((sum, request) => sum + sizeOf(request), 0);
    while (requests.length > 0) {
      this.exchange.upload.room.resize(held > SMALL_BYTES ? held : 0);
      held -= sizeOf(requests[0] as Request);
      const text = await answer(requests.shift() as Request);
      if (text !== undefined) answers.push(text);
      held += text?.length ?? 0;
    }
    return answers;
  }

  /** `encode` writes the answer in the protocol's form. Without it, the caller wants none. */
  async run(name: string, given: Json[] | Params, encode?: (answer: Answer) => string): Promise<string> {
    const method = findMethod(name);
    const params = bind(name, method, given);
    if (this.#halt) throw this.#halt;
    const answer = await method.run(this.session, params, this.#holdFor).catch((error: unknown) => {
      // Each of the others would wait as long for the same answer.
      if (error instanceof RaincheckError && error.code === 'unavailable') this.#halt = error;
      throw error;
    });
    this.#subjects.push(answer.id);
    if (!encode) return '';
    if ('result' in answer) this.exchange.reply.requireRoomFor(answer.result.length);
    const text = encode(answer);
    if ('result' in answer) this.exchange.reply.onceSent(() => this.session.operations.delivered(answer));
    this.#answerBytes += text.length;
    if (this.#answerBytes > this.session.gateway.options.maxBodyBytes) {
      const cause = 'The answers before it have filled this batch, so this call was not run.';
      this.#halt = new RaincheckError('too_large', `${cause} Send it in another.`);
    }
    return text;
  }

  /** The operation that the whole request was about, if there is just one. */
  get subject(): string | undefined {
    return this.#subjects.length === 1 ? this.#subjects[0] : undefined;
  }

  /** From the start of the request, so that a batch waits no longer than one call. */
  readonly #holdFor = (seconds: number): Deadline => {
    const leftMs = Math.min(seconds, LONGEST_WAIT_S) * 1000 - (performance.now() - this.#startedAt);
    this.#hold = new Deadline(this.exchange.request.socket.destroyed ? 0 : leftMs);
    return this.#hold;
  };
}

function sizeOf({ id = '', method = '', params }: ReadRequest): number {
  return Object.entries(params).reduce(
    (sum, [name, text]) => sum + name.length + text.length,
    id.length + method.length,
  );
}

export function findMethod(name: string): Method {
  if (Object.hasOwn(METHODS, name)) return METHODS[name] as Method;
  throw new Fault(METHOD_NOT_FOUND, `There is no method ${quote(name)}. ${suggest(name, Object.keys(METHODS))}`);
}

function bind(name: string, method: Method, given: Json[] | Params): Params {
  const names = Object.keys(method.params);
  const params = Array.isArray(given)
    ? Object.fromEntries(given.map((param, index) => [names[index] ?? `${index + 1}`, param]))
    : given;
  const extra = Object.keys(params).find((each) => !names.includes(each));
  const missing = names.slice(0, method.needs).find((each) => params[each] === undefined);
  for (const each of names) if (each !== 'input') refuseLargePart(params[each]?.text ?? '', each);
  if (extra === undefined && missing === undefined) return params;
  const signature = names.map((each, index) => (index < method.needs ? each : `${each}?`)).join(', ');
  const cause = extra === undefined ? `"${missing}" is missing` : `There is no parameter ${quote(extra)}`;
  throw new RaincheckError('invalid_input', `${cause}. Call ${name}(${signature}).`);
}
