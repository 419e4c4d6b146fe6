/** Adapts the Fetch API's `Request` and `Response` to the streams that the HTTP handler reads and writes. */
import type { IncomingHttpHeaders } from 'node:http';
import { Readable, Writable } from 'node:stream';
import { invalid, RaincheckError } from '../../protocol/errors.js';
import { type Connection, type HttpRequest, type HttpResponse, type ResponseHeaders, STALL_MS } from './transport.js';

/** A large body is enqueued in pieces, so a result does not count as fetched when the server has only buffered it. */
const PIECE_BYTES = 65_536;
const STATUSES_WITHOUT_BODY = [204, 205, 304];
/** How much of a refused body is read and discarded, so that its connection can be reused. */
const DISCARD_BYTES = 64 * 2 ** 20;

/** Resolves as soon as `handle` has written the status and headers. The body streams afterwards. */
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
      // This reference also keeps `source` alive. The signal of a garbage-collected Request no longer fires.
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
  /** Always true: an unread body is discarded after the reply. Cancelling it would cut the connection too soon. */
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
    this.#readChunk().then(
      (chunk) => this.push(chunk),
      (error: Error) => this.destroy(error),
    );
  }

  /** Readers see the error through `errored`. Passing it on would emit an unhandled event, and end the process. */
  override _destroy(_error: Error | null, done: () => void): void {
    this.#discardRest().catch(() => undefined);
    done();
  }

  /** The host server discards an untouched body, but a partly read one would block its connection. */
  async #discardRest(): Promise<void> {
    if (!this.#reader || this.readableEnded) return;
    for (let size = 0; size < DISCARD_BYTES; ) {
      const { value } = await this.#reader.read();
      if (!value) return;
      size += value.length;
    }
    await this.#reader.cancel();
  }

  /** Opens the body on first use, because `authenticate` may clone the request, which replaces its body stream. */
  async #readChunk(): Promise<Uint8Array | null> {
    if (!this.#reader && this.source.bodyUsed) {
      const fix = 'Have its middleware, or "authenticate", read request.clone() instead.';
      throw new RaincheckError('unsupported_type', `This server has read the body before Raincheck could. ${fix}`);
    }
    const { method, headers } = this;
    const announcesBody = Number(headers['content-length']) || headers['transfer-encoding'];
    if (announcesBody && (method === 'GET' || method === 'HEAD')) {
      const fix = 'Send it with POST, or have Raincheck mounted with handler().';
      throw invalid(`This server drops the body of a ${method} request. ${fix}`);
    }
    this.#reader ??= this.source.body?.getReader();
    return (await this.#reader?.read())?.value ?? null;
  }
}

/** Applies back-pressure: a write completes only once the reader has asked for every piece of it. */
class FetchResponse extends Writable implements HttpResponse {
  headersSent = false;
  #body: ReadableStreamDefaultController<Uint8Array> | undefined;
  /** Continues the write that is waiting for the reader. */
  #resume: (() => void) | undefined;
  #isReaderWaiting = false;
  #stallTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly isHead: boolean,
    private readonly send: (response: Response) => void,
  ) {
    super();
    // Waits for 'close', so that the host server cancels first. It would otherwise log each hang-up as a failure.
    this.once('close', () => this.#failIfUnfinished());
  }

  writeHead(status: number, headers: ResponseHeaders): this {
    const body = this.isHead || STATUSES_WITHOUT_BODY.includes(status) ? null : this.#openBody();
    this.send(new Response(body, { status, headers: headers as Record<string, string> }));
    this.headersSent = true;
    if (this.closed) this.#failIfUnfinished();
    return this;
  }

  override _write(chunk: Buffer, encoding: BufferEncoding, done: () => void): void {
    if (!this.#body || chunk.length === 0) {
      done();
      return;
    }
    this.#onNextPull(() => {
      this.#body?.enqueue(chunk.subarray(0, PIECE_BYTES));
      this._write(chunk.subarray(PIECE_BYTES), encoding, done);
    });
  }

  override _final(done: () => void): void {
    if (!this.#body) {
      done();
      return;
    }
    this.#onNextPull(() => {
      this.#body?.close();
      done();
    });
  }

  override _destroy(_error: Error | null, done: () => void): void {
    clearTimeout(this.#stallTimer);
    this.#resume = undefined;
    done();
  }

  #openBody(): ReadableStream<Uint8Array> {
    const pull = (): void => {
      const resume = this.#resume;
      clearTimeout(this.#stallTimer);
      this.#resume = undefined;
      this.#isReaderWaiting = !resume;
      resume?.();
    };
    const start = (body: ReadableStreamDefaultController<Uint8Array>): void => {
      this.#body = body;
    };
    return new ReadableStream({ start, pull, cancel: () => void this.destroy() }, { highWaterMark: 0 });
  }

  #onNextPull(write: () => void): void {
    if (this.#isReaderWaiting) {
      this.#isReaderWaiting = false;
      write();
      return;
    }
    this.#resume = write;
    // The timer also frees a Response that a middleware drops without cancelling it.
    this.#stallTimer = setTimeout(() => this.destroy(), STALL_MS).unref();
  }

  #failIfUnfinished(): void {
    if (!this.writableFinished) this.#body?.error(new DOMException('The answer was cut short.', 'AbortError'));
  }
}
