import { compare } from '../compare.mjs';
import { claimOf, openStore, prefill } from '../prefill.mjs';
import { untilQuiet, withStore } from '../site.mjs';
import { timeClaims } from './waiting.mjs';

const TASK = 'gated';
const MANY_KEYS = 100_000;

/** Times a claim with none held, with a store full behind one key, and with two operations at each of many keys. */
export function gates(name, plan) {
  const keys = Math.min(MANY_KEYS, plan.stored);
  return withHeld(name, 'none held', 0, 1, (none) =>
    withHeld(name, `${plan.stored.toLocaleString('en-US')} behind one key`, plan.stored, 1, (deep) =>
      withHeld(name, `${keys.toLocaleString('en-US')} keys`, 2 * keys, keys, (wide) =>
        compare([none, deep, wide], plan, async ({ store }) => {
          await untilQuiet([none, deep, wide].flatMap((side) => side.store.pids));
          return timeClaims(store, TASK);
        }),
      ),
    ),
  );
}

/** Each key's one place is taken by an operation that waits for a signal. */
function withHeld(name, label, count, keys, use) {
  return withStore(name, async (server) => {
    console.error(`  storing ${count} at ${keys} keys`);
    await prefill(server, { task: TASK, count, describe: (n) => ({ input: { key: `${n % keys}` } }) });
    const store = await openStore(server);
    let settle = [];
    do {
      const { claimed } = await store.write({ settle, claim: claimOf(TASK, 1000) }, 60_000);
      settle = claimed.map(({ id, fence }) => ({
        id,
        fence,
        verdict: { kind: 'suspend', waitsFor: 'signal', seen: 0 },
      }));
    } while (settle.length > 0);
    await store.close();
    return use({ name: label, store: server });
  });
}
