import { randomUUID } from 'node:crypto';
import { atBackOfQueue, type EngineWrite, type TaskOutlook } from '../engine.js';
import type { Acceptance, Append, Appended, Children, Claimed, Settlement, Submission, Written } from '../store.js';
import { decodeGates, encodeGates } from './gate-list.js';
import { Attachments, type Carried } from './message.js';
import { script } from './script.js';
import { OutOfMemory, type ScriptRunner } from './script-runner.js';
import writeLua from './write.lua';

const WRITE = script('writes', writeLua);
const WRITE_IF_ROOM = script('grows', writeLua);

type PlainRow = [string, string, string, string, Carried, string, number, number, boolean, boolean, number];
type Past = Pick<Claimed, 'uncharged' | 'hasJournal' | 'hasOutput'>;
type ClaimedRow = [...PlainRow, lineage?: string | false, gates?: string | false, past?: Past];

interface Answer extends Omit<Written, 'accepted' | 'appended' | 'claimed'> {
  now: number;
  tasks: Record<string, TaskOutlook>;
  /** A number is for a new operation at the back of its queue, and says how many are ahead of it. */
  accepted: (Acceptance | number)[];
  /** A number is the position of a written append's last entry. */
  appended?: (Exclude<Appended['kind'], 'written'> | number)[];
  claimed: ClaimedRow[];
}

export async function write(runner: ScriptRunner, given: EngineWrite, patienceMs: number): Promise<Written> {
  const { accept = [], append = [], renew = [], settle = [], fetched, claim } = given;
  const attachments = new Attachments();
  const hasSideAppends = append.some(({ journal }) => journal) || undefined;
  const request = {
    accept: accept.map((submission) => carrySubmission(submission, attachments)),
    append: append.length > 0 ? append.map((each) => carryAppend(each, attachments)) : undefined,
    hasSideAppends,
    renew,
    settle: settle.map((settlement) => carryResult(settlement, attachments)),
    fetched,
    // The last group of a UUID is 48 random bits.
    claim: claim && { ...claim, nonce: randomUUID().slice(-12) },
  };
  const needsRoom = accept.length > 0 || hasSideAppends || append.some(({ children }) => children);
  const options = { attachments, giveUpAt: performance.now() + patienceMs };
  const { answer, textOf } = await runner
    .run<Answer>(needsRoom ? WRITE_IF_ROOM : WRITE, request, options)
    .catch((error: unknown) => {
      if (!(error instanceof OutOfMemory)) throw error;
      return runner.run<Answer>(WRITE, { ...request, outOfMemory: true }, options);
    });

  const { now, tasks, appended, ...written } = answer;
  return {
    ...written,
    accepted: answer.accepted.map((each, at) => {
      if (typeof each !== 'number') return each;
      const submission = accept[at] as Submission;
      const operation = atBackOfQueue(submission, now, each, tasks[submission.task] as TaskOutlook);
      if (submission.tags?.length) operation.tags = submission.tags;
      if (submission.folder) operation.folders = [submission.folder];
      return { kind: 'created', operation };
    }),
    ...(appended && { appended: appended.map((each) => toAppended(each, now)) }),
    claimed: answer.claimed.map((row) => toClaimed(row, textOf)),
  };
}

function carrySubmission(submission: Submission, attachments: Attachments): object {
  const input = attachments.carry(submission.input);
  if (input === submission.input && !submission.gates && !submission.tags) return submission;
  return { ...submission, input, ...carryLists(submission) };
}

function carryLists({ gates, tags }: Submission): object {
  return { gates: encodeGates(gates), tags: tags?.length ? tags : undefined };
}

function carryAppend(append: Append, attachments: Attachments): object {
  refuseMalformed(append);
  if (append.journal) return carrySideAppend(append, attachments);
  const { entries, children } = append;
  return {
    ...append,
    entries: entries.map((entry) => ({ ...entry, text: attachments.carry(entry.text) })),
    children: children && carryChildren(children, attachments),
  };
}

/** Most have no names, and Redis decodes a list of texts much faster than a list of entries. */
function carrySideAppend({ id, fence, journal, entries }: Append, attachments: Attachments): object {
  const texts = entries.map(({ text }) => attachments.carry(text));
  if (entries.every(({ name }) => name === undefined)) return { id, fence, journal, texts };
  const names = entries.map(({ name }) => name ?? false);
  return { id, fence, journal, texts, names, replaces: entries.map(({ replaces }) => replaces ?? false) };
}

/**
 * A map's children mostly differ only in id and input, and Redis is slow to decode the rest for each. So `settings` has
 * the rest of a submission, or false if that is the same as for the one before.
 */
function carryChildren({ submissions, lineage, group }: Children, attachments: Attachments): object {
  return {
    lineage,
    group,
    ids: submissions.map(({ id }) => id),
    inputs: submissions.map(({ input }) => attachments.carry(input)),
    settings: submissions.map(
      (each, at) =>
        !haveSameSettings(each, submissions[at - 1]) && {
          ...each,
          ...carryLists(each),
          id: undefined,
          input: undefined,
        },
    ),
  };
}

function haveSameSettings(one: Submission, other: Submission | undefined): boolean {
  if (!other) return false;
  const fields = [...Object.keys(one), ...Object.keys(other)] as (keyof Submission)[];
  return fields.every((field) => field === 'id' || field === 'input' || isSame(field, one[field], other[field]));
}

/** Gates and tags are worked out for each child, so equal lists are seldom one object. */
function isSame(field: keyof Submission, one: unknown, other: unknown): boolean {
  return one === other || ((field === 'gates' || field === 'tags') && JSON.stringify(one) === JSON.stringify(other));
}

/** Any of these would stop the script midway, or spoil a group or a page. */
function refuseMalformed({ fence, journal, entries, children }: Append): void {
  if (entries.length === 0) throw new TypeError('An append needs at least one entry.');
  if (children && fence === undefined) throw new TypeError('An append with children needs a fence.');
  if (journal && (fence === undefined || children || entries.some(({ text }) => text.includes('\0'))))
    throw new TypeError('An append to a side journal needs a fence, no children, and text without NUL.');
  if (!children?.group) return;
  const { name, indexes, width = 1 } = children.group;
  if (!/^[a-z\d-]+$/i.test(name)) throw new TypeError("A group's name takes only letters, digits and dashes.");
  if (!(width >= 1)) throw new TypeError("A group's width must be at least 1.");
  if (indexes.length !== children.submissions.length || !indexes.every(Number.isSafeInteger))
    throw new TypeError('A group needs one whole number in its indexes for each submission.');
}

function carryResult(settlement: Settlement, attachments: Attachments): object {
  const { id, fence, verdict, ifLapsed, ifProvisional, hasFiles } = settlement;
  if (verdict.kind !== 'succeed') return { id, fence, verdict, ifLapsed, ifProvisional, hasFiles };
  const { kind, result, files } = verdict;
  return { id, fence, verdict: { kind, result: attachments.carry(result), files }, ifLapsed, ifProvisional, hasFiles };
}

function toAppended(answer: NonNullable<Answer['appended']>[number], at: number): Appended {
  return typeof answer === 'number' ? { kind: 'written', position: answer, at } : { kind: answer };
}

function toClaimed(row: ClaimedRow, textOf: (carried: Carried) => string): Claimed {
  const [id, fence, tenant, task, input, policy, attempt, failures, alone, serial, waitedMs, lineage, gates, past] =
    row;
  const plain = { id, fence, tenant, task, input: textOf(input), policy, attempt, failures, alone, serial, waitedMs };
  if (lineage === undefined) return plain;
  return { ...plain, ...(lineage !== false && { lineage }), ...(gates && { gates: decodeGates(gates) }), ...past };
}
