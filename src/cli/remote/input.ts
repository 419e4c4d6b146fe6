import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { messageOf, SetupError } from '../../protocol/errors.js';

/** Reads a submit's input or a signal's value: literal JSON, `@FILE`, or `-` for standard input. */
export async function readInput(
  argument: string | undefined,
  noun: 'input' | 'value',
): Promise<Uint8Array<ArrayBuffer> | undefined> {
  if (argument === undefined) return undefined;
  const bytes = await bytesOf(argument, noun);
  // The server would treat it as {}, but an empty input usually means an unset variable or a failed pipe.
  if (bytes.length === 0) throw new SetupError(`The ${noun} is empty. Give it some JSON, or leave it out to send {}.`);
  return new Uint8Array(bytes);
}

async function bytesOf(argument: string, noun: string): Promise<Buffer> {
  if (argument === '-') return buffer(process.stdin);
  if (!argument.startsWith('@')) return Buffer.from(argument);
  const path = argument.slice(1);
  try {
    return await readFile(path);
  } catch (error) {
    throw new SetupError(`Cannot read the ${noun} file "${path}" (${messageOf(error)}). Check the path after the @.`);
  }
}
