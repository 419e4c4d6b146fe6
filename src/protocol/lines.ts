const LINE_FEED = 0x0a;

/**
 * Yields each line's bytes, without the line feed. A last line needs none. `hold` is told how long the current line is
 * whenever more of it must be kept, and may throw. Node's `readline` has no such limit, and hides bad UTF-8.
 */
export async function* linesOf(
  chunks: AsyncIterable<Uint8Array>,
  hold: (bytes: number) => void = () => undefined,
): AsyncGenerator<Uint8Array> {
  let held = Buffer.alloc(0);
  let size = 0;
  // One growing buffer, since a list of one-byte chunks would take a hundred times their size.
  const keep = (piece: Uint8Array): Buffer => {
    hold(size + piece.length);
    if (size + piece.length > held.length) held = Buffer.concat([held], 2 * (size + piece.length));
    held.set(piece, size);
    size += piece.length;
    return held.subarray(0, size);
  };
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end !== -1; end = chunk.indexOf(LINE_FEED, start)) {
      const piece = chunk.subarray(start, end);
      const line = size === 0 ? piece : keep(piece);
      if (size > 0) [held, size] = [Buffer.alloc(0), 0];
      start = end + 1;
      yield line;
    }
    if (start < chunk.length) keep(chunk.subarray(start));
  }
  if (size > 0) yield held.subarray(0, size);
}
