import { randomUUID } from 'node:crypto';
import { INPUT_MARK } from '../../protocol/input-mark.js';
import type { EngineWrite } from '../engine.js';
import { type Accepted, haveSameSettings, toAcceptances } from '../runs.js';
import type { Append, Appended, Children, Claimed, Settlement, Submission, Written } from '../store.js';
import { decodeGates, encodeGates } from './gate-list.js';
import { Attachments, type Carried } from './message.js';
import { script } from './script.js';
import { OutOfMemory, type ScriptRunner } from './script-runner.js';
import writeLua from './write.lua';

const WRITE = script('writes', writeLua);
const WRITE_IF_ROOM = script('grows', writeLua);

type PlainRow = [string, string, string, string, Carried, string, number, number, boolean, boolean, number];
type Rest = Pick<Claimed, 'uncharged' | 'hasJournal' | 'hasOutput' | 'expiresAt'>;
type ClaimedRow = [...PlainRow, lineage?: string | false, gates?: string | false, rest?: Rest];

interface Answer extends Omit<Written, 'accepted' | 'appended' | 'claimed'>, Accepted {
  /** A number is the position of a written append's last entry. */
  appended?: (Exclude<Appended['kind'], 'written'> | number)[];
  claimed: ClaimedRow[];
}

export async function write(runner: ScriptRunner, given: EngineWrite, patienceMs: number): Promise<Written> {
  const { accept = [], append = [], renew = [], settle = [], fetched, claim } = given;
  const attachments = new Attachments();
  const hasSideAppends = append.some(({ journal }) => journal) || undefined;
  const request = {
    accept: carrySubmissions(accept, attachments),
    append: append.length > 0 ? append.map((each) => carryAppend(each, attachments)) : undefined,
    hasSideAppends,
    hasMarkedInputs: accept.some(({ input }) => input.startsWith(INPUT_MARK)) || undefined,
    renew,
    settle: carrySettlements(settle, attachments),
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
    accepted: toAcceptances(accept, answer),
    ...(appended && { appended: appended.map((each) => toAppended(each, now)) }),
    claimed: answer.claimed.map((row) => toClaimed(row, textOf)),
  };
}

/** `settings` has the rest of a submission, or false if that is the same as for the one before. */
function carrySubmissions(submissions: Submission[], attachments: Attachments): object {
  return {
    ids: submissions.map(({ id }) => id),
    inputs: submissions.map(({ input }) => attachments.carry(input)),
    settings: submissions.map((each, at) => !haveSameSettings(each, submissions[at - 1]) && settingsOf(each)),
  };
}

function settingsOf(submission: Submission): object {
  const { gates, tags } = submission;
  return {
    ...submission,
    id: undefined,
    input: undefined,
    gates: encodeGates(gates),
    tags: tags?.length ? tags : undefined,
  };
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

function carryChildren({ submissions, lineage, group }: Children, attachments: Attachments): object {
  return { lineage, group, ...carrySubmissions(submissions, attachments) };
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

/** For a success with nothing else to tell, `verdicts` has only its result. For any other it has the rest of the settlement. */
function carrySettlements(settlements: Settlement[], attachments: Attachments): object {
  const verdicts = settlements.map(({ verdict, ifLapsed, ifProvisional, hasFiles }) => {
    if (verdict.kind !== 'succeed') return { verdict, ifLapsed, ifProvisional, hasFiles };
    const { kind, files } = verdict;
    const result = attachments.carry(verdict.result);
    const isPlain = files === undefined && !ifLapsed && !ifProvisional && !hasFiles;
    return isPlain ? result : { verdict: { kind, result, files }, ifLapsed, ifProvisional, hasFiles };
  });
  return { ids: settlements.map(({ id }) => id), fences: settlements.map(({ fence }) => fence), verdicts };
}

function toAppended(answer: NonNullable<Answer['appended']>[number], at: number): Appended {
  return typeof answer === 'number' ? { kind: 'written', position: answer, at } : { kind: answer };
}

function toClaimed(row: ClaimedRow, textOf: (carried: Carried) => string): Claimed {
  const [id, fence, tenant, task, input, policy, attempt, failures, alone, serial, waitedMs, lineage, gates, rest] =
    row;
  const plain = { id, fence, tenant, task, input: textOf(input), policy, attempt, failures, alone, serial, waitedMs };
  if (lineage === undefined) return plain;
  return { ...plain, ...(lineage !== false && { lineage }), ...(gates && { gates: decodeGates(gates) }), ...rest };
}
