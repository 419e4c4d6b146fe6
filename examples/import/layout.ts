/** How a file is laid out, from its first bytes. */
import { parse } from 'csv-parse/sync';
import { TaskError } from 'raincheck';
import { COLUMNS, columnsOf, REQUIRED_COLUMNS } from './contacts.js';
import { CSV_OPTIONS } from './rows.js';

export interface Layout {
  separator: string;
  /** The names in the first row that has anything in it. */
  header: string[];
}

const SEPARATORS = [',', ';', '\t'];
/** A byte-order mark, and Excel's line that names the separator. A spreadsheet shows neither as a row. */
const PREAMBLE = /^\uFEFF?(?:"?sep=([^"\r\n])"?\1*(?:\r\n|\n|\r|$))?/i;

/** The separator is the one that finds the required columns. `start` is the byte at which the rows begin. */
export function findSeparator(head: Buffer): { separator: string; start: number } {
  const [preamble = '', declared] = PREAMBLE.exec(head.toString()) ?? [];
  const start = Buffer.byteLength(preamble);
  const readings = (declared ? [declared] : SEPARATORS).map((separator) => ({
    separator,
    header: firstRow(head.subarray(start), separator),
  }));
  const fitting = readings.filter(({ header }) => missingFrom(header).length === 0);
  if (fitting.length > 1)
    throw new TaskError('invalid_header', 'The header fits more than one separator. Use only one kind in it.');
  // If none fits, the one that finds the most cells makes for the best message about what is missing.
  const best = fitting[0] ?? readings.reduce((one, other) => (other.header.length > one.header.length ? other : one));
  return { separator: best.separator, start };
}

export function checkHeader(header: string[]): void {
  const missing = missingFrom(header);
  if (missing.length > 0) {
    const found = header.slice(0, 10).map((name) => JSON.stringify(name.slice(0, 40)));
    const cause = `The first row has no column named "${missing.join('" or "')}". It has ${found.join(', ')}.`;
    const fix = 'Name the columns in the first row, with commas, semicolons or tabs between them.';
    throw new TaskError('invalid_header', `${cause} ${fix}`);
  }
  const columns = columnsOf(header);
  const repeated = COLUMNS.find((column) => columns.indexOf(column) !== columns.lastIndexOf(column));
  if (repeated) throw new TaskError('invalid_header', `Two columns are named "${repeated}". Rename or remove one.`);
}

function missingFrom(header: string[]): string[] {
  return REQUIRED_COLUMNS.filter((column) => !columnsOf(header).includes(column));
}

function firstRow(head: Buffer, delimiter: string): string[] {
  try {
    const [cells = []] = parse(head, { ...CSV_OPTIONS, delimiter, skip_records_with_empty_values: true, to: 1 });
    return cells.map((cell) => cell.trim());
  } catch {
    // Under the wrong separator, a header's quotes are out of place.
    return [];
  }
}
