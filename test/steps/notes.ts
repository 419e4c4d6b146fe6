/** How a handler tells a test what it has run. The notes are a file, so they outlast a kill and pass a frozen worker. */
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** Writes a line about an operation in the deployment's folder. Returns `text`, so that it can be a step's value. */
export function note({ id }, text) {
  appendFileSync('notes', `${JSON.stringify({ id, text })}\n`);
  return text;
}

/** Waits for a file. It ignores `ctx.signal`, so only the store's fence can stop what follows. */
export async function waitAtGate(ctx, gate) {
  note(ctx, 'at gate');
  while (!existsSync(gate)) await sleep(10);
}

/** The first attempt stays here until its process is killed. */
export async function awaitKill(ctx) {
  if (ctx.attempt === 1) await waitAtGate(ctx, 'never opened');
}
