/** Turns the arguments of a `ctx.log` call into the JSON of a `LogLine`, of bounded size. It never throws. */
import { inspect } from 'node:util';
import type { LogLine } from '../protocol/wire.js';
import { inPinoOrder } from '../telemetry/log.js';

const LONGEST_MESSAGE = 2000;
const LONGEST_FIELDS = 4000;
/** Fields that are too long together are cut to this many, which share the room. */
const MOST_CUT_FIELDS = 20;
const LONGEST_NAME = 100;

let lastTime = { ms: Number.NaN, text: '' };

export function logLine(
  level: LogLine['level'],
  attempt: number,
  bound: object,
  values: unknown[],
  at: number = Date.now(),
): string {
  let message = 'The arguments of this line could not be read.';
  let fields = '{}';
  try {
    const [first, second] = inPinoOrder(values);
    const hasFields = typeof first === 'object' && first !== null;
    const own = first instanceof Error ? { err: first } : hasFields ? first : undefined;
    message = cut(String((hasFields ? (second ?? (first as Error).message) : first) ?? ''), LONGEST_MESSAGE);
    fields = fieldsJson({ ...bound, ...own });
  } catch {
    // A getter threw. The line keeps what was read before that.
  }
  return `{"time":"${timeText(at)}","level":"${level}","message":${JSON.stringify(message)},"attempt":${attempt},"fields":${fields}}`;
}

/** Formatting a time costs more than the rest of a short line. */
function timeText(ms: number): string {
  if (ms !== lastTime.ms) lastTime = { ms, text: new Date(ms).toISOString() };
  return lastTime.text;
}

function fieldsJson(fields: object): string {
  const whole = tryJson(fields);
  if (whole?.startsWith('{') && whole.length <= LONGEST_FIELDS) return whole;
  const entries = Object.entries(fields)
    .slice(0, MOST_CUT_FIELDS)
    .map(([name, value]) => ({ name, value, text: tryJson(value) }))
    .sort((one, other) => (one.text?.length ?? LONGEST_FIELDS) - (other.text?.length ?? LONGEST_FIELDS));
  let room = LONGEST_FIELDS;
  // The shortest go first, and leave the rest of their share to the others.
  const members = entries.map(({ name, value, text }, index) => {
    const share = Math.floor(room / (entries.length - index));
    const fits = text !== undefined && text.length <= share;
    const json = fits ? text : JSON.stringify(cut(typeof value === 'string' ? value : (text ?? inspect(value)), share));
    room -= Math.min(share, json.length);
    return `${JSON.stringify(cut(name, LONGEST_NAME))}:${json}`;
  });
  return `{${members.join(',')}}`;
}

/** Unset for a value that is circular, or that JSON leaves out. */
function tryJson(value: unknown): string | undefined {
  try {
    return JSON.stringify(value, plainer);
  } catch {
    return undefined;
  }
}

function plainer(_: string, value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  if (!(value instanceof Error)) return value;
  return { ...value, type: value.name, message: value.message, stack: value.stack, cause: value.cause };
}

function cut(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}
