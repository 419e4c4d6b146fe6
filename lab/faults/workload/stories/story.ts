/** A story is one sequence of calls that a caller makes. Its weight says how often it is chosen. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../random.js';
import type { Calls, Request } from '../calls.js';

/** Enough turns of `Calls.outcome` to outlast most faults. */
export const PATIENTLY = 7;

export interface Caller {
  calls: Calls;
  random: Random;
  /** Builds a request with a new number and a new idempotency key. */
  request(task: string, input?: object): Request;
  /** This caller's sender name, and the last sequence number that it used. */
  sender: { name: string; number: number };
  hasTransactions: boolean;
  /** The URL that takes webhooks. */
  callback?: string;
  /** Submits through the broker. */
  publish?(request: Request): Promise<void>;
}

export interface Story {
  weight: number;
  tell(caller: Caller): Promise<unknown>;
}

/** Submits, and sometimes waits for the outcome. The waits keep callers from getting far ahead of the workers. */
export async function submitAndFollow({ calls, random }: Caller, request: Request): Promise<void> {
  const [repeats, looks, waits] = [random.chance(0.04), random.chance(0.03), random.chance(0.1)];
  const [id] = await Promise.all([calls.submit(request), repeats && request.key && calls.submit(request)]);
  if (id && looks) await sleep(60).then(() => calls.look(id));
  // One order key can be blocked for a long time while other work continues, so wait less for an ordered operation.
  // The remote workers are slower, and would fall behind.
  if (id && (waits || /^(far|python)/.test(request.task))) await calls.outcome(id, request.input.key ? 1 : PATIENTLY);
}

/** A story that submits the request from `begin`, and may wait for it. */
export const submitting = (weight: number, begin: (caller: Caller) => Request): Story => ({
  weight,
  tell: (caller) => submitAndFollow(caller, begin(caller)),
});

/** A story that submits the request from `begin`, and calls `then` if the submit is accepted. */
export const after = (
  weight: number,
  begin: (caller: Caller) => Request,
  then: (caller: Caller, id: string, request: Request) => Promise<unknown>,
): Story => ({
  weight,
  async tell(caller) {
    const request = begin(caller);
    const id = await caller.calls.submit(request);
    if (id) await then(caller, id, request);
  },
});
