/**
 * Each case starts its own server on loopback, with SQLite unless it names another store, and prints what it measured.
 * `outages` and `unworked` need `.ci/install-servers`. Most cases bound memory, besides these promises:
 *
 * - `slow-handlers`, `slow-store`: at ten times the load that is served, every answer is 202, 429 or 503, all that is
 *   accepted succeeds, and a long attempt runs once.
 * - `uploads`: each of many large bodies is stored whole, or is told 503.
 * - `large-inputs`: a large invalid input is told its first problem, and other callers are answered within 200 ms.
 * - `held-submits`: submits that wait do not keep their bodies in memory.
 * - `waiters`: each of 10,000 waiting callers gets its own result.
 * - `abandoned`, `slow`: callers that hang up or stall hold up nobody, and their handles are freed.
 * - `outages`: with the store frozen or dead, submits and /readyz get 503 within 5 s, and work resumes unaided.
 * - `unworked`: a backlog with no worker puts only 500 notices in the broker, and survives the broker being wiped.
 * - `million`: each of the dashboard's reads takes under 250 ms.
 * - `soak`: no memory, handles or disk use grows. Under five minutes, heaps that are still warming up can look like a leak.
 *
 * These run on every store, unless `--stores` names some, and show that a crowd does not slow its neighbours:
 *
 * - `many-tasks`: a backlog over 500 tasks drains at about half the rate with one on SQLite, and two thirds elsewhere, or more.
 * - `idle-readers`: 2,000 idle readers of streams, or of output, add under 100 transactions a second.
 * - `hanging-webhooks`: beside one tenant's 500 calls to a receiver that hangs, other calls take under a second.
 * - `timers`: beside 100,000 delays or sleeps that end together, another task's timers are under 2 s late.
 * - `deletion`: a million operations are deleted with no long lock, and SQLite and Redis give the space back.
 */
import { availableParallelism, cpus } from 'node:os';
import { Argument, program } from 'commander';
import { STORES } from '../bench/servers.mjs';
import { numberWhere, selection, wholeFrom } from '../flags.mjs';
import { inSandbox } from '../sandbox.mjs';
import { million, unworked } from './cases/backlogs.mjs';
import { abandoned, slow } from './cases/connections.mjs';
import { deletion } from './cases/deletion.mjs';
import { idleReaders } from './cases/idle-readers.mjs';
import { heldSubmits, largeInputs } from './cases/large-inputs.mjs';
import { manyTasks } from './cases/many-tasks.mjs';
import { outages } from './cases/outages.mjs';
import { slowHandlers, slowStore } from './cases/overload.mjs';
import { soak } from './cases/soak.mjs';
import { timers } from './cases/timers.mjs';
import { uploads } from './cases/uploads.mjs';
import { waiters } from './cases/waiters.mjs';
import { hangingWebhooks } from './cases/webhooks.mjs';

const CASES = {
  'slow-handlers': slowHandlers,
  'slow-store': slowStore,
  uploads,
  'large-inputs': largeInputs,
  'held-submits': heldSubmits,
  waiters,
  abandoned,
  slow,
  outages,
  unworked,
  million,
  'many-tasks': manyTasks,
  'idle-readers': idleReaders,
  'hanging-webhooks': hangingWebhooks,
  timers,
  deletion,
  soak,
};

const minutes = numberWhere((n) => n >= 1 && n <= 1440, 'Give a number from 1 to 1440.');

program
  .name('npm run stress --')
  .description('Overloads a real server on loopback, and fails if it breaks a promise of docs/limits.md.')
  .addArgument(new Argument('[cases...]', 'all by default').choices(Object.keys(CASES)))
  .option('--minutes <n>', 'how long the soak lasts', minutes, 20)
  .addOption(selection('--stores <names>', Object.keys(STORES)))
  .option(
    '--timer-lead <n>',
    'on a slow machine, how many times as long "timers" has to store its crowd',
    wholeFrom(1),
    1,
  )
  .parse();
if (process.platform !== 'linux') program.error('This reads memory and handles from /proc, so run it on Linux.');

function check(measured, holds) {
  console.log(`  ${holds ? 'ok    ' : 'BROKEN'} ${measured}`);
  if (!holds) process.exitCode = 1;
}

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0].model}`);
for (const name of program.args.length > 0 ? program.args : Object.keys(CASES)) {
  console.log(name);
  await inSandbox((sandbox) => CASES[name](sandbox, check, program.opts())).catch((error) => check(error.stack, false));
}
// A case whose server died may have left its load running.
process.exit();
