/** Reads a remote worker's request. Nothing of a wrong shape may reach the store, where it could fail a write midway. */
import { isFileToken, isMediaType, LONGEST_FILE_NAME, parseLink } from '../../files/layout.js';
import { isId } from '../../lifecycle/ids.js';
import { invalid, messageOf } from '../../protocol/errors.js';
import { decodeText } from '../../protocol/json.js';
import {
  flag,
  jsonOf,
  list,
  mustBe,
  number,
  object,
  oneOf,
  optional,
  requireShape,
  ruled,
  type Shape,
  tagged,
  text,
  textThat,
  whole,
} from '../../protocol/shape.js';
import { isTag, MOST_TAGS } from '../../protocol/tags.js';
import { MAX_WORK_ITEMS } from '../../protocol/work.js';
import { isFence, isLease } from '../../remote/lease.js';
import type { ChildrenRequest, JournalWrite } from '../../steps/host.js';
import { isStepName, MAX_NAME_LENGTH } from '../../steps/limits.js';
import { NATIVE_VERSION, type NativeRequest } from '../../worker/http/native.js';

const LONGEST_LEASE_MS = 24 * 86_400_000;
const LONGEST_THROWN = 65_536;
/** The last time that a `Date` can hold. */
const LAST_TIME = 8.64e15;

/** The store keeps this text as it is. */
const stored = textThat('text with no NUL or lone surrogate', (value) => !value.includes('\0') && value.isWellFormed());
const label = textThat('1 to 200 printable characters', (value) => /^[^\p{Cc}\p{Cs}]{1,200}$/u.test(value));
const id = textThat("an operation's id", isId);
const stepName = mustBe(`text of 1 to ${MAX_NAME_LENGTH} characters`, isStepName);
const time = number(-LAST_TIME, LAST_TIME);
const span = number(0, LAST_TIME / 2);
/** Postgres keeps these as `int`. */
const count = (least: number): Shape => whole(least, 2 ** 31 - 1);
const finite = mustBe('a number', Number.isFinite);

export const lease: Shape = textThat('as a claim gave it', isLease);
export const fileName: Shape = textThat(
  `1 to ${LONGEST_FILE_NAME} characters`,
  ({ length }) => length > 0 && length <= LONGEST_FILE_NAME,
);
export const mediaType: Shape = textThat('a media type, such as "text/csv"', isMediaType);

const url = textThat("a file's link", (value) => isFileToken(parseLink(value)?.token ?? ''));
const files = optional(list(object({ name: fileName, type: mediaType, size: whole(0), url })));
const thrown = optional(textThat(`up to ${LONGEST_THROWN} characters`, ({ length }) => length <= LONGEST_THROWN));

const OUTCOMES = {
  result: { value: text },
  error: { code: text, message: text, detail: optional(text), retry: optional(flag), thrown },
  exception: { detail: text, thrown },
  'retry-later': { delayMs: optional(span), at: optional(time) },
};

const emitted = object({ value: text, step: optional(stepName) });
const replayed = object({ replayed: stepName });
const outputItem: Shape = (value) => ((value as { replayed?: unknown } | null)?.replayed ? replayed : emitted)(value);

const report = object({
  lease,
  number: whole(1),
  start: optional(flag),
  output: optional(list(outputItem)),
  logs: optional(
    list(
      object({
        level: oneOf('debug', 'info', 'warn', 'error'),
        message: text,
        fields: optional(text),
        time: optional(time),
      }),
    ),
  ),
  step: optional(object({ name: stepName, outcome: tagged('type', OUTCOMES), tookMs: optional(span), files })),
  end: optional(
    tagged(
      'type',
      {
        ...OUTCOMES,
        timeout: { shared: optional(flag) },
        'handed-back': { begun: flag },
        crashed: { detail: text, shared: optional(flag) },
        wait: { steps: list(stepName) },
        'step-error': { step: stepName },
      },
      { files, blame: optional(list(stepName)) },
    ),
  ),
});

const areDistinct = (names: unknown[]): boolean => new Set(names).size === names.length;
/** The store keeps this text too, and others parse it, so a wrong one would fail a whole list. */
const storedJson =
  (shape: Shape): Shape =>
  (value) =>
    stored(value) ?? jsonOf(shape)(value);
const progress = object({ done: finite, total: optional(finite), message: optional(text) });
const operationError = object({ code: text, message: text, detail: optional(text) });

const entries = ruled<JournalWrite['entries']>(
  list(object({ name: optional(stored), replaces: optional(flag), text: stored })),
  'have at least one entry, and no name twice',
  (all) => all.length > 0 && areDistinct(all.flatMap(({ name }) => name ?? [])),
);
const sideJournal = oneOf('output', 'logs');
const tags = ruled<string[]>(list(textThat('a tag', isTag), 2 * MOST_TAGS), 'have no tag twice', areDistinct);
const childrenFields = object({
  task: text,
  children: list(
    object({ id, input: stored, orderKey: optional(text), limitKey: optional(text), tags: optional(tags) }),
    MAX_WORK_ITEMS,
  ),
  keyedBy: optional(list(text)),
  isRetry: optional(flag),
  priority: optional(whole(-1e9, 1e9)),
  delayMs: optional(span),
  at: optional(time),
  traceparent: optional(text),
  lineage: optional(storedJson(mustBe('a list', Array.isArray))),
  group: optional(
    object({
      name: textThat('letters, digits and dashes', (value) => /^[a-z\d-]+$/i.test(value)),
      indexes: list(count(0)),
      width: optional(whole(1)),
      failsFast: flag,
    }),
  ),
});
const children = ruled<ChildrenRequest>(
  childrenFields,
  'have no id twice and, in a group, one index for each child',
  ({ children: all, group }) => areDistinct(all.map(({ id }) => id)) && (!group || group.indexes.length === all.length),
);
const byNames = object({ names: list(stored) });
const byRange = object({ after: whole(0), limit: whole(1), maxBytes: whole(1) });

const journalRequest = tagged('verb', {
  read: { after: whole(0) },
  append: { entries, keepsFiles: optional(flag), resetsFailures: optional(flag), children: optional(children) },
  locate: { id: text, token: text, name: text },
  'read-side': {
    journal: sideJournal,
    query: (value) => ((value as { names?: unknown } | undefined)?.names ? byNames : byRange)(value),
  },
  'append-side': { journal: sideJournal, entries },
});

const notBegun = optional(flag);
const retryAfterMs = optional(number(0, Number.MAX_VALUE));
const ending = tagged('kind', {
  succeed: {
    result: stored,
    files: optional(storedJson(list(object({ token: text, name: text, type: text, size: whole(0) })))),
  },
  suspend: {
    waitsFor: oneOf('sleep', 'signal', 'children'),
    seen: optional(whole(0)),
    wakeAt: optional(time),
    inMs: optional(finite),
    progress: optional(storedJson(progress)),
    error: optional(storedJson(operationError)),
  },
  error: {
    error: operationError,
    permanent: flag,
    notBegun,
    retryAfterMs,
  },
  release: { waitedMs: number(-LAST_TIME / 2, LAST_TIME / 2), expiresAt: optional(time) },
  timeout: { retryAfterMs },
  crashed: { detail: text },
  displaced: { detail: text, busyProcessKilled: optional(flag), notBegun },
  'handed-back': { detail: text, notBegun, delayMs: optional(span), retryAfterMs },
});

const native = object({
  version: mustBe(`${NATIVE_VERSION}, as in this gateway's release of Raincheck`, (value) => value === NATIVE_VERSION),
  calls: optional(
    list(
      tagged(
        'verb',
        {
          journal: {
            request: journalRequest,
            gates: optional(list(object({ name: stored, width: optional(finite), perMs: optional(finite) }))),
          },
          settle: {
            task: text,
            ending,
            history: optional(object({ attempt: count(1), failures: count(0), uncharged: optional(count(0)) })),
            hasFiles: optional(flag),
            ranMs: span,
          },
          linger: { ms: span },
        },
        { id, fence: textThat('as a claim gave it', isFence) },
      ),
      MAX_WORK_ITEMS,
    ),
  ),
  tasks: optional(list(object({ name: text, limit: optional(whole(1)) }))),
  checksInput: list(text),
  checksOutput: list(text),
});

const request = object({
  worker: object({
    id: label,
    name: label,
    tasks: list(label, 10_000),
    capacity: whole(0),
    lost: optional(list(id)),
    running: optional(whole(0)),
    startedAt: optional(time),
  }),
  leaseMs: optional(whole(300, LONGEST_LEASE_MS)),
  renew: optional(list(object({ lease, progress: optional(progress) }), MAX_WORK_ITEMS)),
  report: optional(list(report, MAX_WORK_ITEMS)),
  claim: optional(object({ limit: whole(0), waitMs: optional(span) })),
  native: optional(native),
});

export const SEE_PROTOCOL = 'See docs/remote-workers.md.';

export function readWorkRequest(body: Buffer): NativeRequest {
  const json = decodeText(body);
  let parsed: unknown;
  try {
    parsed = JSON.parse(json);
  } catch (error) {
    throw invalid(`The body is not valid JSON: ${messageOf(error)}. ${SEE_PROTOCOL}`);
  }
  return requireShape(request, parsed, 'request', SEE_PROTOCOL);
}
