/** `ctx.file`. */

import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { folderKey, urlName } from '../../files/layout.js';
import { FILE_URL_PREFIX, type FileLink } from '../../protocol/wire.js';
import { currentStep } from '../../steps/step.js';
import type { FileData } from '../../task/context.js';
import { usageError } from './resources.js';
import type { Run } from './run.js';

const LONGEST_NAME = 255;

export async function storeFile(
  run: Run,
  name: string,
  data: FileData,
  givenType: string | undefined,
): Promise<FileLink> {
  // A stream can fail before we start to read it, and with no listener that would end the process.
  if (data instanceof Readable) data.on('error', () => undefined);
  if (typeof name !== 'string' || name.length === 0 || name.length > LONGEST_NAME) {
    throw usageError(
      `ctx.file needs a name of 1 to ${LONGEST_NAME} characters first, as in ctx.file('report.csv', text).`,
    );
  }
  if (givenType !== undefined && !/^[\w.+-]+\/[\w.+-]+(\s*;[ -~]{1,200})?$/.test(givenType)) {
    throw usageError('The type given to ctx.file must be a media type, such as "text/csv".');
  }
  if (run.ended) throw usageError('ctx.file was called after the attempt had ended. Await it before you return.');
  const { job, resources, channel } = run;
  const chunks = limitSize(resources.setup.maxFileBytes, toChunks(data));
  // Report this before any await, so that the attempt cannot end without the store knowing that it has a folder.
  const made = run.claimFolder();
  const step = run.replay && currentStep(run.replay);
  await channel.flush();

  const files = await resources.files.get();
  const type = givenType ?? ((await import('mime-types')).lookup(name) || defaultType(data));
  const token = randomBytes(24).toString('base64url');
  const size = await files.put(`${folderKey(job.storeId, job)}/${token}`, chunks, run.controller.signal);
  made.push({ token, name, type, size });
  step?.call.files.push({ token, name, type, size });
  return { name, type, size, url: `${FILE_URL_PREFIX}${job.id}/${token}/${urlName(name)}` };
}

function defaultType(data: FileData): string {
  return typeof data === 'string' ? 'text/plain' : 'application/octet-stream';
}

function toChunks(data: FileData): AsyncIterable<Uint8Array> {
  if (data instanceof ArrayBuffer) return asBytes([new Uint8Array(data)]);
  if (typeof data === 'string' || data instanceof Uint8Array) return asBytes([data]);
  if (typeof data?.[Symbol.asyncIterator] === 'function') return asBytes(data);
  throw usageError('ctx.file takes text, bytes or a stream. For an object, pass JSON.stringify of it.');
}

async function* limitSize(limit: number, chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > limit) throw usageError(`The file is past the limit of ${limit} bytes. Split it, or raise --max-file.`);
    yield chunk;
  }
}

async function* asBytes(
  chunks: Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>,
): AsyncIterable<Uint8Array> {
  for await (const chunk of chunks) {
    if (typeof chunk === 'string') yield Buffer.from(chunk);
    else if (chunk instanceof Uint8Array) yield chunk;
    else throw usageError('The stream given to ctx.file must yield text or bytes.');
  }
}
