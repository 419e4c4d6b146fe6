import { randomUUID } from 'node:crypto';
import { atBackOfQueue, type EngineWrite, type TaskOutlook } from '../engine.js';
import type { Acceptance, Claimed, Settlement, Submission, Written } from '../store.js';
import { Attachments, type Carried } from './message.js';
import { script } from './script.js';
import { OutOfMemory, type ScriptRunner } from './script-runner.js';
import writeLua from './write.lua';

const WRITE = script('writes', writeLua);
const WRITE_IF_ROOM = script('grows', writeLua);

type ClaimedRow = [string, string, string, string, Carried, string, number, number, boolean, boolean, number];

interface Answer extends Omit<Written, 'accepted' | 'claimed'> {
  now: number;
  tasks: Record<string, TaskOutlook>;
  /** A number is for a new operation at the back of its queue, and says how many are ahead of it. */
  accepted: (Acceptance | number)[];
  claimed: ClaimedRow[];
}

export async function write(runner: ScriptRunner, given: EngineWrite, patienceMs: number): Promise<Written> {
  const { accept = [], renew = [], settle = [], fetched, claim } = given;
  const attachments = new Attachments();
  const request = {
    accept: accept.map((submission) => carryInput(submission, attachments)),
    renew,
    settle: settle.map((settlement) => carryResult(settlement, attachments)),
    fetched,
    // The last group of a UUID is 48 random bits.
    claim: claim && { ...claim, nonce: randomUUID().slice(-12) },
  };
  const options = { attachments, giveUpAt: performance.now() + patienceMs };
  const { answer, textOf } = await runner
    .run<Answer>(accept.length > 0 ? WRITE_IF_ROOM : WRITE, request, options)
    .catch((error: unknown) => {
      if (!(error instanceof OutOfMemory)) throw error;
      return runner.run<Answer>(WRITE, { ...request, outOfMemory: true }, options);
    });

  const { now, tasks, ...written } = answer;
  return {
    ...written,
    accepted: answer.accepted.map((each, at) => {
      if (typeof each !== 'number') return each;
      const submission = accept[at] as Submission;
      return {
        kind: 'created',
        operation: atBackOfQueue(submission, now, each, tasks[submission.task] as TaskOutlook),
      };
    }),
    claimed: answer.claimed.map((row) => toClaimed(row, textOf)),
  };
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

function toClaimed(row: ClaimedRow, textOf: (carried: Carried) => string): Claimed {
  const [id, fence, tenant, task, input, policy, attempt, failures, alone, serial, waitedMs] = row;
  return { id, fence, tenant, task, input: textOf(input), policy, attempt, failures, alone, serial, waitedMs };
}
