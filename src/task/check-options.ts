/** Tasks files are not type-checked when they are loaded, so every option is checked here. */

import { inspect } from 'node:util';
import { GUARANTEES } from '../lifecycle/policy.js';
import { DURATION_FORM, durationHint, parseDuration } from '../protocol/duration.js';
import { SetupError } from '../protocol/errors.js';
import { kindOf } from '../protocol/plain.js';
import { parseSize } from '../protocol/size.js';
import { quote, suggest } from '../protocol/suggest.js';
import type { AnyTaskOptions } from './options.js';

/** Returns what is wrong with the value at `path`, or undefined. */
type Check = (value: unknown, path: string) => string | undefined;

const mustBe =
  (form: string, test: (value: unknown) => boolean, hint?: (value: unknown) => string): Check =>
  (value, path) =>
    test(value)
      ? undefined
      : `${path} must be ${form}, not ${inspect(value, { depth: 0, breakLength: Infinity })}.${hint?.(value) ?? ''}`;

const aFunction = mustBe('a function', (value) => typeof value === 'function');
const aBoolean = mustBe('true or false', (value) => typeof value === 'boolean');
const aSize = mustBe('a size, such as "200mb"', (value) => Boolean(parseSize(value)));
const text = mustBe('text', (value) => typeof value === 'string');
const aName = mustBe(
  'up to 100 letters, digits, dots, colons, dashes and underscores, beginning with a letter or digit',
  (value) => typeof value === 'string' && /^[a-z0-9][\w.:-]{0,99}$/i.test(value),
);
const notOurs = mustBe('one that does not begin with "raincheck."', (value) => !/^raincheck\./i.test(value as string));
const aSchema = mustBe('a Standard Schema, such as one from zod, valibot or arktype', (value) =>
  Boolean((value as { '~standard'?: unknown } | null)?.['~standard']),
);
const aDuration = mustBe(DURATION_FORM, (value) => parseDuration(value) !== undefined, durationHint);
const aSpan = mustBe(`${DURATION_FORM}, and more than zero`, (value) => Boolean(parseDuration(value)), durationHint);
const wholeFrom = (least: number): Check =>
  mustBe(`a whole number from ${least} to 1000000000`, (value) => {
    return Number.isInteger(value) && (value as number) >= least && (value as number) <= 1e9;
  });
const oneOf =
  (choices: readonly string[]): Check =>
  (value, path) =>
    choices.includes(value as string)
      ? undefined
      : `${path} cannot be ${inspect(value)}. ${suggest(typeof value === 'string' ? value : '', choices)}`;

/** Other queues' names for our options, which no spelling distance would find. */
const SYNONYMS = new Map([
  ['handler', 'run'],
  ['attempts', 'retries'],
  ['maxRetries', 'retries'],
  ['retry', 'retries'],
  ['retryLimit', 'retries'],
  ['retryDelay', 'backoff'],
  ['concurrency', 'maxRunning'],
  ['limiter', 'rateLimit'],
  ['private', 'internal'],
  ['ttl', 'startWithin'],
  ['schema', 'input'],
  ['cron', 'schedule'],
  ['tz', 'timezone'],
]);

function fields(checks: Record<string, Check>, required: string[]): Check {
  const names = Object.keys(checks);
  return (value, path) => {
    if (typeof value !== 'object' || value === null)
      return `${path || 'its options'} must be an object with ${required.join(' and ') || names.join(' or ')}.`;
    const given = value as Record<string, unknown>;
    const pathTo = (name: string): string => (path ? `${path}.${name}` : name);
    const unknown = Object.keys(given).find((name) => !names.includes(name));
    if (unknown !== undefined) {
      return `there is no option ${quote(pathTo(unknown))}. ${suggest(SYNONYMS.get(unknown) ?? unknown, names)}`;
    }
    for (const [name, check] of Object.entries(checks)) {
      if (given[name] === undefined && required.includes(name)) return `${pathTo(name)} is missing. Add it.`;
      const problem = given[name] === undefined ? undefined : check(given[name], pathTo(name));
      if (problem) return problem;
    }
    return undefined;
  };
}

const schemasByName: Check = (value, path) => {
  if (kindOf(value) !== 'Object' || aSchema(value, path) === undefined)
    return `${path} must be an object with a schema for each signal, as in { approval: z.boolean() }.`;
  return Object.entries(value as object)
    .map(([name, schema]) => aName(name, `the name of each of its ${path}`) ?? aSchema(schema, `${path}.${name}`))
    .find(Boolean);
};

const anUploadsName = mustBe(
  'up to 64 letters, digits, dashes and underscores, beginning with a letter, and other than "input"',
  (value) => /^[a-z][\w-]{0,63}$/i.test(value as string) && value !== 'input',
);
const anUpload = fields(
  { max: aSize, optional: (value, path) => (typeof value === 'function' ? undefined : aBoolean(value, path)) },
  ['max'],
);

const sizesByName: Check = (value, path) => {
  if (kindOf(value) !== 'Object') return `${path} must be an object with a size for each file, as in { csv: '200mb' }.`;
  return Object.entries(value as object)
    .map(
      ([name, size]) =>
        anUploadsName(name, `the name of each of its ${path}`) ??
        (kindOf(size) === 'Object' ? anUpload : aSize)(size, `${path}.${name}`),
    )
    .find(Boolean);
};

/** What a function gives is checked when it is called, by `problemInLimit`. */
const byTenant =
  (check: Check): Check =>
  (value, path) =>
    typeof value === 'function' ? undefined : check(value, path);

const aCount = wholeFrom(1);
const aRate = fields({ max: byTenant(aCount), per: aSpan, counts: oneOf(['starts', 'operations']) }, ['max', 'per']);
const LIMITS = { maxActive: byTenant(aCount), rateLimit: byTenant(aRate) };
const LIMIT_CHECKS = { count: aCount, rate: aRate, limits: fields(LIMITS, []) };
export type LimitKind = keyof typeof LIMIT_CHECKS;

export function problemInLimit(kind: LimitKind, value: unknown, path: string): string | undefined {
  return LIMIT_CHECKS[kind](value, path);
}

const checkTask = fields(
  {
    name: (value, path) => aName(value, path) ?? notOurs(value, path),
    run: aFunction,
    description: text,
    input: aSchema,
    output: aSchema,
    internal: aBoolean,
    uploads: sizesByName,
    tags: aFunction,
    signals: schemasByName,
    identity: aFunction,
    guarantee: oneOf(GUARANTEES),
    retries: wholeFrom(0),
    backoff: aDuration,
    timeout: aSpan,
    startWithin: aSpan,
    keepFor: aDuration,
    keepAfterFetch: aDuration,
    keepFailedFor: aDuration,
    order: fields(
      { key: aFunction, mode: oneOf(['serial', 'results']), stream: aName, onFailure: oneOf(['continue', 'block']) },
      ['key', 'mode'],
    ),
    maxRunning: wholeFrom(1),
    rateLimit: fields({ max: wholeFrom(1), per: aSpan }, ['max', 'per']),
    maxQueued: byTenant(aCount),
    perTenant: byTenant(LIMIT_CHECKS.limits),
    perKey: fields({ key: aFunction, ...LIMITS }, ['key']),
    schedule: fields({ cron: text, timezone: text, input: () => undefined, missed: oneOf(['latest', 'skip']) }, [
      'cron',
    ]),
  } satisfies Record<keyof AnyTaskOptions, Check>,
  ['name', 'run'],
);

export function checkOptions(options: unknown): asserts options is AnyTaskOptions {
  const problem = checkTask(options, '') ?? problemBetween(options as AnyTaskOptions);
  if (!problem) return;
  const name = (options as { name?: unknown } | undefined)?.name;
  throw new SetupError(`${typeof name === 'string' ? `Task ${quote(name)}` : 'A task'}: ${problem}`);
}

function problemBetween({ perKey }: AnyTaskOptions): string | undefined {
  if (!perKey || perKey.maxActive !== undefined || perKey.rateLimit !== undefined) return undefined;
  return 'perKey has no limit. Add maxActive or rateLimit.';
}

/** True if a user's task could have this name. */
export function isTaskName(name: string): boolean {
  return (aName(name, 'name') ?? notOurs(name, 'name')) === undefined;
}
