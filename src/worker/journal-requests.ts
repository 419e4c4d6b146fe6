import { setTimeout as sleep } from 'node:timers/promises';
import { isOutage, messageOf } from '../protocol/errors.js';
import type { JournalAnswer, JournalRequest } from '../steps/host.js';
import type { LeasedAttempt, WorkerPort } from './port.js';

const ASK_AGAIN_MS = 250;

/**
 * Keeps asking through an outage while the attempt `isWanted`, so that a step's value outlasts the outage. An append
 * can be sent twice, because its entries are named.
 */
export async function answerJournalRequest(
  port: Pick<WorkerPort, 'journal'>,
  attempt: LeasedAttempt,
  request: JournalRequest,
  isWanted: () => boolean,
): Promise<JournalAnswer> {
  do {
    try {
      return await port.journal(attempt, request);
    } catch (error) {
      if (!isOutage(error)) return { kind: 'refused', cause: messageOf(error) };
    }
    await sleep(ASK_AGAIN_MS);
  } while (isWanted());
  return { kind: 'lost' };
}
