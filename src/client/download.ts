import type { Connection } from './connection.js';
import { sleep } from './sleep.js';

const RESUME_PAUSE_MS = 200;

/** Yields a stored file's bytes. It resumes a broken download, as a server drops a reader that pauses for long. */
export async function* download(
  connection: Connection,
  path: string,
  size: number,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  for (let offset = 0; offset < size; ) {
    // The link is its own credential, and may lead to a bucket that must not see the key.
    const headers = { Authorization: undefined, Range: offset > 0 ? `bytes=${offset}-` : undefined };
    const { status, stream } = await connection.send({ path, headers, signal, isFile: true });
    const reader = stream?.getReader();
    try {
      // A proxy may ignore the range, and send the whole file.
      for (let at = status === 206 ? offset : 0; ; ) {
        const { value } = (await reader?.read().catch(() => undefined)) ?? {};
        if (!value) break;
        const fresh = value.subarray(offset - at);
        at += value.length;
        offset += fresh.length;
        yield fresh;
      }
    } finally {
      reader?.cancel().catch(() => undefined);
    }
    if (offset < size) await sleep(RESUME_PAUSE_MS, signal);
  }
}
