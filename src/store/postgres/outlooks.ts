/**
 * Works out new operations' outlooks. Surveying a lane is a quarter of what a write of submits costs the server, so it is
 * left out for a submit that will not show its outlook, and for a lane that had a full count of `ahead` a moment ago.
 */
import { atBackOfQueue, type TaskOutlook } from '../engine.js';
import { type Acceptance, AHEAD_CAP, type Outlook, type Submission } from '../store.js';
import { toAcceptance } from './rows.js';

const REUSE_MS = 25;

/** One tenant's queue for one task. */
interface Lane {
  task: string;
  tenant: string;
  /** How many could be claimed before the batch. */
  ready: number;
  running: number;
  meanRunMs: number | null;
  paused: boolean;
}

export interface AcceptedBatch {
  now: number;
  lanes: Lane[] | null;
  /** By place in the batch, from 1. A submission that has none was created, and is in the queue. */
  answers: [number, Acceptance][];
}

/** Lanes by their names. */
type Lanes = ReadonlyMap<string, Lane>;

export class Outlooks {
  #long = new Map<string, Lane>();
  #forgetAt = 0;

  /** The lanes that a write need not survey. */
  known(): Lanes {
    if (this.#long.size > 0 && performance.now() >= this.#forgetAt) this.forget();
    return this.#long;
  }

  /** For when this process has taken something out of a queue. */
  forget(): void {
    this.#long = new Map();
  }

  /** A new operation's outlook comes from its lane's state before the batch, and the items ahead of it in the batch. */
  acceptances(submissions: Submission[], { now, lanes, answers }: AcceptedBatch, known: Lanes): Acceptance[] {
    const surveyed = new Map(lanes?.map((lane) => [laneName(lane), lane]));
    for (const [name, lane] of surveyed) {
      if (lane.ready < AHEAD_CAP) continue;
      if (this.#long.size === 0) this.#forgetAt = performance.now() + REUSE_MS;
      this.#long.set(name, lane);
    }
    const given = new Map(answers);
    return submissions.map((submission, index) => {
      const found = given.get(index + 1);
      const answer = found && toAcceptance(found);
      if (answer && answer.kind !== 'created') return answer;
      const lane = surveyed.get(laneName(submission)) ?? known.get(laneName(submission));
      const ofTask = taskOutlook(lane);
      if (!answer) {
        const operation = atBackOfQueue(submission, now, lane ? lane.ready++ : 0, ofTask);
        if (!lane) operation.outlook = undefined;
        return { kind: 'created', operation };
      }
      const outlook: Outlook = { now, ahead: 0, ...answer.operation.outlook, ...ofTask };
      if (lane && !outlook.waitsFor) outlook.ahead = Math.min(lane.ready++, AHEAD_CAP);
      return { kind: 'created', operation: { ...answer.operation, outlook: lane && outlook } };
    });
  }
}

export function needsSurvey(submission: Submission, known: Lanes): boolean {
  return !submission.needsNoOutlook && !known.has(laneName(submission));
}

function laneName({ task, tenant }: Pick<Lane, 'task' | 'tenant'>): string {
  return `${task}\0${tenant}`;
}

function taskOutlook(lane: Lane | undefined): TaskOutlook {
  const outlook: TaskOutlook = { running: lane?.running ?? 0 };
  if (typeof lane?.meanRunMs === 'number') outlook.meanRunMs = lane.meanRunMs;
  if (lane?.paused) outlook.paused = true;
  return outlook;
}
