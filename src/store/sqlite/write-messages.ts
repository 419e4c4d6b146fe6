/**
 * How a `write` and its reply cross to the writer thread and back: as JSON text, which costs a fraction of cloning so many
 * small objects. The commonest items go as rows, since the names of their fields would be half of the text.
 */
import type { EngineWrite } from '../engine.js';
import { haveSameSettings } from '../runs.js';
import type { Claimed, Settlement, Submission } from '../store.js';
import type { WrittenAsRuns } from './writer.js';

/** It has the settings of the submission before it. */
type SubmissionRow = [id: string, input: string];
type SuccessRow = [id: string, fence: string, result: string];
/** It is otherwise the same as the attempt before it. */
type ClaimedRow = [id: string, fence: string, input: string, waitedMs: number];

type SentWrite = Omit<EngineWrite, 'accept' | 'settle'> & {
  accept: (Submission | SubmissionRow)[];
  settle: (Settlement | SuccessRow)[];
};
type SentReply = Omit<WrittenAsRuns, 'claimed'> & { claimed: (Claimed | ClaimedRow)[] };

export function encodeWrite({ accept = [], settle = [], ...rest }: EngineWrite): string {
  return JSON.stringify({
    ...rest,
    accept: accept.map((each, at) => (haveSameSettings(each, accept[at - 1]) ? [each.id, each.input] : each)),
    settle: settle.map((each) => {
      const { id, fence, verdict, ifLapsed, ifProvisional, hasFiles } = each;
      const isPlain = verdict.kind === 'succeed' && verdict.files === undefined;
      return isPlain && !ifLapsed && !ifProvisional && !hasFiles ? [id, fence, verdict.result] : each;
    }),
  } satisfies SentWrite);
}

export function decodeWrite(text: string): EngineWrite {
  const { accept, settle, ...rest } = JSON.parse(text) as SentWrite;
  let whole: Submission;
  return {
    ...rest,
    accept: accept.map((each) => {
      if (Array.isArray(each)) return { ...whole, id: each[0], input: each[1] };
      whole = each;
      return each;
    }),
    settle: settle.map((each) =>
      Array.isArray(each) ? { id: each[0], fence: each[1], verdict: { kind: 'succeed', result: each[2] } } : each,
    ),
  };
}

export function encodeWritten({ claimed, ...rest }: WrittenAsRuns): string {
  const rows = claimed.map((each, at): Claimed | ClaimedRow =>
    areAlike(each, claimed[at - 1]) ? [each.id, each.fence, each.input, each.waitedMs] : each,
  );
  return JSON.stringify({ ...rest, claimed: rows } satisfies SentReply);
}

export function decodeWritten(text: string): WrittenAsRuns {
  const { claimed, ...rest } = JSON.parse(text) as SentReply;
  let whole: Claimed;
  return {
    ...rest,
    claimed: claimed.map((each) => {
      if (Array.isArray(each)) return { ...whole, id: each[0], fence: each[1], input: each[2], waitedMs: each[3] };
      whole = each;
      return each;
    }),
  };
}

function areAlike(one: Claimed, other: Claimed | undefined): boolean {
  if (!other) return false;
  let field: keyof Claimed;
  for (field in one) {
    const isInRow = field === 'id' || field === 'fence' || field === 'input' || field === 'waitedMs';
    if (!isInRow && one[field] !== other[field]) return false;
  }
  for (field in other) if (!(field in one)) return false;
  return true;
}
