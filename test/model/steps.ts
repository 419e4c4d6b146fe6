/**
 * Random histories. Names are few and times are short, so that requests often collide. A step points at an operation, a lease or a
 * number by its place among those that there are, so it still means something once shrinking has dropped earlier steps.
 */
import fc from 'fast-check';
import { BOOM } from '../../src/store/conformance/builders.js';
import { CANCELED, EXPIRED, toFailure } from '../../src/store/failures.js';
import { KEY_AFTERLIFE_MS, LINE_PATIENCE_MS } from '../../src/store/store.js';

export const TENANTS = ['default', 'acme'];
export const STREAMS = ['"serial"', '"results"', '"mixed"'];
export const JOURNALS = [undefined, 'output', 'logs'] as const;
/**
 * In the order in which they are passed, with the widths that submissions give them. Only one has several, since the
 * order in which two gates are widened would be one more choice to follow. No resize goes below the first.
 */
export const GATES = {
  key1: { widths: [1] },
  key2: { widths: [1] },
  all: { widths: [1, 2, 2, 3] },
  rate: { widths: [2], perMs: 200 },
  every: { widths: [1], perMs: 100, everyStart: true },
};
const TAGS = ['"x"', '"y"', '"é"'];
const TASKS = ['plain', 'metered'];
const FOLLOW_UP_TASKS = ['reply', 'alert'];
const ENDED = ['succeeded', 'failed', 'canceled'];
const STATUSES = ['queued', 'running', ...ENDED];
const NAMES = ['a', 'b', 'c', 'd', 'e'];

const oneOf = fc.constantFrom;
const upTo = (max: number) => fc.integer({ min: 1, max });
const few = <T>(item: fc.Arbitrary<T>) => fc.array(item, { minLength: 1, maxLength: 3 });
/** One time in `odds`. */
const rarely = <T>(odds: number, value: fc.Arbitrary<T>) =>
  fc.oneof({ weight: odds - 1, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary: value });
/** A record that leaves out what is unset, which keeps a printed history short. */
const shape = (fields: Record<string, fc.Arbitrary<unknown>>) =>
  fc.record(fields).map((made) => Object.fromEntries(Object.entries(made).filter(([, value]) => value !== undefined)));
const yes = fc.constant(true);
const brief = oneOf(100, 0, 50, 200);
/** The longest is past the size that a store keeps beside its record. */
const payload = oneOf('1', '"é\\u0000"', JSON.stringify('x'.repeat(256)));

const terms = shape({
  policy: oneOf('{}', '{"retries":1}'),
  keepForMs: oneOf(60_000, 60_000, 300, 0),
  keepFailedForMs: rarely(4, brief),
  startWithinMs: rarely(4, oneOf(100, 200)),
});

const followUp = shape({
  tenant: oneOf('ops', 'ops', 'ops', 'acme'),
  task: oneOf('reply', ...FOLLOW_UP_TASKS),
  to: upTo(3),
  terms,
  withResult: fc.boolean(),
  inLine: oneOf(true, true, undefined),
});
const followUps = fc.uniqueArray(followUp, { minLength: 1, maxLength: 2, selector: ({ task, to }) => `${task} ${to}` });

/** Mostly one that is in one of these states. */
const target = (states: string[]) => shape({ status: oneOf(...states, ...states, undefined), operation: fc.nat(15) });

const childFields = {
  tenant: oneOf(TENANTS[0], ...TENANTS),
  task: oneOf(TASKS[0], ...TASKS),
  input: payload,
  terms,
  priority: oneOf(0, 0, 0, 0, 1, -1, 100, -100),
  delayMs: rarely(4, brief),
  identity: rarely(
    3,
    shape({
      name: upTo(2),
      /** Takes the id of an operation that is there, whatever made it. */
      known: rarely(2, target(['child', 'child', ...ENDED])),
      ifExists: oneOf('reopen', 'reopen', 'share', 'retry'),
      awaitsFetch: rarely(2, yes),
    }),
  ),
  stream: rarely(2, shape({ name: oneOf(STREAMS[0], ...STREAMS), block: rarely(2, yes), serial: rarely(2, yes) })),
  followUps: rarely(2, followUps),
  gates: rarely(2, shape({ names: fc.subarray(Object.keys(GATES), { minLength: 1, maxLength: 3 }), size: fc.nat(3) })),
  tags: rarely(3, fc.shuffledSubarray(TAGS, { minLength: 1 })),
  hasFolder: rarely(6, yes),
};

const draft = shape({
  ...childFields,
  key: rarely(4, upTo(3)),
  /** `ahead` is counted from the number that the sender is through. */
  sender: rarely(3, shape({ ahead: oneOf(1, 1, 1, 2, 2, 3, 4, 0, -1, -2), gapTimeoutMs: oneOf(300, 100) })),
  otherFingerprint: rarely(8, yes),
  maxQueued: rarely(5, upTo(6)),
  /** With an identity and follow-ups, it also brings `FILLER`. */
  filled: rarely(8, yes),
});

/** `stale` picks among all that were ever given out. `crossed` sends the fence under another lease's id. */
const lease = { lease: fc.nat(7), stale: rarely(6, yes), crossed: rarely(20, yes) };
const failure = oneOf(BOOM, toFailure({ code: 'other', message: 'So did this.' }));
const suspension = shape({
  kind: oneOf('suspend'),
  waitsFor: oneOf('sleep', 'signal', 'children'),
  unseen: oneOf(0, 0, 0, 1, 2, undefined),
  wakeInMs: rarely(2, oneOf(100, 200, 50, 0, -50)),
  progress: rarely(2, oneOf('{"done":2}')),
  error: rarely(3, oneOf(BOOM.error, 'null')),
});
const success = shape({ kind: oneOf('succeed'), result: payload, files: rarely(2, oneOf('["a.txt"]')) });
const verdict = fc.oneof(
  success,
  suspension,
  shape({ kind: oneOf('fail'), failure }),
  shape({ kind: oneOf('release') }),
  shape({ kind: oneOf('retry'), failure, delayMs: brief, charged: fc.boolean(), alone: rarely(4, yes) }),
);

const limits = { limit: rarely(6, upTo(2)), maxRunning: rarely(5, upTo(3)) };
const rateLimit = shape({ max: upTo(3), perMs: oneOf(200) });
const claim = shape({
  worker: oneOf('w1', 'w2'),
  leaseMs: oneOf(1000, 100),
  provisional: rarely(3, yes),
  limit: oneOf(1, 2, 3, 5, 20),
  tasks: fc
    .tuple(shape({ name: oneOf('plain'), ...limits }), shape({ name: oneOf('metered'), rateLimit, ...limits }))
    .chain((both) => oneOf(both, both, [...both, ...FOLLOW_UP_TASKS.map((name) => ({ name }))], [both[0]], [both[1]])),
});

const notices = { behind: oneOf(undefined, 0, 0, 1, 2, -1), probe: rarely(3, yes), maxRunning: rarely(3, upTo(4)) };
const offer = shape({
  window: oneOf(3, 1, 2, 10),
  tasks: fc.tuple(
    shape({ name: oneOf('plain', 'plain', 'reply'), ...notices }),
    shape({ name: oneOf('metered'), rateLimit, ...notices }),
  ),
});

const accept = few(draft);
const renew = few(shape({ ...lease, leaseMs: oneOf(1000, 100), progress: rarely(2, oneOf('{"done":1}', '{}')) }));
const settle = few(shape({ ...lease, verdict, ifLapsed: rarely(6, yes), ifProvisional: rarely(12, yes) }));

const entry = fc.oneof(
  shape({ text: payload }),
  shape({ name: oneOf(...NAMES), replaces: rarely(2, yes), text: payload }),
);
const entries = fc.uniqueArray(entry, { minLength: 1, maxLength: 2, selector: ({ name }) => name });
const group = shape({ earlier: rarely(2, fc.nat(3)), width: oneOf(undefined, 1, 1, 2), failsFast: fc.boolean() });
const children = shape({
  drafts: fc.array(shape({ ...childFields, followUps: rarely(6, followUps) }), { minLength: 1, maxLength: 4 }),
  lineage: rarely(2, oneOf('["é"]')),
  group: fc.option(group, { nil: undefined, freq: 8 }),
});
const fenced = shape({
  ...lease,
  // Often the same lease as `suspending` picks, so that a parent starts children and waits for them.
  lease: oneOf(0, 0, 0, 1, 2, 3),
  entries,
  keepsFiles: rarely(4, yes),
  resetsFailures: rarely(4, yes),
  children: fc.option(children, { nil: undefined, freq: 4 }),
});
const suspending = shape({ lease: oneOf(0), verdict: suspension });
const toSide = shape({ ...lease, lease: oneOf(0, 0, 1), journal: oneOf('output', 'logs'), entries });
const unfenced = shape({ at: target(['suspended', 'running', 'queued']), entries });
const append = few(fc.oneof(fenced, fenced, fenced, toSide, unfenced, unfenced));
/** Ends pending children and starts the next, so that groups often finish before their parents do. */
const drainChildren = shape({
  settle: few(shape({ lease: fc.nat(7), ofChild: yes, verdict: fc.oneof(success, success, verdict) })),
  claim: fc.constant({ worker: 'w1', leaseMs: 1000, limit: 20, tasks: [{ name: 'plain' }] }),
});

/** Mostly aimed at a status that allows it. */
const actionOn = (statuses: string[], kind: string, fields = {}) =>
  shape({
    action: shape({ kind: oneOf(kind), ...fields }),
    on: few(target(statuses)),
    onFollowUps: rarely(6, yes),
  });
const onlyFailed = rarely(4, yes);

const read = shape({
  list: shape({
    tenant: rarely(3, oneOf(...TENANTS)),
    task: rarely(3, oneOf(...TASKS)),
    status: rarely(2, oneOf(...STATUSES)),
    code: rarely(5, oneOf(BOOM.code, CANCELED.code, EXPIRED.code)),
    tag: rarely(4, oneOf(...TAGS)),
    parent: rarely(6, fc.nat(3)),
    since: rarely(4, fc.nat(15)),
    until: rarely(4, fc.nat(15)),
    oldestFirst: rarely(2, yes),
    limit: oneOf(100, 2, 5),
  }),
  holders: few(fc.nat(15)),
  page: shape({ after: fc.nat(3), limit: upTo(3), maxBytes: oneOf(10_000, 1, 2, 10) }),
  journal: shape({
    operation: fc.nat(7),
    journal: oneOf(undefined, ...JOURNALS),
    names: rarely(3, fc.subarray(NAMES)),
    after: fc.nat(3),
    limit: upTo(3),
    maxBytes: oneOf(10_000, 1, 2, 10),
  }),
});

const everything = shape({
  accept: rarely(2, accept),
  append: rarely(2, append),
  renew: rarely(2, renew),
  settle,
  claim,
});
const sweepAfterMs = oneOf(100, 100, 100, 0, 50, 50, 1, 99, 300, 300, KEY_AFTERLIFE_MS, LINE_PATIENCE_MS);

/** Each kind of step, with its weight in a history that is mostly submissions, and in one that is mostly children. */
const STEPS: [number, number, fc.Arbitrary<unknown>][] = [
  [10, 3, shape({ write: shape({ accept }) })],
  // Time that passes without a sweep leaves a claim to meet what is overdue.
  [7, 4, shape({ waitMs: rarely(3, oneOf(100, 200)), write: shape({ claim }) })],
  [5, 4, shape({ write: shape({ settle }) })],
  [0, 10, shape({ waitMs: rarely(6, oneOf(100)), write: drainChildren })],
  [1, 0, shape({ write: shape({ renew }) })],
  [1, 6, shape({ write: shape({ append }) })],
  [1, 6, shape({ write: shape({ append: fc.tuple(fenced), settle: fc.tuple(suspending) }) })],
  [4, 5, shape({ write: everything })],
  [3, 2, actionOn(['queued', 'running', 'parent', 'child'], 'cancel')],
  [
    4,
    2,
    actionOn(['failed', 'canceled'], 'retry', {
      onlyFailed,
      terms: rarely(3, terms),
      fresh: rarely(3, yes),
      endedMsAgo: rarely(6, brief),
    }),
  ],
  [2, 2, actionOn([...ENDED, 'parent'], 'remove', { onlyFailed, endedMsAgo: rarely(3, brief) })],
  [1, 1, shape({ write: shape({ fetched: few(shape({ operation: fc.nat(15), keepForMs: brief })) }) })],
  [1, 0, shape({ pause: oneOf(...TASKS), paused: oneOf(true, false, false) })],
  [1, 0, shape({ waitMs: oneOf(100, 50, 1, 99) })],
  [4, 4, shape({ waitMs: sweepAfterMs, sweep: yes })],
  [3, 1, shape({ waitMs: rarely(4, oneOf(50, 100)), offer })],
  [1, 0, shape({ onFailure: shape({ terms, keepForMs: oneOf(100, 300, 60_000) }) })],
  [1, 1, shape({ resize: shape({ gate: fc.nat(15), anyGate: rarely(5, yes), wider: fc.nat(2) }) })],
  [2, 2, read],
];

/** Shrinking only drops steps. Each try opens a store, so simplifying their fields as well would take many minutes. */
function historiesBy(column: 0 | 1) {
  const step = fc.oneof(...STEPS.map((row) => ({ weight: row[column], arbitrary: row[2] })));
  return fc.array(fc.noShrink(step), { maxLength: 150, size: 'max' });
}

export const histories = fc.oneof(historiesBy(0), historiesBy(1));
