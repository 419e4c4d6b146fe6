/** The Fetch API's `Request` and `Response`, as the streams that the HTTP handler reads and writes. */
import type { IncomingHttpHeaders } from 'node:http';
import { Readable, Writable } from 'node:stream';
import { RaincheckError } from '../../protocol/errors.js';
import { type Connection, type HttpRequest, type HttpResponse, type ResponseHeaders, STALL_MS } from './transport.js';

/** A large answer is handed over in pieces, so that it does not count as fetched once a server has buffered it. */
const PIECE_BYTES = 65_536;
const BODILESS = [204, 205, 304];
/** How much of a refused body is thrown away to keep its connection. */
const DISCARD_BYTES = 64 * 2 ** 20;

/** Resolves as soon as `handle` has written the head of its answer. The body follows as it is read. */
export function respond(
  source: Request,
  handle: (request: HttpRequest, response: HttpResponse) => Promise<void>,
): Promise<Response> {
  return new Promise((resolve, reject) => {
    const response = new FetchResponse(source.method === 'HEAD', resolve);
    const request = new FetchRequest(source, response);
    const hangUp = (): void => void response.destroy();
    source.signal.addEventListener('abort', hangUp);
    response.once('close', () => {
      // This also keeps `source` alive. Once a Request has been collected, its signal no longer fires.
      source.signal.removeEventListener('abort', hangUp);
      request.destroy();
    });
    if (source.signal.aborted) hangUp();
    handle(request, response).catch(reject);
  });
}

class FetchRequest extends Readable implements HttpRequest {
  readonly method: string;
  url: string;
  readonly headers: IncomingHttpHeaders;
  /** What we leave of the body is thrown away after our answer. Cancelling it would cut the connection before that. */
  readonly complete = true;
  readonly socket: Connection;
  readonly isFromNext: boolean;
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;

  constructor(
    private readonly source: Request,
    response: Writable,
  ) {
    super();
    const { protocol, host, pathname, search } = new URL(source.url);
    this.method = source.method;
    this.url = pathname + search;
    this.headers = { host, ...Object.fromEntries(source.headers) };
    this.isFromNext = 'nextUrl' in source;
    this.socket = {
      encrypted: protocol === 'https:',
      errored: null,
      get destroyed(): boolean {
        return response.destroyed;
      },
    };
  }

  override _read(): void {
    this.#next().then(
      (chunk) => this.push(chunk),
      (error: Error) => this.destroy(error),
    );
  }

  /** The error reaches whoever is reading through `errored`. As an event that nobody hears, it would end the process. */
  override _destroy(_error: Error | null, done: () => void): void {
    this.#discardRest().catch(() => undefined);
    done();
  }

  /** A server throws away a body that nobody has touched. One that we have begun would block its connection. */
  async #discardRest(): Promise<void> {
    if (!this.#reader || this.readableEnded) return;
    for (let size = 0; size < DISCARD_BYTES; ) {
      const { value } = await this.#reader.read();
      if (!value) return;
      size += value.length;
    }
    await this.#reader.cancel();
  }

  /** The body is taken only now, since `authenticate` may have cloned the request, which gives it another stream. */
  async #next(): Promise<Uint8Array | null> {
    if (!this.#reader && this.source.bodyUsed) {
      const fix = 'Have its middleware, or "authenticate", read request.clone() instead.';
      throw new RaincheckError('unsupported_type', `This server has read the body before Raincheck could. ${fix}`);
    }
    const { method, headers } = this;
    if (
      (method === 'GET' || method === 'HEAD') &&
      (Number(headers['content-length']) || headers['transfer-encoding'])
    ) {
      const fix = 'Send it with POST, or have Raincheck mounted with handler().';
      throw new RaincheckError('invalid_input', `This server drops the body of a ${method} request. ${fix}`);
    }
    this.#reader ??= this.source.body?.getReader();
    return (await this.#reader?.read())?.value ?? null;
  }
}

/** A write is done only when the reader has taken all of it and asked for more, which is the back-pressure. */
class FetchResponse extends Writable implements HttpResponse {
  headersSent = false;
  #body: ReadableStreamDefaultController<Uint8Array> | undefined;
  /** Goes on with the write that is waiting for the reader. */
  #resume: (() => void) | undefined;
  #isWanted = false;
  #stall: NodeJS.Timeout | undefined;

  constructor(
    private readonly isHead: boolean,
    private readonly send: (response: Response) => void,
  ) {
    super();
    // After the server's own cancel, if the caller has gone. It would otherwise log each hang-up as a failure.
    this.once('close', () => this.#cutShort());
  }

  writeHead(status: number, headers: ResponseHeaders): this {
    const body = this.isHead || BODILESS.includes(status) ? null : this.#openBody();
    this.send(new Response(body, { status, headers: headers as Record<string, string> }));
    this.headersSent = true;
    if (this.closed) this.#cutShort();
    return this;
  }

  override _write(chunk: Buffer, encoding: BufferEncoding, done: () => void): void {
    if (!this.#body || chunk.length === 0) {
      done();
      return;
    }
    this.#whenWanted(() => {
      this.#body?.enqueue(chunk.subarray(0, PIECE_BYTES));
      this._write(chunk.subarray(PIECE_BYTES), encoding, done);
    });
  }

  override _final(done: () => void): void {
    if (!this.#body) {
      done();
      return;
    }
    this.#whenWanted(() => {
      this.#body?.close();
      done();
    });
  }

  override _destroy(_error: Error | null, done: () => void): void {
    clearTimeout(this.#stall);
    this.#resume = undefined;
    done();
  }

  #openBody(): ReadableStream<Uint8Array> {
    const pull = (): void => {
      const resume = this.#resume;
      clearTimeout(this.#stall);
      this.#resume = undefined;
      this.#isWanted = !resume;
      resume?.();
    };
    const start = (body: ReadableStreamDefaultController<Uint8Array>): void => {
      this.#body = body;
    };
    return new ReadableStream({ start, pull, cancel: () => void this.destroy() }, { highWaterMark: 0 });
  }

  #whenWanted(go: () => void): void {
    if (this.#isWanted) {
      this.#isWanted = false;
      go();
      return;
    }
    this.#resume = go;
    // Also for a Response that middleware drops without cancelling it.
    this.#stall = setTimeout(() => this.destroy(), STALL_MS).unref();
  }

  #cutShort(): void {
    if (!this.writableFinished) this.#body?.error(new DOMException('The answer was cut short.', 'AbortError'));
  }
}
