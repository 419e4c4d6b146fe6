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
const TASKS = ['plain', 'metered'];
const FOLLOW_UP_TASKS = ['reply', 'alert'];
const STATUSES = ['queued', 'running', 'succeeded', 'failed', 'canceled'];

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

const draft = shape({
  tenant: oneOf(TENANTS[0], ...TENANTS),
  task: oneOf(TASKS[0], ...TASKS),
  input: payload,
  terms,
  priority: oneOf(0, 0, 0, 0, 1, -1, 100, -100),
  delayMs: rarely(4, brief),
  identity: rarely(
    3,
    shape({ name: upTo(2), ifExists: oneOf('reopen', 'reopen', 'share'), awaitsFetch: rarely(2, yes) }),
  ),
  key: rarely(4, upTo(3)),
  /** `ahead` is counted from the number that the sender is through. */
  sender: rarely(3, shape({ ahead: oneOf(1, 1, 1, 2, 2, 3, 4, 0, -1, -2), gapTimeoutMs: oneOf(300, 100) })),
  otherFingerprint: rarely(8, yes),
  stream: rarely(2, shape({ name: oneOf(STREAMS[0], ...STREAMS), block: rarely(2, yes), serial: rarely(2, yes) })),
  maxQueued: rarely(5, upTo(6)),
  followUps: rarely(2, followUps),
  /** With an identity and follow-ups, it also brings `FILLER`. */
  filled: rarely(8, yes),
});

/** `stale` picks among all that were ever given out. `crossed` sends the fence under another lease's id. */
const lease = { lease: fc.nat(7), stale: rarely(6, yes), crossed: rarely(20, yes) };
const failure = oneOf(BOOM, toFailure({ code: 'other', message: 'So did this.' }));
const verdict = fc.oneof(
  shape({ kind: oneOf('succeed'), result: payload, files: rarely(3, oneOf('["a.txt"]')) }),
  shape({ kind: oneOf('fail'), failure }),
  shape({ kind: oneOf('retry'), failure, delayMs: brief, charged: fc.boolean(), alone: rarely(4, yes) }),
);

const limits = { limit: rarely(6, upTo(2)), maxRunning: rarely(5, upTo(3)) };
const rateLimit = shape({ max: upTo(3), perMs: oneOf(200) });
const claim = shape({
  worker: oneOf('w1', 'w2'),
  leaseMs: oneOf(1000, 100),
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
const settle = few(shape({ ...lease, verdict, ifLapsed: rarely(6, yes) }));

/** Mostly aimed at a status that allows it. */
const actionOn = (statuses: string[], kind: string, fields = {}) =>
  shape({
    action: shape({ kind: oneOf(kind), ...fields }),
    on: few(shape({ status: oneOf(...statuses, ...statuses, undefined), operation: fc.nat(15) })),
    onFollowUps: rarely(6, yes),
  });
const onlyFailed = rarely(4, yes);

const read = shape({
  list: shape({
    tenant: rarely(3, oneOf(...TENANTS)),
    task: rarely(3, oneOf(...TASKS)),
    status: rarely(2, oneOf(...STATUSES)),
    code: rarely(5, oneOf(BOOM.code, CANCELED.code, EXPIRED.code)),
    oldestFirst: rarely(2, yes),
    limit: oneOf(100, 2, 5),
  }),
  page: shape({ after: fc.nat(3), limit: upTo(3), maxBytes: oneOf(10_000, 1, 2, 10) }),
});

const weighted = (weight: number, arbitrary: fc.Arbitrary<unknown>) => ({ weight, arbitrary });
const step = fc.oneof(
  weighted(10, shape({ write: shape({ accept }) })),
  // Time that passes without a sweep leaves a claim to meet what is overdue.
  weighted(7, shape({ waitMs: rarely(3, oneOf(100, 200)), write: shape({ claim }) })),
  weighted(5, shape({ write: shape({ settle }) })),
  weighted(1, shape({ write: shape({ renew }) })),
  weighted(4, shape({ write: shape({ accept: rarely(2, accept), renew: rarely(2, renew), settle, claim }) })),
  weighted(3, actionOn(['queued', 'running'], 'cancel')),
  weighted(4, actionOn(['failed', 'canceled'], 'retry', { onlyFailed, terms: rarely(3, terms) })),
  weighted(2, actionOn(['failed', 'canceled', 'succeeded'], 'remove', { onlyFailed, endedMsAgo: rarely(3, brief) })),
  weighted(1, shape({ write: shape({ fetched: few(shape({ operation: fc.nat(15), keepForMs: brief })) }) })),
  weighted(1, shape({ pause: oneOf(...TASKS), paused: oneOf(true, false, false) })),
  weighted(1, shape({ waitMs: oneOf(100, 50, 1, 99) })),
  weighted(
    4,
    shape({ waitMs: oneOf(100, 100, 100, 0, 50, 50, 1, 99, 300, 300, KEY_AFTERLIFE_MS, LINE_PATIENCE_MS), sweep: yes }),
  ),
  weighted(3, shape({ waitMs: rarely(4, oneOf(50, 100)), offer })),
  weighted(1, shape({ onFailure: shape({ terms, keepForMs: oneOf(100, 300, 60_000) }) })),
  weighted(2, read),
);

/** Shrinking only drops steps. Each try opens a store, so simplifying their fields as well would take many minutes. */
export const histories = fc.array(fc.noShrink(step), { maxLength: 150, size: 'max' });
