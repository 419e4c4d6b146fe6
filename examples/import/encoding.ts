/** Only UTF-8 is read. The other encodings cannot be told apart for certain, and a wrong guess would garble names. */
import { TaskError } from 'raincheck';

export const SAVE_AGAIN = 'In your spreadsheet, save it as "CSV UTF-8", and upload that.';

/** By a file's first bytes, in hex. */
const OTHER_FORMATS: [RegExp, string][] = [
  [/^504b0304/, 'a workbook (.xlsx, .ods or .numbers) or a ZIP archive'],
  [/^d0cf11e0/, 'an Excel workbook (.xls)'],
  [/^(fffe|feff|..00..00|00..00)/, 'in UTF-16, which Excel calls "Unicode Text"'],
];

export function refuseOtherFormats(head: Buffer): void {
  const [, format] = OTHER_FORMATS.find(([start]) => start.test(head.toString('hex', 0, 4))) ?? [];
  if (format) throw new TaskError('not_utf8_csv', `The file is ${format}. ${SAVE_AGAIN}`);
}

/** Passes the bytes on, and throws at the first that are not UTF-8 text. */
export async function* onlyUtf8(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  function check(chunk?: Buffer): void {
    if (chunk?.includes(0)) throw new TaskError('not_utf8_csv', `The file has bytes that are not text. ${SAVE_AGAIN}`);
    try {
      decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      const cause = 'The file is not in UTF-8. It may be in Windows-1252, which Excel uses for plain "CSV".';
      throw new TaskError('not_utf8_csv', `${cause} ${SAVE_AGAIN}`);
    }
  }
  for await (const chunk of chunks) {
    check(chunk);
    yield chunk;
  }
  check();
}
