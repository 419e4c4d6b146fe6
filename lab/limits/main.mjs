/**
 * Tries each limit on a server of its own, with SQLite: at a usual size, at ten times that, at the limit, just past it and
 * at ten times the limit. Each file in `cases/` gives the usual sizes. A limit is missed unless:
 *
 * - Up to the limit, the result is right, and CPU time and memory grow at most twice as fast as the size.
 * - Past it, the refusal names the limit, and costs at most twice the CPU time of a job at the limit, or two seconds.
 *   A limit that shortens or delays something must do that instead.
 * - No process passes the cap on memory, and no try passes the cap on time.
 *
 * CPU time is that of all the server's processes, so other load on the machine changes it little.
 */
import assert from 'node:assert/strict';
import { Argument, program } from 'commander';
import { wholeFrom } from '../flags.mjs';
import { inSandbox } from '../sandbox.mjs';
import { BATCHES } from './cases/batches.mjs';
import { CUSTOMERS } from './cases/customers.mjs';
import { MCP } from './cases/mcp.mjs';
import { OUTPUT } from './cases/output.mjs';
import { REQUESTS } from './cases/requests.mjs';
import { STEPS } from './cases/steps.mjs';
import { WORKERS } from './cases/workers.mjs';
import { measured, serve } from './server.mjs';

/**
 * Each limit is `{ usual, most?, refusal?, isFoundLate?, flags?, attempt }`. `attempt(server, size)` throws for a wrong result, and
 * resolves to the message of a refusal. With no `refusal` to match that, every size must be taken.
 * `isFoundLate` marks data that is all taken in before it is counted, so the cost of its refusal may grow with it.
 */
const LIMITS = { ...STEPS, ...OUTPUT, ...BATCHES, ...CUSTOMERS, ...WORKERS, ...MCP, ...REQUESTS };

/** A smaller cost is mostly noise, so growth is judged from these. */
const FLOOR = { cpuMs: 150, mb: 30 };
const QUICK_MS = 2000;

program
  .name('npm run limits --')
  .description('Tries each limit below it and past it, and fails for a wrong result, steep growth or a bad refusal.')
  .addArgument(new Argument('[limits...]', 'all by default').choices(Object.keys(LIMITS)))
  .option('--memory <mb>', "the cap on each process's resident memory", wholeFrom(100), 1024)
  .option('--seconds <s>', 'the cap on each try', wholeFrom(1), 120)
  .parse();
if (process.platform !== 'linux') program.error('This reads memory and CPU time from /proc, so run it on Linux.');

/** Adds each try to `tries` as it ends, so that a miss still shows the earlier ones. */
async function tryLimit(sandbox, { usual, most, refusal, isFoundLate, flags = [], attempt }, tries) {
  const server = await serve(sandbox, flags);
  const at = (size) => measured(server, program.opts(), () => attempt(server, size), size);
  // The first try also starts processes and compiles code.
  const idleMb = (await at(usual)).mb;
  const below = most === undefined ? [usual, 10 * usual] : [usual, 10 * usual, most];
  for (const size of below) {
    const [before, now] = [tries.at(-1), await at(size)];
    tries.push(now);
    assert.equal(now.refusal, undefined, `${size} was refused: ${now.refusal}`);
    if (!before) continue;
    const allowed = 2 * Math.max(1, size / before.size);
    assert.ok(now.cpuMs <= allowed * Math.max(FLOOR.cpuMs, before.cpuMs), `CPU time grew too fast, at ${size}.`);
    assert.ok(now.mb - idleMb <= allowed * Math.max(FLOOR.mb, before.mb - idleMb), `Memory grew too fast, at ${size}.`);
  }
  if (most === undefined) return;
  const atLimitMs = tries.at(-1).cpuMs;
  for (const size of [most + 1, 10 * most]) {
    const now = await at(size);
    tries.push(now);
    assert.match(now.refusal ?? 'taken', refusal ?? /^taken$/, `At ${size}: ${now.refusal ?? 'It was taken.'}`);
    const allowedMs = Math.max(QUICK_MS, 2 * atLimitMs * (refusal && !isFoundLate ? 1 : size / most));
    assert.ok(now.cpuMs <= allowedMs, `It took too long, at ${size}.`);
  }
  assert.equal((await at(usual)).refusal, undefined, 'The usual size was refused afterwards.');
}

const figure = (n) => n?.toLocaleString('en-US', { maximumFractionDigits: n < 10 ? 1 : 0 }) ?? '';
const row = (verdict, name, ...cells) =>
  console.log(verdict.padEnd(5) + name.padEnd(22) + cells.map((cell) => cell.padStart(12)).join(''));

row('', '', 'usual', 'limit', 'CPU ms usual', 'ten times', 'at limit', 'just past', 'far past', 'peak MB');
for (const name of program.args.length > 0 ? program.args : Object.keys(LIMITS)) {
  const [limit, tries] = [LIMITS[name], []];
  const miss = await inSandbox((sandbox) => tryLimit(sandbox, limit, tries)).catch((error) => error);
  const costs = Array.from({ length: 5 }, (_, index) => tries[index]?.cpuMs);
  row(miss ? 'MISS' : 'ok', name, ...[limit.usual, limit.most, ...costs, tries.at(-1)?.mb].map(figure));
  if (!miss) continue;
  console.log(miss.message.slice(0, 1500).replace(/^/gm, '       '));
  process.exitCode = 1;
}
// A try that passed a cap may have left its load running.
process.exit();
