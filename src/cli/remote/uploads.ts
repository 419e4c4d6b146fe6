import { basename } from 'node:path';
import type { LongBody } from '../../client/long-body.js';
import { multipart, type Part } from '../../client/multipart.js';
import { SetupError } from '../../protocol/errors.js';
import { readExactly, statReadable } from './local-file.js';

/** The body of a submit with `--file`. It does not use `openAsBlob`, whose size is wrong from 4 GB. */
export async function formOf(input: Uint8Array | undefined, files: string[]): Promise<LongBody> {
  const parts: Part[] = [];
  for (const file of files) {
    const part = await partOf(file);
    if (parts.some(({ name }) => name === part.name))
      throw new SetupError(`--file names "${part.name}" twice. Give one file for each name.`);
    parts.push(part);
  }
  return { ...multipart(input, parts), isSizeExact: true };
}

async function partOf(flag: string): Promise<Part> {
  const [, name, path] = /^([^=]+)=(.+)$/s.exec(flag) ?? [];
  if (name === undefined || path === undefined)
    throw new SetupError(
      `--file takes NAME=PATH, not "${flag}". NAME is one of the task's uploads, as in csv=rows.csv.`,
    );
  if (name === 'input') throw new SetupError(`The input is not an upload. Give it after the task, as @${path}.`);
  const stats = await statReadable(path, '--file');
  if (!stats.isFile()) throw new SetupError(`"${path}" is not a regular file. Save it as one, and give --file that.`);
  return { name, fileName: basename(path), size: stats.size, pieces: () => readExactly(path, stats.size) };
}
