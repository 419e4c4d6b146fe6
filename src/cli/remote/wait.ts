import { Handle } from '../../client/handle.js';
import type { RestClient, ResultAnswer } from '../../client/rest-client.js';
import { RECONNECT_PAUSE_MS, sleep } from '../../client/sleep.js';
import { progressLine } from './progress-line.js';
import { drawStatusLine, eraseStatusLine, hasStatusLine } from './status-line.js';

/** Waits for an outcome, showing progress on a terminal. */
export async function waitForOutcome(client: RestClient, id: string): Promise<ResultAnswer> {
  if (hasStatusLine()) await drawUntilEnded(new Handle(client, id));
  for (; ; await sleep(RECONNECT_PAUSE_MS)) {
    const answer = await client.result(id, { wait: true });
    if (answer.kind !== 'pending') return answer;
  }
}

async function drawUntilEnded(handle: Handle): Promise<void> {
  try {
    for await (const operation of handle.watch()) drawStatusLine(progressLine(operation));
  } finally {
    eraseStatusLine();
  }
}
