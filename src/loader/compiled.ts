/** The format of compiled code, and what it calls at run time. Running it does not load the compiler. */
import type { Binding } from './interop.js';
import type { Linkage } from './tsconfig.js';

export interface Compiled {
  /** Each static import in it is a call that begins with `LINK`, and gives its index in `imports`. */
  code: string;
  /** Unset where the code is the source. */
  sourceMap?: string;
  imports: StaticImport[];
  linkage: Linkage;
  /** It has an `await` at its top level. */
  awaits?: boolean;
}

export interface StaticImport {
  specifier: string;
  binding: Binding;
}

/** The code is searched for this as text, so it is a name that no source would hold. */
export const LOADER = '_raincheck_9f2c41d7e6';
export const LINK: string = `${LOADER}.link(`;

/** For decorator metadata: maps an enum-like object of constants to the class of its values, such as `String`. */
export function designType(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(designType);
  if (typeof value === 'function' || value === undefined || value === null) return value;
  const members: Record<string, unknown> = typeof value === 'object' ? { ...value } : { value };
  const isReverse = (key: string): boolean => members[String(members[key])] === Number(key);
  const constants = Object.keys(members).flatMap((key) => (isReverse(key) ? [] : [members[key]]));
  const isAll = (type: string): boolean => constants.every((constant) => typeof constant === type);
  return isAll('string') ? String : isAll('number') ? Number : Object;
}
