/** Reads the file of `--batch`, which is JSON Lines or a JSON array, as a stream of JSON Lines. */
import { createReadStream } from 'node:fs';
import { JSON_LINES } from '../../client/json-lines.js';
import { keepingStart, type LongBody } from '../../client/long-body.js';
import { SetupError } from '../../protocol/errors.js';
import { arrayToLines } from './array-to-lines.js';
import { readExactly, statReadable } from './local-file.js';

/** How far to look for a second line, in a file that begins with `[`. */
const MOST_HEAD_BYTES = 2 ** 20;

export interface BatchFile {
  lines: LongBody;
  /** If set, a "line" in the server's message is an item of the array. */
  isArray: boolean;
}

export async function openBatch(path: string): Promise<BatchFile> {
  const stats = path === '-' ? undefined : await statReadable(path, '--batch');
  const size = stats?.isFile() ? stats.size : undefined;
  const open = (): AsyncIterable<Buffer> => {
    if (size !== undefined) return readExactly(path, size);
    return stats ? createReadStream(path) : process.stdin;
  };
  const source = open()[Symbol.asyncIterator]();
  const head = await readHead(source);
  const isArray = !/\.(jsonl|ndjson)$/i.test(path) && isArrayStart(head.toString()) !== false;
  const toLines = (chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> => (isArray ? arrayToLines(chunks) : chunks);
  if (size === undefined) {
    const chunks = toLines(rejoin(head, source))[Symbol.asyncIterator]();
    return { isArray, lines: { type: JSON_LINES, ...keepingStart(chunks) } };
  }
  await source.return?.();
  // With a Content-Length, the server would take the batch before the checks at the file's end had been made.
  return { isArray, lines: { type: JSON_LINES, size, pieces: () => toLines(open()) } };
}

/** Reads until the format is known. */
async function readHead(source: AsyncIterator<Buffer>): Promise<Buffer> {
  let head: Buffer = Buffer.alloc(0);
  while (head.length < MOST_HEAD_BYTES && isArrayStart(head.toString()) === undefined) {
    const { done, value } = await source.next();
    if (done) break;
    head = Buffer.concat([head, value]);
  }
  // An empty file usually means a failed export or pipe.
  if (head.toString().trim() === '') throw new SetupError('The batch is empty. Give it JSON Lines, or a JSON array.');
  return head;
}

/** Undefined until it can be told. Each line of JSON Lines may itself be an array. */
function isArrayStart(head: string): boolean | undefined {
  const text = head.trim();
  if (text === '') return undefined;
  if (!text.startsWith('[')) return false;
  const lineEnd = text.indexOf('\n');
  return lineEnd === -1 ? undefined : !isJson(text.slice(0, lineEnd));
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

async function* rejoin(head: Buffer, rest: AsyncIterator<Buffer>): AsyncGenerator<Buffer> {
  yield head;
  yield* { [Symbol.asyncIterator]: () => rest };
}
