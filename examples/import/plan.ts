/** Reads a file once to check it and to cut it into parts. Only a reading from the start can tell where a row ends. */
import { buffer } from 'node:stream/consumers';
import { TaskError } from 'raincheck';
import { refuseOtherFormats } from './encoding.js';
import { checkHeader, findSeparator, type Layout } from './layout.js';
import { MAX_ROW_BYTES, readRows } from './rows.js';

export interface Part {
  /** Whole rows. `end` is inclusive. */
  range: { start: number; end: number };
  rowsBefore: number;
}

export async function planParts(
  open: (range: { start?: number; end?: number }) => Promise<AsyncIterable<Buffer>>,
  onProgress: (bytes: number) => void,
): Promise<{ layout: Layout; parts: Part[] }> {
  const partBytes = Number(process.env.IMPORT_PART_BYTES) || 256 * 1024;
  const head = await buffer(await open({ end: MAX_ROW_BYTES }));
  refuseOtherFormats(head);
  const { separator, start } = findSeparator(head);

  let header: string[] | undefined;
  const parts: Part[] = [];
  let next = { start, rowsBefore: 0 };
  for await (const { number, cells, bytesRead } of readRows(await open({ start }), separator)) {
    const end = start + bytesRead - 1;
    const last = parts.at(-1);
    if (!header) {
      checkHeader(cells);
      header = cells;
    } else if (last && end - last.range.start < partBytes) {
      last.range.end = end;
    } else {
      parts.push({ range: { start: next.start, end }, rowsBefore: next.rowsBefore });
      onProgress(end);
    }
    next = { start: end + 1, rowsBefore: number };
  }
  if (!header || parts.length === 0)
    throw new TaskError('empty_csv', 'The file has no rows to import. Check that you saved the right sheet.');
  return { layout: { separator, header }, parts };
}
