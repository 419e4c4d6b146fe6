import { type ErrorCode, RaincheckError } from '../protocol/errors.js';
import type { Problem } from '../protocol/wire.js';
import { sleep } from './sleep.js';

export interface ConnectionOptions {
  /** The server's base URL, which may have a path. In a browser it may be relative. */
  url: string;
  /** The bearer key. */
  key?: string;
  /** In milliseconds: how long a call goes on trying a server that is down or failing. Default: a minute. */
  retryFor?: number;
  /** Give up at once on a server that has never been reached. */
  failFast?: boolean;
  /** Replaces the global `fetch`. */
  fetch?: typeof fetch;
}

export interface Call {
  /** Default: `GET`. */
  method?: 'POST' | 'DELETE';
  path: string;
  headers?: Record<string, string | number | undefined>;
  /** JSON, sent as it is. */
  body?: Uint8Array<ArrayBuffer> | string;
  /** Set if the request is not safe to repeat once it may have arrived. */
  once?: boolean;
  signal?: AbortSignal;
}

export interface Answer {
  status: number;
  /** The parsed JSON, unset for an answer that has none. */
  body?: unknown;
  /** Set in place of `body` for server-sent events. */
  events?: ReadableStream<Uint8Array<ArrayBuffer>>;
}

type TryResult =
  | { answer: Answer; error?: never; retryAfterS?: never }
  | { answer?: never; error: RaincheckError; retryAfterS?: number };

/** The request may have been carried out, though no answer says so. */
export class UncertainError extends RaincheckError {}

/** A connection can die silently. This is longer than a server holds a request. */
const TRY_TIMEOUT_MS = 120_000;

/** Errors that prove that the request was not sent. A browser gives no code, so there any request may have been. */
const NOT_SENT: Record<string, string | undefined> = {
  ECONNREFUSED: 'connection refused',
  ENOTFOUND: 'no such host',
  EAI_AGAIN: 'no such host',
  UND_ERR_CONNECT_TIMEOUT: 'timed out',
};

/** These refuse the request itself. After any other error, such as a proxy's 404, an earlier try may have succeeded. */
const DEFINITE_REFUSAL = /invalid_input|queue_full|idempotency_mismatch/;

/** Sends calls to one server, retries those that are safe to repeat, and turns refusals into errors. */
export class Connection {
  readonly #base: string;
  readonly #options: ConnectionOptions;
  #reached = false;

  constructor(options: ConnectionOptions) {
    const page = (globalThis as { location?: { href: string } }).location?.href;
    const url = options?.url !== undefined && URL.canParse(options.url, page) ? new URL(options.url, page).href : '';
    if (!/^https?:/.test(url)) throw new RaincheckError('invalid_input', '"url" must be an http:// or https:// URL.');
    this.#base = url.replace(/\/+$/, '');
    this.#options = options;
  }

  urlOf(path: string): string {
    return `${this.#base}/${path}`;
  }

  /** Resolves to a success or to a failed operation's `424`, and throws for anything else. */
  async send(call: Call): Promise<Answer> {
    const { retryFor = 60_000, failFast, key } = this.#options;
    const type = call.body === undefined ? undefined : 'application/json';
    const headers = encodeHeaders({
      Authorization: key ? `Bearer ${key}` : undefined,
      'Content-Type': type,
      ...call.headers,
    });
    let uncertain: RaincheckError | undefined;
    let giveUpAt: number | undefined;
    for (let tries = 0; ; tries++) {
      const { answer, error, retryAfterS } = await this.#try(call, headers);
      if (answer) return answer;
      if (error instanceof UncertainError) uncertain = error;
      else if (error.code !== 'unavailable' && error.code !== 'rate_limited') {
        const isUncertain = uncertain && call.method && !DEFINITE_REFUSAL.test(error.code);
        throw isUncertain ? new UncertainError(error.code, error.message) : error;
      }
      const pauseMs = (retryAfterS ? retryAfterS * 1000 : Math.min(2000, 100 * 2 ** tries)) * (1 + Math.random() / 4);
      giveUpAt ??= Date.now() + retryFor;
      const givesUp = Date.now() + pauseMs > giveUpAt || (failFast && !this.#reached);
      if (givesUp || (uncertain && call.once)) throw uncertain ?? error;
      await sleep(pauseMs, call.signal);
    }
  }

  async #try({ method, path, body, signal }: Call, headers: Record<string, string>): Promise<TryResult> {
    const timeout = AbortSignal.timeout(TRY_TIMEOUT_MS);
    // Node garbage-collects a timeout signal that has no listener, and it then never fires.
    timeout.onabort = () => undefined;
    const limit = AbortSignal.any([timeout, ...(signal ? [signal] : [])]);
    let response: Response;
    let text: string;
    try {
      // A followed redirect would turn a POST into a GET, and the API sends none.
      response = await (this.#options.fetch ?? fetch)(this.urlOf(path), {
        method,
        headers,
        body,
        signal: limit,
        redirect: 'manual',
      });
      this.#reached = true;
      if (response.body && response.ok && headers.Accept) return { answer: { status: 200, events: response.body } };
      text = await response.text();
      timeout.onabort = null;
    } catch (error) {
      signal?.throwIfAborted();
      return { error: this.#noAnswer(error as Error) };
    }
    const { status } = response;
    const parsed = parse(text) as Partial<Problem> | undefined;
    if (status === 204 || (response.ok && parsed !== undefined) || parsed?.code === 'operation_failed')
      return { answer: { status, body: parsed } };
    const isOurs = typeof parsed?.code === 'string' && typeof parsed.detail === 'string';
    const foreignCode = status >= 500 ? 'unavailable' : status === 429 ? 'rate_limited' : 'internal';
    const foreign = `${this.#base} gave an answer (HTTP ${status}) that is not Raincheck's. Check the URL, and any proxy.`;
    const [code, message] = isOurs ? [parsed.code as ErrorCode, `${parsed.detail}`] : ([foreignCode, foreign] as const);
    const error = new (status >= 500 ? UncertainError : RaincheckError)(code, message);
    return { error, retryAfterS: Number(response.headers.get('retry-after')) };
  }

  #noAnswer(error: Error): RaincheckError {
    const cause = (error.cause ?? error) as Error & { code?: string };
    const code = `${cause.code}`;
    const reason =
      NOT_SENT[code] ?? (/CERT|SSL|TLS/.test(code) || cause.message === 'bad port' ? cause.message.trim() : undefined);
    if (reason) {
      const advice = 'Start it with "raincheck serve", or check the URL.';
      const message = `Cannot reach Raincheck at ${this.#base} (${reason}). ${advice}`;
      return new RaincheckError('unavailable', message, { cause });
    }
    this.#reached = true;
    return new UncertainError('unavailable', `Lost the connection to ${this.#base} (${cause.message}).`, { cause });
  }
}

/** `fetch` sends each character of a header as one byte. This encodes text as UTF-8, so a key matches curl's. */
function encodeHeaders(headers: NonNullable<Call['headers']>): Record<string, string> {
  const encoded: Record<string, string> = {};
  for (const [name, value] of Object.entries(headers)) {
    if (value === undefined || value === null) continue;
    if (/\p{Cc}/u.test(`${value}`)) {
      throw new RaincheckError('invalid_input', `The ${name} header cannot carry a control character. Remove it.`);
    }
    encoded[name] = Array.from(new TextEncoder().encode(`${value}`), (byte) => String.fromCharCode(byte)).join('');
  }
  return encoded;
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
