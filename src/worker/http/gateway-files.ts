/** A remote attempt's files, from its handler's process. Each transfer goes on through a gateway's outage. */
import { randomUUID } from 'node:crypto';
import { type FileHandle, open, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { type FileAddress, parseLink, urlName } from '../../files/layout.js';
import { untilAborted } from '../../files/until-aborted.js';
import type { RaincheckError } from '../../protocol/errors.js';
import { FILE_URL_PREFIX, type FileLink } from '../../protocol/wire.js';
import { shortLease, WORK_FILE_PATH } from '../../protocol/work.js';
import { TaskError } from '../../task/task-error.js';
import type { AttemptFiles } from '../child/attempt-files.js';
import type { Job } from '../messages.js';
import { Connection, type GatewayAddress } from './connection.js';

const AGAIN_MS = 250;
const PATIENCE_MS = 60_000;
const CHUNK_BYTES = 2 ** 18;

export function gatewayFiles(address: GatewayAddress): AttemptFiles {
  const connection = new Connection(address);
  return {
    async put(job, { name, type, chunks, isWhole }, signal) {
      const whole = isWhole ? await buffer(chunks) : undefined;
      const spool = whole ? undefined : await spooled(untilAborted(chunks, signal));
      try {
        const path = pathFor(job, { name, type });
        const headers = {
          'content-type': 'application/octet-stream',
          'content-length': whole?.length ?? (await (spool as FileHandle).stat()).size,
        };
        for (;;) {
          const body = whole ?? Readable.from(contentOf(spool as FileHandle), { objectMode: false });
          const link = await connection
            .json<FileLink>({ method: 'PUT', path, headers, body, patienceMs: PATIENCE_MS, signal })
            .catch((error: RaincheckError) => waitOrThrow(error, signal));
          if (link) return { token: (parseLink(link) as FileAddress).token, size: link.size };
        }
      } finally {
        await spool?.close();
      }
    },

    async *read(job, { id, token, name, size }, { start, end }, signal) {
      const url = `${FILE_URL_PREFIX}${id}/${token}/${urlName(name)}`;
      for (let next = start; next <= end; ) {
        try {
          const path = pathFor(job, { url, start: `${next}`, end: `${end}`, size: `${size}` });
          const response = await connection.send({ method: 'GET', path, patienceMs: PATIENCE_MS, signal });
          for await (const chunk of response as AsyncIterable<Buffer>) {
            next += chunk.length;
            yield chunk;
          }
        } catch (error) {
          await waitOrThrow(connection.unreachable(error), signal);
        }
      }
    },

    // The gateway looks, when it stores the result.
    stillHas: async () => true,
  };
}

function pathFor(job: Job, query: Record<string, string>): string {
  return `${WORK_FILE_PATH}?${new URLSearchParams({ lease: shortLease(job), ...query })}`;
}

/** A stream cannot be sent twice, so it goes to a temporary file. That has no name, so even a kill leaves nothing behind. */
async function spooled(chunks: AsyncIterable<Uint8Array>): Promise<FileHandle> {
  const path = join(tmpdir(), `raincheck-${randomUUID()}`);
  const file = await open(path, 'wx+', 0o600);
  try {
    await rm(path);
    await writeFile(file, chunks);
    return file;
  } catch (error) {
    await file.close();
    throw error;
  }
}

/** Unlike a read stream, this leaves the file open when it is cut short. */
async function* contentOf(file: FileHandle): AsyncGenerator<Buffer> {
  for (let position = 0; ; ) {
    const { bytesRead, buffer: chunk } = await file.read(Buffer.allocUnsafe(CHUNK_BYTES), { position });
    if (bytesRead === 0) return;
    position += bytesRead;
    yield chunk.subarray(0, bytesRead);
  }
}

async function waitOrThrow({ code, message }: RaincheckError, signal: AbortSignal): Promise<undefined> {
  signal.throwIfAborted();
  if (code === 'unavailable') return sleep(AGAIN_MS, undefined, { signal });
  if (code === 'not_found') throw new TaskError(code, message);
  throw code === 'too_large' || code === 'invalid_input' ? new TaskError('handler_error', message) : new Error(message);
}
