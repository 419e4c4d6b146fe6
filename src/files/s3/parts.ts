/** Cuts a stream of unknown length into the parts of an upload. */

const MIB = 2 ** 20;
const MIN_PART_BYTES = 8 * MIB;
const MAX_PARTS = 10_000;

/** R2 needs parts of equal size, chosen before the file's length is known. So the size follows from the file limit. */
export function partSizeFor(maxFileBytes: number): number {
  return Math.max(MIN_PART_BYTES, Math.ceil(maxFileBytes / MAX_PARTS / MIB) * MIB);
}

export interface Part {
  /** From 1. */
  number: number;
  bytes: Buffer;
  last: boolean;
}

/**
 * There is always a last part, which is empty only if the whole stream is. Put a part's bytes in `spare` once
 * they have been sent. V8 would let several parts' worth of garbage pile up before it collected any.
 */
export async function* cutIntoParts(
  data: AsyncIterable<Uint8Array>,
  size: number,
  spare: Buffer[] = [],
): AsyncGenerator<Part> {
  let number = 1;
  let buffer: Buffer = Buffer.alloc(0);
  let filled = 0;
  for await (let chunk of data) {
    while (chunk.length > 0) {
      if (filled === size) {
        if (number === MAX_PARTS) throw new Error(`The file needs more than the ${MAX_PARTS} parts that S3 allows.`);
        yield { number: number++, bytes: buffer, last: false };
        buffer = spare.pop() ?? Buffer.allocUnsafe(size);
        filled = 0;
      } else if (filled === buffer.length) {
        // The first part grows with its data, since most files are small.
        buffer = Buffer.concat([buffer], Math.min(size, 2 * filled + chunk.length));
      }
      const piece = chunk.subarray(0, buffer.length - filled);
      buffer.set(piece, filled);
      filled += piece.length;
      chunk = chunk.subarray(piece.length);
    }
  }
  yield { number, bytes: buffer.subarray(0, filled), last: true };
}
