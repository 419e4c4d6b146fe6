import { randomUUID } from 'node:crypto';
import { startingAfter } from '../../lifecycle/turns.js';
import type { Acceptance, Claim, Claimed, Outlook, Settlement, Submission, Write, Written } from '../store.js';
import { AHEAD_CAP } from '../store.js';
import { ACCEPT } from './lua/accept.js';
import { CLAIM } from './lua/claim.js';
import { FOLLOW_UPS } from './lua/follow-ups.js';
import { LEASES } from './lua/leases.js';
import { RATE } from './lua/rate.js';
import { SENDERS } from './lua/senders.js';
import { Attachments, type Carried, type List, listOf } from './message.js';
import { growingScript, writingScript } from './script.js';
import { OutOfMemory, type ScriptRunner } from './script-runner.js';

const PARTS = [
  SENDERS,
  ACCEPT,
  FOLLOW_UPS,
  LEASES,
  RATE,
  CLAIM,
  `
local ids = {}
for _, items in ipairs({request.accept, request.renew, request.settle}) do
  for _, item in ipairs(items) do ids[#ids + 1] = item.id end
end
preload(operations, ids)

local written = {now = now, paces = {}, accepted = {}, renewed = {}, settled = {}, claimed = {}}
for at, submission in ipairs(request.accept) do
  -- WAIT covers only this connection's writes, and a repeat may have found what another wrote a moment ago.
  mustWrite = true
  if not written.paces[submission.task] then
    local pace = paceOf(submission.task)
    written.paces[submission.task] = {running = pace.running, meanRunMs = pace.meanRunMs, paused = pace.paused or nil}
  end
  written.accepted[at] = acceptOne(submission, request.outOfMemory)
end
for at, renewal in ipairs(request.renew) do written.renewed[at] = renew(renewal) end
for at, settlement in ipairs(request.settle) do written.settled[at] = settle(settlement) end
for _, fetch in ipairs(request.fetched or {}) do countFetch(fetch) end
followEndings()
if request.claim then
  written.claimed, written.claimAgainInMs = claimWork(request.claim)
  -- A claim ends what is overdue.
  followEndings()
elseif #request.settle > 0 then
  -- A place under maxRunning may have come free, and this process is not taking it.
  hints.work = true
end
written.followedUp = followedUp
return commit(written)
`,
];
const WRITE = writingScript(...PARTS);
const WRITE_IF_ROOM = growingScript(...PARTS);

type ClaimedRow = [string, string, string, string, Carried, string, number, number, boolean, boolean, number];

interface Answer extends Pick<Written, 'claimAgainInMs' | 'followedUp'> {
  now: number;
  paces: Record<string, Pick<Outlook, 'running' | 'meanRunMs' | 'paused'>>;
  accepted: List<Acceptance | number>;
  renewed: List<Written['renewed'][number]>;
  settled: List<Written['settled'][number]>;
  claimed: List<ClaimedRow>;
}

/** `Store.write`. Each handle goes round the tasks and tenants by itself, so that fairness costs no write. */
export class Writer {
  #lastTask: string | undefined;
  readonly #lastTenants = new Map<string, string>();

  constructor(private readonly runner: ScriptRunner) {}

  async write({ accept = [], renew = [], settle = [], fetched, claim }: Write, patienceMs: number): Promise<Written> {
    const attachments = new Attachments();
    const request = {
      accept: accept.map((submission) => carryInput(submission, attachments)),
      renew,
      settle: settle.map((settlement) => carryResult(settlement, attachments)),
      fetched,
      claim: claim && this.#inTurn(claim),
    };
    const options = { attachments, giveUpAt: performance.now() + patienceMs };
    const { answer, textOf } = await this.runner
      .run<Answer>(accept.length > 0 ? WRITE_IF_ROOM : WRITE, request, options)
      .catch((error: unknown) => {
        if (!(error instanceof OutOfMemory)) throw error;
        return this.runner.run<Answer>(WRITE, { ...request, outOfMemory: true }, options);
      });

    const written: Written = {
      accepted: listOf(answer.accepted).map((each, at) =>
        typeof each === 'number' ? atBackOfQueue(accept[at] as Submission, each, answer) : each,
      ),
      renewed: listOf(answer.renewed),
      settled: listOf(answer.settled),
      claimed: listOf(answer.claimed).map((row) => this.#noteTurn(toClaimed(row, textOf))),
    };
    if (answer.claimAgainInMs !== undefined) written.claimAgainInMs = answer.claimAgainInMs;
    if (answer.followedUp) written.followedUp = true;
    return written;
  }

  #inTurn(claim: Claim): object {
    const tasks = startingAfter(claim.tasks, this.#lastTask).map((task) => ({
      ...task,
      lastTenant: this.#lastTenants.get(task.name),
    }));
    // The last group of a UUID is 48 random bits.
    return { ...claim, tasks, nonce: randomUUID().slice(-12) };
  }

  #noteTurn(claimed: Claimed): Claimed {
    this.#lastTask = claimed.task;
    this.#lastTenants.set(claimed.task, claimed.tenant);
    return claimed;
  }
}

function carryInput(submission: Submission, attachments: Attachments): object {
  const input = attachments.carry(submission.input);
  return input === submission.input ? submission : { ...submission, input };
}

function carryResult(settlement: Settlement, attachments: Attachments): object {
  const { id, fence, verdict, ifLapsed, hasFiles } = settlement;
  if (verdict.kind !== 'succeed') return { id, fence, verdict, ifLapsed, hasFiles };
  const { kind, result, files } = verdict;
  return { id, fence, verdict: { kind, result: attachments.carry(result), files }, ifLapsed, hasFiles };
}

function atBackOfQueue({ id, tenant, task, terms }: Submission, ahead: number, { now, paces }: Answer): Acceptance {
  const outlook = { now, ahead: Math.min(ahead, AHEAD_CAP), ...paces[task] } as Outlook;
  return {
    kind: 'created',
    operation: { id, tenant, task, status: 'queued', policy: terms.policy, attempt: 0, createdAt: now, outlook },
  };
}

function toClaimed(row: ClaimedRow, textOf: (carried: Carried) => string): Claimed {
  const [id, fence, tenant, task, input, policy, attempt, failures, alone, serial, waitedMs] = row;
  return { id, fence, tenant, task, input: textOf(input), policy, attempt, failures, alone, serial, waitedMs };
}
