/** Defects to put in a copy of the build, each with the rules that must then catch it. All run on SQLite. */
import type { Plan } from '../run.js';
import { SCENARIOS } from '../scenarios.js';

export type Patch = [fileInDist: string, text: string, replacement: string];

export interface Defect {
  patches: Patch[];
  rules: string[];
  /** What the run needs to bring it out. */
  plan?: Partial<Plan>;
}

const FULL_GATE = 'gate.taken >= gate.width || gate.held > 0';
const withBroker = { scenario: SCENARIOS.activemq };

export const DEFECTS: Record<string, Defect> = {
  'no fence': {
    patches: [
      ['store/sqlite/leases.js', 'byFence.set(fence,', 'byFence.set(id,'],
      ['store/sqlite/leases.js', '(byFence.get(fence)?.id === id ? byFence.get(fence) : undefined)', 'byFence.get(id)'],
    ],
    rules: ['supersededIsUnseen', 'storedStepRunsOnce'],
    plan: { faults: 8, only: /^worker paused/ },
  },
  'keys are ignored': {
    patches: [['store/sqlite/accept.js', 'if (!byKey)', 'if (false)']],
    rules: ['oneOperationEach'],
  },
  'no order': {
    patches: [
      ['store/sqlite/read-stream.js', 'AND e.position <= ?', 'AND NOT e.open AND ? IS NOT NULL'],
      ['store/sqlite/accept.js', "early || row.waits_for === 'sender'", 'false'],
      ['store/sqlite/queue.js', 'row.serial &&', 'false &&'],
    ],
    rules: ['pagesAreInOrder', 'positionsFollowSubmits', 'serialRunsInTurn'],
  },
  'a replay reads no journal first': {
    patches: [['steps/replay.js', 'if (this.host.hasJournal)', 'if (false)']],
    rules: ['storedStepRunsOnce', 'childStartsOnce'],
  },
  'a replay answers the latest first': {
    patches: [
      ['steps/replay.js', '.outcome.position > step.outcome.position', '.outcome.position < step.outcome.position'],
    ],
    rules: ['replaysAgree'],
  },
  "a step's transaction runs twice": {
    patches: [
      [
        'store/sqlite/transactor.js',
        "if (outcome.kind === 'append')",
        "if (outcome.kind === 'append' && (await withGuardedConnection(this.db, work)))",
      ],
    ],
    rules: ['stepCommitsOnce'],
  },
  'sleeps take no time': {
    patches: [['steps/waits.js', "{ kind: 'sleep', name, ...deadline }", "{ kind: 'sleep', name, delayMs: 0 }"]],
    rules: ['sleepsLast'],
  },
  'timeouts take no time': {
    patches: [
      [
        'steps/waits.js',
        "{ kind: 'wait', name, ...deadline }",
        "{ kind: 'wait', name, delayMs: deadline?.delayMs && 0 }",
      ],
    ],
    rules: ['timeoutsLast'],
  },
  'a signal that lost is acknowledged': {
    patches: [['operations/signals.js', 'if (winner?.fingerprint !== signal.fingerprint)', 'if (false)']],
    rules: ['signalsHaveOneWinner'],
  },
  "a map's results are reversed": {
    patches: [['steps/children.js', 'const all = outcomes.all();', 'const all = outcomes.all().toReversed();']],
    rules: ['parentGetsChildrensOutcomes'],
  },
  "a child's success is told as a failure": {
    patches: [
      ['steps/child-outcomes.js', "if (status === 'succeeded') {", "if (status === 'succeeded' && index !== 1) {"],
      ['steps/child-outcomes.js', 'detail } = stored;', "detail } = stored ?? { code: 'canceled', message: '' };"],
    ],
    rules: ['childFailureIsReal'],
  },
  // If none stopped, they would fill every slot, and the run would never end.
  'a cancel misses some handlers': {
    patches: [
      [
        'worker/attempt.js',
        'stop(reason',
        "stop(reason, ...rest) { if (reason !== 'canceled' || this.key % 8) this.stopNow(reason, ...rest); } stopNow(reason",
      ],
    ],
    rules: ['canceledHandlersStop'],
    // The run must last well past the rule's 30 s.
    plan: { operations: 50_000 },
  },
  'children outlive their parent': {
    patches: [['store/sqlite/closed-groups.js', 'if (db.one(IS_SHARED, child.seq))', 'if (true)']],
    rules: ['childrenEndWithParent'],
  },
  'every map stops at a failure': {
    patches: [['steps/children.js', 'width, failsFast: base.failsFast }', 'width, failsFast: true }']],
    rules: ['childCancelHasCause'],
    plan: { operations: 6000 },
  },
  'any tenant reaches any operation': {
    patches: [['operations/operations.js', 'record.tenant === caller.tenant &&', '']],
    rules: ['tenantsAreApart'],
  },
  'at-most-once work shares a process': {
    patches: [['worker/groups.js', "return group ?? { kind: 'private',", "return SHARED ?? { kind: 'private',"]],
    rules: ['crashFailsNoOther'],
    plan: { faults: 4, only: /handler crashes/ },
  },
  'tenants share a limit': {
    patches: [['store/sqlite/gates.js', 'findOrCreate(owner, each)', "findOrCreate({ ...owner, tenant: '' }, each)"]],
    rules: ['queueDrains'],
  },
  'no maxActive': {
    patches: [['store/sqlite/gates.js', FULL_GATE, `each.perMs && (${FULL_GATE})`]],
    rules: ['activeLimitsHold'],
  },
  'no maxRunning': {
    patches: [['store/sqlite/task-limits.js', 'maxRunning === undefined ?', 'true ?']],
    rules: ['maxRunningHolds'],
  },
  'no rate limit': {
    patches: [['store/sqlite/gates.js', FULL_GATE, `!each.perMs && (${FULL_GATE})`]],
    rules: ['ratesHold'],
  },
  'readers get no reset': {
    patches: [
      ['output/cursor.js', 'this.#reset = { keep, position: resumeAt };', ''],
      ['output/cursor.js', 'news.reset = { keep, position };', ';'],
    ],
    rules: ['readersEndClean'],
  },
  'output is never done': {
    patches: [['operations/read/output.js', '"done":', '"done":false,"was":']],
    rules: ['readersFinish'],
  },
  'a tick has no key': {
    patches: [['background/cron.js', 'ifExists: undefined, key,', 'ifExists: undefined, key: undefined,']],
    rules: ['eachTickRunsOnce'],
  },
  'every other tick is dropped': {
    patches: [['background/scheduler.js', 'await acceptTick(', 'if (tick % 10000) await acceptTick(']],
    rules: ['noTickIsSkipped'],
    plan: { operations: 12_000 },
  },
  'submits are refused for a while': {
    patches: [
      [
        'store/group-commit.js',
        '!this.#accepts.hasRoomFor(submission.tenant)',
        'performance.now() > 8000 && performance.now() < 50000',
      ],
    ],
    rules: ['submitsResume'],
    plan: { operations: 8000 },
  },
  'a refused webhook is not repeated': {
    patches: [['background/webhooks.js', 'if (status < 300)', 'if (true)']],
    rules: ['webhooksArrive'],
  },
  "an upload's first byte is skipped": {
    patches: [['worker/child/open.js', 'const { start = 0,', 'const { start = 1,']],
    rules: ['uploadsArriveWhole'],
  },
  'no file is deleted': {
    patches: [['backend/file-retention.js', 'if (await files.remove(this.#keyOf(attempt)))', 'if (true)']],
    rules: ['noFileIsLeft'],
  },
  "some of a broker's submits are dropped": {
    patches: [
      [
        'api/messages/submits.js',
        'await accept(this.operations,',
        'if (Math.random() > 0.1) await accept(this.operations,',
      ],
    ],
    rules: ['publishedSubmitsRun'],
    plan: withBroker,
  },
  'failures are not published': {
    patches: [
      [
        'background/outcome-messages.js',
        "return send({ kind: 'outcomes',",
        "if (!cause.error) return send({ kind: 'outcomes',",
      ],
    ],
    rules: ['outcomesArePublished'],
    plan: withBroker,
  },
  'outcomes are published in any order': {
    patches: [['operations/submit/follow-ups.js', 'line: order &&', 'line: undefined &&']],
    rules: ['outcomesKeepOrder'],
    plan: withBroker,
  },
};
