import { on } from 'node:events';
import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import { Busboy, type BusboyHeaders } from '@fastify/busboy';
import { untilAborted } from '../../files/until-aborted.js';
import type { Part } from '../../operations/submit/uploads.js';
import { invalid, messageOf, RaincheckError } from '../../protocol/errors.js';

/** The most that one part's boundary and headers may take. */
export const PART_HEADER_BYTES = 16_384;

/** Browsers, curl and Python write a quote or a line break in a file's name like this. */
const ESCAPED = /%(22|0D|0A)/g;

/** Yields the parts of a `multipart/form-data` body as they arrive. Each must be read to its end before the next. */
export async function* partsOf(headers: IncomingHttpHeaders, body: Readable, mostParts: number): AsyncGenerator<Part> {
  const failing = new AbortController();
  const { signal } = failing;
  const fail = (error: unknown): void => failing.abort(error instanceof RaincheckError ? error : malformed(error));
  try {
    const parser = new Busboy({
      headers: headers as BusboyHeaders,
      // A field is streamed too, so a file needs no name, and the input may come from a file.
      isPartAFile: () => true,
      preservePath: true,
      // One part too many is let through, to be refused by name.
      limits: { parts: mostParts + 1, headerSize: PART_HEADER_BYTES },
    });
    parser.on('error', fail).on('file', (_name, data) => data.on('error', fail));
    const files = on(parser, 'file', { close: ['finish'], signal });
    body.on('error', fail).pipe(parser);
    let count = 0;
    for await (const [name = '', data, fileName, , type] of files) {
      count++;
      yield {
        name,
        fileName: fileName?.replace(ESCAPED, decodeURIComponent),
        type,
        data: untilAborted(quietly(data, fail), signal),
      };
    }
    if (partsSeenBy(parser) > count) throw new Error('a part has no usable "Content-Disposition: form-data" header');
  } catch (error) {
    fail(error);
    throw signal.reason;
  } finally {
    body.destroy();
  }
}

/** The parser skips a part that it cannot name, and only this private count shows that it did. */
function partsSeenBy(parser: object): number {
  return (parser as { _parser?: { _nparts?: number } })._parser?._nparts ?? 0;
}

/** The parser's own errors must not reach the reader, who could not tell them from a failure to store the file. */
async function* quietly(data: Readable, fail: (error: unknown) => void): AsyncIterable<Uint8Array> {
  try {
    yield* data;
  } catch (error) {
    fail(error);
  }
}

function malformed(error: unknown): RaincheckError {
  const fix = 'Send all of it, and let your client set the Content-Type, with its boundary.';
  return invalid(`The body is not valid multipart/form-data (${messageOf(error)}). ${fix}`);
}
