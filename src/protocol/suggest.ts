import { closest, distance } from 'fastest-levenshtein';

/** Quotes users' text for a message: on one line, and cut short if it is long. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
}

/** A sentence that offers the name that was probably meant or, failing that, the names there are. */
export function suggest(typed: string, names: readonly string[]): string {
  if (names.length === 0) return 'There are none.';
  const start = typed.slice(0, 80).toLowerCase();
  const lowered = names.map((name) => name.toLowerCase());
  const nearest = closest(start, lowered);
  if (distance(start, nearest) <= Math.max(2, nearest.length / 3)) {
    return `Did you mean "${names[lowered.indexOf(nearest)]}"?`;
  }
  return `Choose from: ${names.join(', ')}.`;
}

/** Throws for an unknown option, since ignoring one would do something other than what the user meant. */
export function refuseUnknownNames(
  options: object,
  names: readonly string[],
  toError: (message: string) => Error,
): void {
  const unknown = Object.keys(options).find((name) => !names.includes(name));
  if (unknown !== undefined) throw toError(`There is no option ${quote(unknown)}. ${suggest(unknown, names)}`);
}
