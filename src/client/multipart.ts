/** Writes a submit with uploads. `FormData` would not tell how much has been sent. */
import { invalid } from '../protocol/errors.js';
import type { LongBody } from './long-body.js';
import { randomKey } from './random-key.js';

/** A `File` has a name and a type, and a `Blob` a type. */
export type Upload = Blob | string | ArrayBuffer | ArrayBufferView;

export interface Part {
  name: string;
  fileName?: string;
  type?: string;
  size: number;
  pieces: LongBody['pieces'];
}

export function multipart(input: string | Uint8Array | undefined, files: Part[]): LongBody {
  const boundary = randomKey();
  // Small files go first, so that a fault in one is found before a large one is sent.
  const bySize = files.toSorted((one, other) => one.size - other.size);
  const parts = input === undefined ? bySize : [partOf('input', input), ...bySize];
  const encode = (text: string): Uint8Array => new TextEncoder().encode(text);
  const heads = parts.map((part, index) => encode(`${index > 0 ? '\r\n' : ''}--${boundary}\r\n${headersOf(part)}\r\n`));
  const end = encode(`\r\n--${boundary}--\r\n`);
  return {
    type: `multipart/form-data; boundary=${boundary}`,
    size: parts.reduce((sum, { size }, index) => sum + size + (heads[index] as Uint8Array).length, end.length),
    async *pieces() {
      for (const [index, part] of parts.entries()) {
        yield heads[index] as Uint8Array;
        yield* part.pieces();
      }
      yield end;
    },
  };
}

/** Copies text and bytes, so that every try sends the same. */
export function partsOf(uploads: Record<string, Upload | undefined> | undefined): Part[] {
  return Object.entries(uploads ?? {}).flatMap(([name, upload]) => (upload === undefined ? [] : partOf(name, upload)));
}

function partOf(name: string, upload: Upload): Part {
  // `instanceof` would miss a value from another frame or test context.
  const kind = Object.prototype.toString.call(upload).slice(8, -1);
  const isBlob = kind === 'Blob' || kind === 'File';
  if (!isBlob && kind !== 'String' && kind !== 'ArrayBuffer' && !ArrayBuffer.isView(upload)) {
    const fix = 'For a file in Node, use fs.openAsBlob(path).';
    throw invalid(`The upload "${name}" must be a Blob, a File, a string or bytes. ${fix}`);
  }
  const blob = (isBlob ? upload : new Blob([upload as string])) as Blob & { name?: string };
  const type = blob.type || (kind === 'String' ? 'text/plain' : undefined);
  return { name, fileName: blob.name, type, size: blob.size, pieces: () => [blob] };
}

function headersOf({ name, fileName, type = 'application/octet-stream' }: Part): string {
  const file = fileName ? `; filename=${quoted(fileName)}` : '';
  return `Content-Disposition: form-data; name=${quoted(name)}${file}\r\nContent-Type: ${type}\r\n`;
}

function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&').replace(/\p{Cc}/gu, encodeURIComponent)}"`;
}
