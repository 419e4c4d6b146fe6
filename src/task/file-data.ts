/** A file's content, as users' code gives it. */
export type FileData = string | Uint8Array | ArrayBuffer | Blob | AsyncIterable<string | Uint8Array>;

/** `toError` is given the end of a sentence about whatever took the data. */
export function bytesOf(data: FileData, toError: (fault: string) => Error): AsyncIterable<Uint8Array> {
  if (data instanceof Blob) return data.stream();
  if (data instanceof ArrayBuffer) return asBytes([new Uint8Array(data)], toError);
  if (typeof data === 'string' || data instanceof Uint8Array) return asBytes([data], toError);
  if (typeof data?.[Symbol.asyncIterator] === 'function') return asBytes(data, toError);
  throw toError('takes text, bytes or a stream. For an object, pass JSON.stringify of it.');
}

async function* asBytes(
  chunks: Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>,
  toError: (fault: string) => Error,
): AsyncIterable<Uint8Array> {
  for await (const chunk of chunks) {
    if (typeof chunk === 'string') yield Buffer.from(chunk);
    else if (chunk instanceof Uint8Array) yield chunk;
    else throw toError('was given a stream, which must yield text or bytes.');
  }
}
