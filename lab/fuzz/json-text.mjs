/** JSON as callers write it: with any spacing, and with strings that look like its own syntax. */
import fc from 'fast-check';
import { anyOf, joined } from './damage.mjs';

export const JSON_TOKENS = [...'[]{},:"\\-+.eE019 ', '\\"', '\\u0022', 'null', '9007199254740993', '1e999'];

export const awkwardText = fc.string({
  unit: anyOf(...JSON_TOKENS, ...'\n\r\t\u00a0\u2028\ufeffé<>&', '\u{1f327}', ']]>', '&amp;', '__proto__'),
});

export function jsonText(number, blanks = ['', '', ' ', '\t', '\n', '\r\n']) {
  const spaced = (text) => joined(anyOf(...blanks), text, anyOf(...blanks));
  const string = awkwardText.map((text) => JSON.stringify(text));
  const listOf = (item) => fc.array(item, { maxLength: 4 }).map((items) => items.join());
  return fc.letrec((tie) => ({
    value: spaced(
      fc.oneof(
        { maxDepth: 3 },
        number,
        string,
        anyOf('true', 'false', 'null'),
        joined('[', listOf(tie('value')), ']'),
        joined('{', listOf(joined(spaced(string), ':', tie('value'))), '}'),
      ),
    ),
  })).value;
}

/** `{ value }`, or undefined if the text is not JSON. */
export function parsed(text) {
  try {
    return { value: JSON.parse(text) };
  } catch {
    return undefined;
  }
}
