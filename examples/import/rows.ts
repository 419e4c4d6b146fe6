import { pipeline } from 'node:stream';
import { CsvError, type Options, parse } from 'csv-parse';
import { TaskError } from 'raincheck';
import { onlyUtf8, SAVE_AGAIN } from './encoding.js';

export interface Row {
  /** As a spreadsheet shows it: a blank row counts, and a line break within a cell does not. */
  number: number;
  cells: string[];
  /** How many bytes have been read, with this row's line end. */
  bytesRead: number;
}

export const MAX_ROW_BYTES = 2 ** 20;
const EXCEL_COLUMNS = 16_384;

/** Quotes are read strictly, because a lenient reading of a stray one can merge rows unnoticed. */
export const CSV_OPTIONS: Options = {
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_column_count: true,
  skip_empty_lines: true,
  trim: true,
  max_record_size: MAX_ROW_BYTES,
  // The limit on size does not count separators, so a row of nothing else could fill the memory.
  ignore_last_delimiters: EXCEL_COLUMNS + 1,
};

const FAULTS: Record<string, string> = {
  CSV_QUOTE_NOT_CLOSED: 'opens a quote that is never closed. The file may be cut short',
  CSV_MAX_RECORD_SIZE: 'is longer than 1 MB, or opens a quote that is never closed',
};

/** Yields the rows that have anything in them. */
export async function* readRows(bytes: AsyncIterable<Buffer>, separator: string, rowsBefore = 0): AsyncGenerator<Row> {
  const parser = parse({ ...CSV_OPTIONS, delimiter: separator, info: true });
  try {
    // The callback has nothing to do: a failure of either stream reaches whoever reads the last one.
    for await (const { record, info } of pipeline(onlyUtf8(bytes), parser, () => {})) {
      const cells = (record as string[]).map((cell) => cell.trim().replace(/\r\n?/g, '\n'));
      const number = rowsBefore + info.records + info.empty_lines;
      if (cells.some(Boolean)) yield { number, cells, bytesRead: info.bytes };
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const number = rowsBefore + parser.info.records + parser.info.empty_lines + 1;
    const fault = FAULTS[error.code] ?? 'has a quote (") out of place, so it is not clear where its cells end';
    throw new TaskError('invalid_csv', `Row ${number} ${fault}. Check that row. ${SAVE_AGAIN}`);
  }
}
