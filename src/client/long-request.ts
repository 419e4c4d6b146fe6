/**
 * Sends a long body, in the way that suits the runtime. Node streams it. A browser streams a request only over HTTP/2,
 * if at all, so there it goes as one `Blob`, whose files the browser reads as it sends them.
 */
import { invalid, messageOf } from '../protocol/errors.js';
import { type LongBody, SourceFailure, type UploadListener } from './long-body.js';

export interface LongRequest extends UploadListener {
  url: string;
  headers: Record<string, string>;
  body: LongBody;
  signal: AbortSignal;
  fetch?: typeof fetch;
  /** Called whenever a streamed body moves on. It is never called where that cannot be seen. */
  onActivity(): void;
}

/** The little of `XMLHttpRequest` that is used, since Node's types do not have it. */
interface Xhr {
  upload: { onprogress(event: { loaded: number }): void };
  status: number;
  responseText: string;
  open(method: string, url: string): void;
  setRequestHeader(name: string, value: string): void;
  getResponseHeader(name: string): string | null;
  onloadend(): void;
  send(body: Blob): void;
  abort(): void;
}

const runtime = globalThis as unknown as { navigator?: { userAgent?: string }; XMLHttpRequest?: new () => Xhr };

export async function sendLong(request: LongRequest): Promise<Response> {
  const { url, headers, body, signal, onUpload, fetch: send = fetch } = request;
  // Other runtimes imitate `process`. Node 20 has no `navigator`.
  if (runtime.navigator ? runtime.navigator.userAgent?.startsWith('Node.js') : 'process' in runtime)
    return sendStream(request);
  const blob = await gather(body, signal);
  if (onUpload && runtime.XMLHttpRequest && !request.fetch)
    return sendByXhr(new runtime.XMLHttpRequest(), request, blob);
  return send(url, { method: 'POST', headers, body: blob, signal, redirect: 'manual' });
}

function sendStream({
  url,
  headers,
  body,
  signal,
  onUpload,
  onActivity,
  fetch: send = fetch,
}: LongRequest): Promise<Response> {
  const chunks = chunksOf(body);
  const stop = (): void => void chunks.return(undefined).catch(() => undefined);
  signal.addEventListener('abort', stop);
  let done = 0;
  return new Promise<Response>((resolve, reject) => {
    const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
      try {
        const next = await chunks.next();
        // Closing the stream of an abandoned try would pass off a part of the body as the whole.
        if (signal.aborted) return controller.error(signal.reason);
        onActivity();
        if (next.done) return controller.close();
        controller.enqueue(next.value);
        done += next.value.length;
        // Node gives the size of a file's `Blob` modulo 4 GB, though it reads all of the file.
        onUpload?.({ done, total: done <= (body.size ?? 0) ? body.size : undefined });
      } catch (cause) {
        reject(new SourceFailure('', { cause }));
        controller.error(cause);
      }
    };
    const init = {
      method: 'POST',
      headers: body.isSizeExact ? { ...headers, 'Content-Length': `${body.size}` } : headers,
      body: new ReadableStream({ pull }),
      duplex: 'half',
      signal,
      // Without these three, Node keeps all that it sends, to send again after a redirect or a 401.
      redirect: 'error',
      window: null,
      credentials: 'omit',
    };
    send(url, init as RequestInit).then(resolve, reject);
  });
}

async function* chunksOf(body: LongBody): AsyncGenerator<Uint8Array> {
  for await (const piece of body.pieces()) {
    if (ArrayBuffer.isView(piece)) yield piece;
    else yield* read(piece);
  }
}

async function* read(blob: Blob): AsyncIterable<Uint8Array> {
  try {
    yield* blob.stream() as unknown as AsyncIterable<Uint8Array>;
  } catch (cause) {
    throw invalid(`An upload cannot be read (${messageOf(cause)}). Its file must not change until it is sent.`, cause);
  }
}

async function gather(body: LongBody, signal: AbortSignal): Promise<Blob> {
  const blobs: Blob[] = [];
  try {
    for await (const piece of body.pieces()) {
      signal.throwIfAborted();
      blobs.push(new Blob([piece as Blob]));
    }
  } catch (cause) {
    throw new SourceFailure('', { cause });
  }
  return new Blob(blobs);
}

/** A browser's `fetch` does not say how much it has sent. */
function sendByXhr(xhr: Xhr, { url, headers, signal, onUpload }: LongRequest, blob: Blob): Promise<Response> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener('abort', () => xhr.abort());
    xhr.upload.onprogress = ({ loaded }) => onUpload?.({ done: loaded, total: blob.size });
    xhr.onloadend = () => {
      const { status, responseText } = xhr;
      if (status === 0) return reject(new Error('the request failed'));
      const retryAfter = xhr.getResponseHeader('retry-after') ?? '';
      resolve(new Response(responseText || null, { status, headers: { 'retry-after': retryAfter } }));
    };
    xhr.open('POST', url);
    for (const [name, value] of Object.entries(headers)) xhr.setRequestHeader(name, value);
    xhr.send(blob);
  });
}
