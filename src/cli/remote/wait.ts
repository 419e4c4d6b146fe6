import { Handle, RECONNECT_PAUSE_MS } from '../../client/handle.js';
import type { RestClient, ResultAnswer } from '../../client/rest-client.js';
import { sleep } from '../../client/sleep.js';
import { progressLine } from './progress-line.js';

const ERASE_LINE = '\r\x1b[K';
const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';

/** Waits for an outcome, showing progress on a terminal. */
export async function waitForOutcome(client: RestClient, id: string): Promise<ResultAnswer> {
  if (process.stderr.isTTY && process.env.TERM !== 'dumb') await drawUntilEnded(new Handle(client, id));
  for (; ; await sleep(RECONNECT_PAUSE_MS)) {
    const answer = await client.result(id, { wait: true });
    if (answer.kind !== 'pending') return answer;
  }
}

async function drawUntilEnded(handle: Handle): Promise<void> {
  try {
    // Wrapping is off so that the terminal clips the line. Only the terminal knows each character's width.
    for await (const operation of handle.watch())
      process.stderr.write(ERASE_LINE + WRAP_OFF + progressLine(operation) + WRAP_ON);
  } finally {
    process.stderr.write(ERASE_LINE);
  }
}
