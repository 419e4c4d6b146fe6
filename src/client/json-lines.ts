/** Writes a batch's inputs. */
import { invalid, messageOf } from '../protocol/errors.js';
import { writeInput } from '../protocol/plain.js';
import { keepingStart, type LongBody } from './long-body.js';

export const JSON_LINES = 'application/x-ndjson';
const CHUNK_CHARACTERS = 64 * 1024;
/** A slow source's lines are not held back for longer, since a server drops a connection that falls silent. */
const CHUNK_MS = 1000;

export type Inputs<Input> = (Iterable<Input> | AsyncIterable<Input>) & object;

export function jsonLines(inputs: Inputs<unknown>): LongBody {
  if (typeof inputs !== 'object' || !inputs || !(Symbol.iterator in inputs || Symbol.asyncIterator in inputs))
    throw invalid('A batch needs its inputs as an array, or as any other iterable.');
  if (Array.isArray(inputs)) return { type: JSON_LINES, pieces: () => chunksOf(inputs) };
  return { type: JSON_LINES, ...keepingStart(chunksOf(inputs)) };
}

async function* chunksOf(inputs: Inputs<unknown>): AsyncGenerator<Uint8Array> {
  const encoder = new TextEncoder();
  let [text, index, sentAt] = ['', 0, Date.now()];
  for await (const input of inputs) {
    text += `${lineOf(input, index++)}\n`;
    if (text.length < CHUNK_CHARACTERS && Date.now() - sentAt < CHUNK_MS) continue;
    yield encoder.encode(text);
    [text, sentAt] = ['', Date.now()];
  }
  if (text) yield encoder.encode(text);
}

function lineOf(input: unknown, index: number): string {
  try {
    return input === undefined ? '{}' : writeInput(input);
  } catch (cause) {
    throw invalid(`Line ${index + 1}: ${messageOf(cause)}`, cause);
  }
}
