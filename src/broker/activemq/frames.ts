/**
 * STOMP 1.2 frames, through the library's parser and writer. Its `Client` is not used: it reads the header
 * `C:\reports` as having a carriage return, and so would send a reply with another correlation id.
 */
import { isUtf8 } from 'node:buffer';
import { FrameImpl, Parser } from '@stomp/stompjs';
import { MAX_HEADER_BYTES } from './destinations.js';

export type Headers = Record<string, string | undefined>;

export interface Frame {
  command: string;
  headers: Headers;
  body: Uint8Array;
}

const ESCAPED: Record<string, string> = { r: '\r', n: '\n', c: ':', '\\': '\\' };
const escapeValue = (value: string): string =>
  value.replace(/[\\\r\n:]/g, (found) => `\\${Object.keys(ESCAPED).find((letter) => ESCAPED[letter] === found)}`);
const unescapeValue = (value: string): string =>
  value.replace(/\\([rnc\\])/g, (_, letter) => ESCAPED[letter] as string);

/** Escapes the headers of CONNECT too: ActiveMQ unescapes them, though the standard says not to. */
export function writeFrame(command: string, given: Headers, body?: string): string {
  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(given)) {
    if (value === undefined) continue;
    headers[name] = escapeValue(value);
    if (Buffer.byteLength(headers[name]) > MAX_HEADER_BYTES) {
      throw new Error(`The ${name} header is past ActiveMQ's limit of ${MAX_HEADER_BYTES} bytes. Use a shorter one.`);
    }
  }
  return FrameImpl.marshall({ command, headers, body }) as string;
}

/** Returns a function that takes the socket's bytes as they arrive. */
export function frameReader(onFrame: (frame: Frame) => void): (chunk: Uint8Array) => void {
  const parser = new Parser(
    ({ command = '', headers, binaryBody = new Uint8Array() }) => {
      // Of a repeated header, the first counts.
      const entries = headers.toReversed().map(([name, value]) => [name, unescapeValue(value)]);
      const named: Headers = Object.fromEntries(entries);
      onFrame({ command, headers: named, body: 'content-length' in named ? binaryBody : fromJavaText(binaryBody) });
    },
    () => undefined,
  );
  return (chunk) => parser.parseChunk(chunk as unknown as ArrayBuffer);
}

/** A JMS `TextMessage` comes with no length, and in Java's UTF-8, which encodes each half of an emoji separately. */
function fromJavaText(bytes: Uint8Array): Uint8Array {
  if (isUtf8(bytes)) return bytes;
  const half = (pair: string, at: number): number =>
    0xd000 | ((pair.charCodeAt(at + 1) & 0x3f) << 6) | (pair.charCodeAt(at + 2) & 0x3f);
  const join = (pair: string): string =>
    Buffer.from(String.fromCharCode(half(pair, 0), half(pair, 3))).toString('latin1');
  const text = Buffer.from(bytes).toString('latin1');
  return Buffer.from(text.replace(/\xed[\xa0-\xaf][\x80-\xbf]\xed[\xb0-\xbf][\x80-\xbf]/g, join), 'latin1');
}
