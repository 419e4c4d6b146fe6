/** Compares durations with exact arithmetic, and the times that may stand for them with the calendar. */
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { formatDuration, parseDuration, parseWait } from '#built/protocol/duration.js';
import { parseTime } from '#built/protocol/time.js';
import { linearTime } from '../checks.mjs';
import { anyOf, damaged, joined, maybe } from '../damage.mjs';

const DAY = 86_400_000;
const UNITS = new Map(
  Object.entries({
    'ms msec msecs millisecond milliseconds': 1,
    's sec secs second seconds': 1000,
    'm min mins minute minutes': 60_000,
    'h hr hrs hour hours': 3_600_000,
    'd day days': DAY,
    'w week weeks': 7 * DAY,
    'y yr yrs year years': 365.25 * DAY,
  }).flatMap(([names, ms]) => names.split(' ').map((name) => [name, ms])),
);
const LONGEST = 100 * UNITS.get('y');
const TOKENS = [...'0159.-+e :TZMms', 'mo', 'Infinity'];

const unit = anyOf(...UNITS.keys()).chain((name) => anyOf(name, name.toUpperCase()));
const fraction = joined('.', anyOf('', '0', '00'), fc.nat(9999));
const amount = fc.oneof(joined(fc.nat(200), maybe(fraction)), fraction, fc.bigInt(0n, 10n ** 13n));
const texts = joined(anyOf('', '', ' ', '-'), amount, anyOf('', ' '), unit);

/** Rounded up to whole milliseconds. */
function exactMs(text) {
  const [, whole, places = '', name = ''] = /^(?=\.?\d)(\d*)(?:\.(\d+))? *([a-z]+)$/i.exec(text.trim()) ?? [];
  if (!UNITS.has(name.toLowerCase()) || name === 'M' || name === 'Ms' || text.trim().length > 41) return undefined;
  const scale = 10n ** BigInt(places.length);
  const ms = Number((BigInt(whole + places) * BigInt(UNITS.get(name.toLowerCase())) + scale - 1n) / scale);
  return ms <= LONGEST ? ms : undefined;
}

const two = (max) => fc.nat(max).map((n) => String(n).padStart(2, '0'));
const zone = fc.oneof(anyOf('Z'), joined(anyOf('+', '-'), two(25), ':', two(61)));
const clock = joined(anyOf('T', ' '), two(25), ':', two(61), maybe(joined(':', two(61), maybe(fraction))), zone);
const times = joined(anyOf('00', '19', '20', '99'), two(99), '-', two(14), '-', two(33), maybe(clock));

function calendarMs(text) {
  const form = /^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?(?:Z|([+-])(\d\d):(\d\d)))?$/;
  const fields = form.exec(text);
  if (!fields) return undefined;
  const [, year, month, day, hour, minute, second, places, , hours, minutes] = fields.map((each) => Number(each ?? 0));
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  const isEndOfDay = hour === 24 && minute + second + places === 0;
  if (date.getUTCMonth() !== month - 1 || (hour > 23 && !isEndOfDay) || hours > 23) return undefined;
  if (Math.max(minute, second, minutes) > 59) return undefined;
  const offset = (fields[8] === '-' ? -1 : 1) * (hours * 60 + minutes);
  return (
    Number(date) + ((hour * 60 + minute - offset) * 60 + second) * 1000 + Number(`${fields[7] ?? ''}000`.slice(0, 3))
  );
}

const agrees = (parse, oracle) => (text) => {
  assert.equal(parse(text), oracle(text));
  return parse(text) !== undefined;
};

export function durations() {
  const lengths = fc.oneof(
    fc.integer({ min: 0, max: LONGEST }),
    fc.tuple(fc.nat(100), anyOf(...UNITS.values())).map(([count, ms]) => count * ms),
  );
  return {
    'a duration has its exact length': [fc.oneof(texts, damaged(texts, TOKENS)), agrees(parseDuration, exactMs)],
    'a length that we write reads back': [lengths, (ms) => assert.equal(parseDuration(formatDuration(ms)), ms) ?? true],
    'a time is the one on the calendar': [fc.oneof(times, damaged(times, TOKENS)), agrees(parseTime, calendarMs)],
    'linear time': linearTime(fc.oneof(texts, times), TOKENS, parseWait),
  };
}
