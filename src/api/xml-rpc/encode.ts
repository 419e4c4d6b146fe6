/** Writes JSON values as XML-RPC. */
import { RaincheckError } from '../../protocol/errors.js';

/** XML 1.0 cannot hold these characters, even as character references. */
const UNWRITABLE = /[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;
/** A parser would turn a bare carriage return into a line feed. */
const ESCAPES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '\r': '&#13;' };
/** XML-RPC's doubles have no exponent. */
const DECIMAL = new Intl.NumberFormat('en-US', { useGrouping: false, maximumSignificantDigits: 21 });
/** Low enough that the recursion cannot overflow the stack. */
const MAX_DEPTH = 500;

/** With `exact`, a character that XML cannot carry is an error. Otherwise it becomes U+FFFD. */
export function encodeValue(value: unknown, exact: boolean, depth = 0): string {
  if (depth > MAX_DEPTH)
    throw cannotCarry(`is nested more than ${MAX_DEPTH} levels deep, which is too deep for XML-RPC`);
  return `<value>${typedElement(value, exact, depth + 1)}</value>`;
}

export function encodeArray(encodedValues: string[]): string {
  return `<value><array><data>${encodedValues.join('')}</data></array></value>`;
}

function typedElement(value: unknown, exact: boolean, depth: number): string {
  if (value === null) return '<nil/>';
  if (typeof value === 'string') return `<string>${escaped(value, exact)}</string>`;
  if (typeof value === 'boolean') return `<boolean>${Number(value)}</boolean>`;
  if (typeof value === 'number') {
    if (value === (value | 0)) return `<int>${value}</int>`;
    return Number.isSafeInteger(value) ? `<i8>${value}</i8>` : `<double>${DECIMAL.format(value)}</double>`;
  }
  if (Array.isArray(value))
    return `<array><data>${value.map((item) => encodeValue(item, exact, depth)).join('')}</data></array>`;
  const members = Object.entries(value as object)
    .filter(([, member]) => member !== undefined)
    .map(
      ([name, member]) => `<member><name>${escaped(name, exact)}</name>${encodeValue(member, exact, depth)}</member>`,
    );
  return `<struct>${members.join('')}</struct>`;
}

function escaped(text: string, exact: boolean): string {
  const writable = text.replace(UNWRITABLE, '\ufffd');
  if (exact && writable !== text)
    throw cannotCarry('has a control character or a lone surrogate, which XML cannot carry');
  return writable.replace(/[&<>\r]/g, (char) => ESCAPES[char] as string);
}

function cannotCarry(cause: string): RaincheckError {
  return new RaincheckError('unsupported_type', `The result ${cause}. Fetch it over REST or JSON-RPC.`);
}
