/** What the routines that write answer. */
import type { Claimed } from '../store.js';
import type { AppendAnswers } from './appends.js';
import type { AcceptedBatch } from './outlooks.js';

/** The places in the batch, from 1, that got each answer. */
type Places<Answer extends string> = Partial<Record<Answer, number[] | null>>;

export interface WriteAnswer extends Partial<AppendAnswers> {
  accepted: AcceptedBatch | null;
  renewed?: Places<'held' | 'canceled'> | null;
  settled: Places<'applied' | 'canceled'> | null;
  claimed: { claimed: Claimed[]; claimAgainInMs: number | null; storeId: string | null } | null;
  followedUp?: boolean | null;
  closedGroups?: boolean | null;
  gateDueInMs: number | null;
  /** True if it woke an operation, accepted or admitted a child, or queued what a gate held. */
  madeWork?: boolean | null;
}

export function byPlace<Answer extends string>(count: number, places?: Places<Answer> | null): (Answer | 'lost')[] {
  const answers = Array<Answer | 'lost'>(count).fill('lost');
  for (const answer in places)
    for (const place of places[answer as Answer] ?? []) answers[place - 1] = answer as Answer;
  return answers;
}
