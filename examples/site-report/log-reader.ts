import { type FileHandle, open } from 'node:fs/promises';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { TaskError } from 'raincheck';
import { splitLines } from './lines.js';

/** Some lines of a log, and how far into the file, in bytes on disk, the reading has come. */
export interface Batch {
  lines: string[];
  done: number;
  total: number;
}

const CHUNK_BYTES = 256 * 1024;
const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);
const GZIP_FAULTS = ['Z_BUF_ERROR', 'Z_DATA_ERROR'];

/** Streams a plain or gzipped log, up to the size that it had when opened: a live log never stops growing. */
export async function* readLog(path: string, name: string, signal: AbortSignal): AsyncGenerator<Batch> {
  const file = await open(path);
  try {
    const { size: total } = await file.stat();
    if (total === 0) return;
    const gzipped = await isGzip(file);
    const stored = file.createReadStream({ start: 0, end: total - 1, highWaterMark: CHUNK_BYTES });
    const text = (gzipped ? gunzip(stored) : stored).setEncoding('utf8');
    for await (const lines of splitLines(text)) {
      signal.throwIfAborted();
      yield { lines, done: stored.bytesRead, total };
    }
  } catch (error) {
    if (!GZIP_FAULTS.includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    // Figures from the readable part would pass for those of the whole log.
    throw new TaskError(
      'damaged_log',
      `The gzip file ${JSON.stringify(name)} is cut short or damaged. Copy it again, or save what is left of it with zcat and submit that.`,
    );
  } finally {
    await file.close();
  }
}

async function isGzip(file: FileHandle): Promise<boolean> {
  const { buffer } = await file.read({ buffer: Buffer.alloc(GZIP_MAGIC.length), position: 0 });
  return buffer.equals(GZIP_MAGIC);
}

function gunzip(stored: Readable): Readable {
  // The callback has nothing to do: a failure of either stream reaches whoever reads the last one.
  return pipeline(stored, createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
}
