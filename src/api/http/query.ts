/** Reads a URL's query. Some parameters may be meant for a proxy or for `authenticate`, such as a token. */
import { distance } from 'fastest-levenshtein';
import { invalid } from '../../protocol/errors.js';
import { quote, suggest } from '../../protocol/suggest.js';

export type Query = Record<string, string | string[]>;
type Values<Name extends string> = Partial<Record<Name, string>>;

/** Other routes' filters. Sending one to a route that lacks it is a mistake, so it is refused. */
const FILTERS = ['task', 'status', 'cursor', 'after', 'limit'];
/** The usual names of a credential. Every route ignores them. */
const CREDENTIALS = ['token', 'access_token', 'api_key'];

/** For a read. Ignores unknown parameters, but refuses a mistyped filter, or the caller would trust the result. */
export function queryOf<Name extends string>(given: Query, names: Name[]): Values<Name> {
  return valuesOf(given, names, (typed) => FILTERS.includes(typed) || names.some((name) => isTypo(typed, name)));
}

/** For a delete. Refuses unknown parameters, because the caller may have meant one as a condition. */
export function strictQueryOf<Name extends string>(given: Query, names: Name[]): Values<Name> {
  return valuesOf(given, names, (typed) => !CREDENTIALS.includes(typed));
}

/** For a route whose filter is in its body. Ignoring a filter in the URL would purge more than was meant. */
export function refuseQuery(given: Query): void {
  const name = Object.keys(given).find((typed) => !CREDENTIALS.includes(typed));
  if (name !== undefined) throw invalid(`This route takes no query parameters. Put ${quote(name)} in the JSON body.`);
}

/** An empty value counts as not given. */
function valuesOf<Name extends string>(
  given: Query,
  names: Name[],
  isMistake: (typed: string) => boolean,
): Values<Name> {
  const values: Values<Name> = {};
  for (const [name, value] of Object.entries(given)) {
    if (!names.includes(name as Name)) {
      if (isMistake(name)) throw invalid(`There is no query parameter ${quote(name)}. ${suggest(name, names)}`);
    } else if (Array.isArray(value)) throw invalid(`Give the query parameter "${name}" only once.`);
    else if (value !== '') values[name as Name] = value;
  }
  return values;
}

/** Stricter than `suggest`, which would match "hash" to "task". Some libraries write a list as `status[]`. */
function isTypo(typed: string, name: string): boolean {
  const word = typed.toLowerCase().replace(/\[.*/s, '');
  const edits = distance(word, name);
  const isSwap = edits === 2 && [...word].sort().join() === [...name].sort().join();
  return isSwap || edits <= (name.length > 5 ? 2 : 1);
}
