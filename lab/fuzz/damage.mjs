/** Turns well-formed inputs into nearly well-formed ones. */
import fc from 'fast-check';

const ODD = [
  '\0',
  '\t',
  '\n',
  '\r',
  ' ',
  '\u00a0',
  '\u2028',
  '\ufeff',
  '\ud800',
  'é',
  '\u{1f327}',
  '\\',
  '"',
  '%',
  '0',
];

export const anyOf = (...values) => fc.constantFrom(...values);
export const joined = (...parts) =>
  fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((all) => all.join(''));
export const maybe = (arbitrary) => fc.oneof(fc.constant(''), arbitrary);
/** Unlike `fc.nat`, it does not favour the ends of its range. */
const place = fc.noBias(fc.nat(2 ** 20));

/** Up to three edits, each of which replaces a short span with nothing, a token of the grammar or a copy of another span. */
export function damaged(texts, tokens) {
  const edit = fc.tuple(
    place,
    fc.nat(4),
    fc.oneof(anyOf('', ...tokens), anyOf('', ...ODD), fc.tuple(place, fc.nat(30))),
  );
  return fc
    .tuple(texts, fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map(([text, edits]) => edits.reduce(edited, text));
}

function edited(text, [where, length, patch]) {
  const at = where % (text.length + 1);
  const inserted = typeof patch === 'string' ? patch : text.slice(patch[0] % (text.length + 1)).slice(0, patch[1]);
  return text.slice(0, at) + inserted + text.slice(at + length);
}

/** Cuts bytes anywhere, even within a character. */
export const cuts = fc.array(place, { maxLength: 12 });

export function chunked(bytes, places) {
  const ends = [...places.map((at) => at % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return ends.map((end, index) => Buffer.from(bytes.subarray(ends[index - 1] ?? 0, end)));
}

/** Replaces or removes up to two values, at any depth, in JSON data. */
export function withValuesReplaced(data, replacements) {
  return fc.tuple(data, fc.array(fc.tuple(place, replacements), { maxLength: 2 })).map(([given, edits]) => {
    const root = JSON.parse(JSON.stringify([given]));
    for (const [where, value] of edits) {
      const slots = slotsOf(root);
      const [holder, name] = slots[where % slots.length];
      holder[name] = structuredClone(value);
    }
    return root[0];
  });
}

function slotsOf(holder) {
  if (typeof holder !== 'object' || !holder) return [];
  return Object.keys(holder).flatMap((name) => [[holder, name], ...slotsOf(holder[name])]);
}

/** A text with a place in it at which one or two tokens are to be repeated many times. */
export function stretchable(texts, tokens) {
  const unit = joined(anyOf(...tokens), maybe(anyOf(...tokens, ...ODD)));
  return fc.tuple(texts, place, unit, maybe(anyOf(...tokens, ...ODD))).map(([text, where, repeated, end]) => {
    const at = where % (text.length + 1);
    return { before: text.slice(0, at), repeated, after: end + text.slice(at) };
  });
}
