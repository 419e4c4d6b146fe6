/** The rejected rows as CSV, with the upload's own separator and columns, so that they can be fixed and sent again. */
import { stringify } from 'csv-stringify/sync';
import type { Layout } from './layout.js';
import type { Row } from './rows.js';

/** Also after a separator or a line break: a spreadsheet that expects another separator starts a cell there. */
const BEFORE_FORMULA = /(?:^|[,;\t\n])[ "]*(?=[=+\-@＝＋－＠])/g;

/** Excel needs the byte-order mark to read UTF-8. */
export function rejectedHeader({ header, separator }: Layout): string {
  return `\uFEFF${line(['row', 'reason', ...header], separator)}`;
}

export function rejectedLine({ number, cells }: Row, reason: string, { separator }: Layout): string {
  return line([String(number), reason, ...cells], separator);
}

function line(cells: string[], separator: string): string {
  const asText = cells.map((cell) => cell.replace(BEFORE_FORMULA, "$&'"));
  // A `sep=` line can name any character, and this file has no such line.
  const delimiter = /[;\t]/.test(separator) ? separator : ',';
  return stringify([asText], { delimiter, record_delimiter: 'windows', quoted: true });
}
