import { expect, test } from 'vitest';
import { Replay } from './replay.js';
import { planSleep, planWaitFor } from './waits.js';

const HOUR_MS = 3_600_000;

test.each([
  ['sleep', (replay) => planSleep(replay, 'w', '1m')],
  ['signal', (replay) => planWaitFor(replay, 'w', { timeout: '1m' })],
] as const)("a %s is waited for in full after the store's clock has gone back", async (kind, plan) => {
  let [now, position] = [2 * HOUR_MS, 0];
  const ending = await new Promise((leave) => {
    async function ask({ verb, entries = [] }) {
      position += entries.length;
      return verb === 'read' ? { kind: 'page', entries: [], now } : { kind: 'written', position, at: now };
    }
    const host = { ask, leave, files: [], task: { name: 'flow' }, policy: {}, stepped() {}, lastProgress() {} };
    const replay = new Replay(host);
    void replay.journal.readClock().then(async () => {
      now = HOUR_MS;
      leave(await replay.call(kind, 'w', () => plan(replay)));
    });
  });
  expect(ending).toMatchObject({ kind: 'suspend', wakeAt: HOUR_MS + 60_000 });
});
