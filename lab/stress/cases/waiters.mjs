import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { handles } from '../../rig.mjs';
import { tally } from '../../statistics.mjs';
import { within } from '../../within.mjs';
import { checkPeakMemory, serve, WAIT, work } from '../server.mjs';

const CALLERS = 10_000;
/** Callers connect this many at a time, so that they fit in the server's listen backlog. */
const WAVE = 1000;
const MOST_MB = 600;

/** The worker is a separate process, so the gateway must learn of each outcome through the store. */
export async function waiters(sandbox, check) {
  const server = await serve(sandbox, '--workers', '0');
  await work(sandbox);
  const idle = handles(server.pid);
  let answered = 0;
  const call = async (n) => {
    const { status, body } = await server.trySubmit('gated', { n }, WAIT).catch(({ code }) => ({ status: code }));
    answered++;
    return status === 200 && body.n === n ? 'right' : status;
  };
  const calls = [];
  while (calls.length < CALLERS && answered === 0) {
    for (let n = 0; n < WAVE; n++) calls.push(call(calls.length));
    await within(30, () => answered > 0 || handles(server.pid) - idle >= calls.length - WAVE);
  }
  await within(30, () => answered > 0 || handles(server.pid) - idle >= CALLERS);
  const held = handles(server.pid) - idle;
  check(`${held} connections held at once`, held >= CALLERS && answered === 0);

  const opened = performance.now();
  writeFileSync(join(sandbox.folder, 'gate'), '');
  const counts = tally(await Promise.all(calls));
  const seconds = ((performance.now() - opened) / 1000).toFixed(1);
  check(`results, ${seconds} s after the handlers were let go: ${JSON.stringify(counts)}`, counts.right === CALLERS);
  checkPeakMemory(check, server, MOST_MB, "the gateway's peak memory");
}
