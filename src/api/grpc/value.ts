/** JSON, to and from `google.protobuf.Value`. */
import { invalid, RaincheckError } from '../../protocol/errors.js';

/** Protobuf's parsers stop at 100 messages deep, and each level of JSON takes up to three. */
const MAX_DEPTH = 32;

export interface Value {
  nullValue?: number;
  numberValue?: number;
  stringValue?: string;
  boolValue?: boolean;
  structValue?: { fields?: Record<string, Value> };
  listValue?: { values?: Value[] };
}

export function fromValue({ structValue, listValue, numberValue, stringValue, boolValue }: Value, depth = 0): unknown {
  if ((listValue || structValue) && depth === MAX_DEPTH)
    throw invalid(`The input is nested more than ${MAX_DEPTH} levels deep. Flatten it.`);
  if (listValue) return (listValue.values ?? []).map((item) => fromValue(item, depth + 1));
  if (structValue) {
    const fields = Object.entries(structValue.fields ?? {});
    return Object.fromEntries(fields.map(([name, field]) => [name, fromValue(field, depth + 1)]));
  }
  // An integer this large may have been rounded when the client stored it in a double.
  if (numberValue !== undefined && !(Math.abs(numberValue) <= Number.MAX_SAFE_INTEGER || isHuge(numberValue))) {
    const cause = `The number ${numberValue} is not one that JSON and JavaScript hold exactly.`;
    throw invalid(`${cause} Send it as a string.`);
  }
  return numberValue ?? stringValue ?? boolValue ?? null;
}

export function toValue(json: unknown, depth = 0): Value {
  if (json === null) return { nullValue: 0 };
  if (typeof json === 'number') return { numberValue: json };
  if (typeof json === 'boolean') return { boolValue: json };
  if (typeof json === 'string') return { stringValue: requireWellFormed(json) };
  if (depth === MAX_DEPTH) throw cannotCarry(`is nested more than ${MAX_DEPTH} levels deep`);
  if (Array.isArray(json)) return { listValue: { values: json.map((item) => toValue(item, depth + 1)) } };
  const fields = Object.entries(json as object).map(([name, field]) => [
    requireWellFormed(name),
    toValue(field, depth + 1),
  ]);
  return { structValue: { fields: Object.fromEntries(fields) } };
}

/** One value that gRPC cannot carry must not hide the whole page. */
export function valueIfCarried(value: unknown): Value | undefined {
  try {
    return value === undefined ? undefined : toValue(value);
  } catch (error) {
    if (error instanceof RaincheckError) return undefined;
    throw error;
  }
}

/** A number beyond every 64-bit integer must have been meant as a float. */
function isHuge(number: number): boolean {
  return Number.isFinite(number) && Math.abs(number) > 2 ** 64;
}

function requireWellFormed(text: string): string {
  if (/\p{Cs}/u.test(text)) throw cannotCarry('has a lone surrogate');
  return text;
}

function cannotCarry(cause: string): RaincheckError {
  const fix = 'Fetch it over REST or JSON-RPC.';
  return new RaincheckError('unsupported_type', `The result ${cause}, which gRPC cannot carry. ${fix}`);
}
