/** Checks a history against every invariant. Pure: it sees only what was recorded. */
import { tally } from '../../statistics.mjs';
import type { Event } from '../history.js';
import { attemptsAreBounded, supersededIsUnseen, transactionCommitsOnce } from './attempts.js';
import {
  canceledHandlersStop,
  childCancelHasCause,
  childFailureIsReal,
  childrenEndWithParent,
  childStartsOnce,
  parentGetsChildrensOutcomes,
} from './children.js';
import { Evidence, groupBy, type Kind, type Rule, type Violation } from './evidence.js';
import { noFileIsLeft, onlyWinnersAreServed } from './files.js';
import { activeLimitsHold, maxRunningHolds, ratesHold } from './limits.js';
import { outcomesArePublished, outcomesKeepOrder, publishedSubmitsRun, webhooksArrive } from './notifications.js';
import { oneWinner, outcomeHasCause, resultNeverChanges, uploadsArriveWhole } from './outcomes.js';
import {
  acknowledgedIsKept,
  nothingRunsUnasked,
  oneOperationEach,
  queueDrains,
  removalIsRight,
  retryTakesEffect,
  submitsResume,
} from './requests.js';
import { serialRunsInTurn } from './serial.js';
import {
  readersEndClean,
  readersFinish,
  replaysAgree,
  signalsHaveOneWinner,
  sleepsLast,
  stepCommitsOnce,
  storedStepRunsOnce,
  timeoutsLast,
} from './steps.js';
import { pagesAreInOrder, positionsFollowSubmits, streamsAreComplete } from './streams.js';
import { crashFailsNoOther, tenantsAreApart } from './tenants.js';
import { countSkipped, eachTickRunsOnce, noTickIsSkipped } from './ticks.js';

const INVARIANTS = {
  /** An acknowledged operation is there until it is deleted or past its keeping. An acknowledged retry runs. */
  acknowledged: [acknowledgedIsKept, retryTakesEffect, publishedSubmitsRun],
  /** Nothing exists or runs that was refused, or never submitted. */
  unasked: [nothingRunsUnasked],
  /** One key, number or identity is one operation, and a sound repeat is not refused. */
  deduplication: [oneOperationEach],
  /** A result never changes, and is what a handler returned. Each cancel and failure has a recorded cause. */
  results: [resultNeverChanges, outcomeHasCause, uploadsArriveWhole],
  /** No result, progress or file of a superseded attempt is seen. A transaction commits once, with its result. */
  fence: [supersededIsUnseen, transactionCommitsOnce, onlyWinnersAreServed],
  /** At-most-once starts once, and the rest at most `retries + 3` times, besides retries by hand and hand-backs. */
  attempts: [attemptsAreBounded],
  /** A stream shows every position in turn, in the order of submits. A serial key's handlers run one at a time. */
  order: [pagesAreInOrder, streamsAreComplete, positionsFollowSubmits, serialRunsInTurn],
  /** Readers disagree about an outcome only if someone may have reopened it. One signal or its timeout wins. */
  winner: [oneWinner, signalsHaveOneWinner],
  /** Everything ends, even while one key and one tenant are stuck. No outage outlasts its fault. */
  draining: [queueDrains, submitsResume],
  /** Nothing live is deleted, nothing deleted comes back, and no file is left. */
  retention: [removalIsRight, noFileIsLeft],
  /** A stored step never runs again, and every attempt is given the same. No sleep or timeout ends early. */
  steps: [storedStepRunsOnce, replaysAgree, stepCommitsOnce, sleepsLast, timeoutsLast],
  /** Each child is started once, its parent gets its outcome, and it is canceled when its parent ends, and only then. */
  children: [
    childStartsOnce,
    parentGetsChildrensOutcomes,
    childFailureIsReal,
    childrenEndWithParent,
    canceledHandlersStop,
    childCancelHasCause,
  ],
  /** No tenant sees another's operations, and a crash fails no other tenant's or task's work. */
  tenants: [tenantsAreApart, crashFailsNoOther],
  /** No limit on active operations, running attempts or starts is passed. */
  limits: [activeLimitsHold, maxRunningHolds, ratesHold],
  /** A reader who obeys each reset ends with the output of one clean run. */
  output: [readersEndClean, readersFinish],
  /** Each tick is one operation, and none is skipped unless a fault held up its schedule. */
  schedules: [eachTickRunsOnce, noTickIsSkipped],
  /** Each outcome reaches its webhook and, in its stream's order, the broker. */
  notifications: [webhooksArrive, outcomesArePublished, outcomesKeepOrder],
} satisfies Record<string, Rule[]>;

export type Invariant = keyof typeof INVARIANTS;

export interface Verdict {
  /** With children, but without ticks and Raincheck's own operations, such as webhooks. */
  operations: number;
  /** Operations that ended as `worker_lost`, or had more attempts than their handlers' own failures explain. Any that may wait is left out. */
  interrupted: number;
  /** The number of operations left in the store, by error code or else by final state. */
  endings: Record<string, number>;
  faults: Record<string, number>;
  /** For each kind of fault, the milliseconds that recovery took each time that it ran alone. */
  recoveries: Record<string, number[]>;
  /** How many events of each type the rules had to go on. */
  events: Record<string, number>;
  violations: (Violation & { invariant: Invariant; rule: string })[];
  /** How many subjects have a violation of each kind. */
  counts: Record<Kind, number>;
  /** Failures that break no invariant: a process that exited unexpectedly, or a 500 response. */
  failures: string[];
}

export function check(history: Event[]): Verdict {
  const evidence = new Evidence(history);
  const violations = Object.entries(INVARIANTS).flatMap(([invariant, rules]) =>
    rules.flatMap((rule) =>
      [...rule(evidence)].map((found) => ({ invariant: invariant as Invariant, rule: rule.name, ...found })),
    ),
  );
  const count = (kind: Kind): number =>
    new Set(violations.filter((found) => found.kind === kind).map(({ subject }) => subject)).size;
  const internal = evidence.all('internal');
  const timed = groupBy(
    evidence.all('fault').filter(({ recoveryMs }) => recoveryMs !== undefined),
    ({ name }) => name,
  );
  const acrossDeploys = [...evidence.operations.values()].filter(({ starts }) =>
    starts.some(({ version }) => version !== starts[0].version),
  );
  return {
    operations: evidence.operations.size,
    interrupted: [...evidence.operations.values()].filter(({ kept, ends, starts }) => {
      if (starts.length === 0 || starts[0].version !== undefined) return kept?.code === 'worker_lost';
      const ownFailures = ends.filter(({ how }) => how !== 'returned').length;
      return kept && (kept.code === 'worker_lost' || (kept.attempt ?? 0) > ownFailures + 1);
    }).length,
    endings: tally(evidence.all('kept').map(({ state, code }) => code ?? state)),
    faults: tally(evidence.all('fault').map(({ name }) => name)),
    recoveries: Object.fromEntries(
      [...timed].map(([name, all]) => [name, all.map(({ recoveryMs }) => recoveryMs as number)]),
    ),
    events: {
      ...evidence.counts(),
      'operations that ran two versions': acrossDeploys.length,
      'ticks skipped': countSkipped(evidence),
    },
    violations,
    counts: {
      lost: count('lost'),
      invented: count('invented'),
      duplicated: count('duplicated'),
      'out of order': count('out of order'),
    },
    failures: [
      ...evidence.all('died').map(({ name, output }) => `${name} ended by itself:\n${output}`),
      ...(internal.length > 0
        ? [`${internal.length} calls were answered 500, such as ${internal[0].call}: ${internal[0].text}`]
        : []),
    ],
  };
}
