/** Encodes the requests that `modules/call.lua` reads, and decodes its answers. */

/** A text, or the number of the attachment that holds it. */
export type Carried = string | number;

/** Up to this length, a payload is kept in its operation's record. */
const LONGEST_INLINE = 256;

export class Attachments {
  readonly texts: string[] = [];

  /** A long text's number is its place in `ARGV`, where the envelope comes first. */
  carry(text: string): Carried {
    return text.length <= LONGEST_INLINE ? text : this.texts.push(text) + 1;
  }
}

/** Refuses what would stop a script midway or spoil a record: a number that JSON turns into null, or a raw NUL. */
export function encodeEnvelope(envelope: object): string {
  const text = JSON.stringify(envelope);
  const hasNull = text.includes('":null') && /\w":null/.test(text);
  const hasNul = text.includes('\\u0000') && /[^\\](?:\\\\)*\\u0000/.test(text);
  if (hasNull || hasNul) throw new TypeError('A store takes only finite numbers, and text without NUL.');
  return text;
}

/** Lua encodes an empty list as `{}`. The pattern cannot match inside a string, where every quote is escaped. */
export function decodeAnswer<Answer>(text: string): Answer {
  return JSON.parse(text.replace(/\{\}(?<=(?:^|\w":)\{\})/g, '[]'));
}
