import { open } from 'node:fs/promises';
import { pipeline, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import { TaskError } from 'raincheck';
import { splitLines } from './lines.js';

/** Some lines of a log, and how far into the file, in bytes as stored, the reading has come. */
export interface Batch {
  lines: string[];
  done: number;
  total: number;
}

const CHUNK_BYTES = 256 * 1024;
const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);
const GZIP_FAULTS = ['Z_BUF_ERROR', 'Z_DATA_ERROR'];

/** A log's bytes as they are stored, in the logs folder or as an upload. */
export interface StoredLog {
  size: number;
  /** `end` is inclusive. */
  open(range: { start: number; end: number }): Readable | Promise<Readable>;
}

/** Reads up to the size that the file had when opened: a live log never stops growing. */
export async function* readLogFile(path: string, name: string, signal: AbortSignal): AsyncGenerator<Batch> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    // The file is read twice, for its first bytes and for its lines, so the first stream must leave it open.
    const options = { highWaterMark: CHUNK_BYTES, autoClose: false };
    yield* readLog({ size, open: (range) => file.createReadStream({ ...range, ...options }) }, name, signal);
  } finally {
    await file.close();
  }
}

/** Streams a plain or gzipped log. */
export async function* readLog(log: StoredLog, name: string, signal: AbortSignal): AsyncGenerator<Batch> {
  const total = log.size;
  if (total === 0) return;
  let done = 0;
  async function* chunks(): AsyncGenerator<Buffer> {
    for await (const chunk of await log.open({ start: 0, end: total - 1 })) {
      done += chunk.length;
      yield chunk;
    }
  }
  try {
    const gzipped = await isGzip(log);
    const stored = Readable.from(chunks(), { objectMode: false });
    const text = (gzipped ? gunzip(stored) : stored).setEncoding('utf8');
    for await (const lines of splitLines(text)) {
      signal.throwIfAborted();
      yield { lines, done, total };
    }
  } catch (error) {
    if (!GZIP_FAULTS.includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    // Figures from the readable part would pass for those of the whole log.
    throw new TaskError(
      'damaged_log',
      `The gzip file ${JSON.stringify(name)} is cut short or damaged. Copy it again, or save what is left of it with zcat and submit that.`,
    );
  }
}

async function isGzip(log: StoredLog): Promise<boolean> {
  return GZIP_MAGIC.equals(await buffer(await log.open({ start: 0, end: GZIP_MAGIC.length - 1 })));
}

function gunzip(stored: Readable): Readable {
  // The callback has nothing to do: a failure of either stream reaches whoever reads the last one.
  return pipeline(stored, createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
}
