import { randomUUID } from 'node:crypto';
import { startingAfter } from '../../lifecycle/turns.js';
import type { Acceptance, Claim, Claimed, Outlook, Settlement, Submission, Write, Written } from '../store.js';
import { AHEAD_CAP } from '../store.js';
import { Attachments, type Carried } from './message.js';
import { script } from './script.js';
import { OutOfMemory, type ScriptRunner } from './script-runner.js';
import writeLua from './write.lua';

const WRITE = script('writes', writeLua);
const WRITE_IF_ROOM = script('grows', writeLua);

type ClaimedRow = [string, string, string, string, Carried, string, number, number, boolean, boolean, number];

interface Answer extends Omit<Written, 'accepted' | 'claimed'> {
  now: number;
  tasks: Record<string, Pick<Outlook, 'running' | 'meanRunMs' | 'paused'>>;
  /** A number is for a new operation at the back of its queue, and says how many are ahead of it. */
  accepted: (Acceptance | number)[];
  claimed: ClaimedRow[];
}

/** `Store.write`. Each handle remembers whose turn it is among tasks and tenants, so fairness costs no write. */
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

    const { now, tasks, ...written } = answer;
    return {
      ...written,
      accepted: answer.accepted.map((each, at) =>
        typeof each === 'number' ? atBackOfQueue(accept[at] as Submission, each, now, tasks) : each,
      ),
      claimed: answer.claimed.map((row) => this.#recordTurn(toClaimed(row, textOf))),
    };
  }

  #inTurn(claim: Claim): object {
    const tasks = startingAfter(claim.tasks, this.#lastTask).map((task) => ({
      ...task,
      lastTenant: this.#lastTenants.get(task.name),
    }));
    // The last group of a UUID is 48 random bits.
    return { ...claim, tasks, nonce: randomUUID().slice(-12) };
  }

  #recordTurn(claimed: Claimed): Claimed {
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

function atBackOfQueue(submission: Submission, ahead: number, now: number, tasks: Answer['tasks']): Acceptance {
  const { id, tenant, task, terms } = submission;
  const outlook = { now, ahead: Math.min(ahead, AHEAD_CAP), ...tasks[task] } as Outlook;
  return {
    kind: 'created',
    operation: { id, tenant, task, status: 'queued', policy: terms.policy, attempt: 0, createdAt: now, outlook },
  };
}

function toClaimed(row: ClaimedRow, textOf: (carried: Carried) => string): Claimed {
  const [id, fence, tenant, task, input, policy, attempt, failures, alone, serial, waitedMs] = row;
  return { id, fence, tenant, task, input: textOf(input), policy, attempt, failures, alone, serial, waitedMs };
}
