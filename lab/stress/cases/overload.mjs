import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { within } from '../../within.mjs';
import { openLoop } from '../open-loop.mjs';
import { checkPeakMemory, STORE_FILE, serve, WAIT, work } from '../server.mjs';

const SECONDS = 20;
const MOST_MB = 600;

/** With 15 free slots and 500 ms per attempt, the server runs 30 operations a second. `maxQueued` refuses the rest. */
export async function slowHandlers(sandbox, check) {
  await overload(sandbox, check, await serve(sandbox), 'slow');
}

/** A trigger makes each insert cost the store about 30 ms of work. This task has no `maxQueued`. */
export async function slowStore(sandbox, check) {
  const server = await serve(sandbox, '--workers', '0');
  // The worker is a separate process, so it must compete with the gateway for SQLite's lock to renew a lease.
  await work(sandbox);
  const db = new Database(join(sandbox.folder, STORE_FILE));
  const burn = (rows) =>
    `SELECT count(*) FROM (WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < ${rows}) SELECT n FROM c)`;
  const before = process.cpuUsage();
  db.exec(burn(1_000_000));
  const rows = Math.round((1_000_000 * 30_000) / process.cpuUsage(before).user);
  db.exec(`CREATE TRIGGER slow AFTER INSERT ON raincheck_operations BEGIN ${burn(rows)}; END`);
  db.close();
  await overload(sandbox, check, server, 'length');
}

async function overload({ folder }, check, server, task) {
  const long = await server.submit('long');
  await within(30, () => existsSync(join(folder, 'starts')));

  const accepted = [];
  const { counts, total, rate, seconds } = await openLoop({ perSecond: 500, seconds: SECONDS }, async (n) => {
    const { status, body } = await server.trySubmit(task, { n });
    if (status === 202) accepted.push(body.id);
    return status;
  });
  const served = accepted.length / seconds;
  check(
    `offered ${rate.toFixed(0)} a second, and ${served.toFixed(0)} were accepted`,
    served > 0 && rate >= 10 * served,
  );
  const answered = (counts[202] ?? 0) + (counts[429] ?? 0) + (counts[503] ?? 0);
  check(`answers to ${total} submits: ${JSON.stringify(counts)}`, answered === total);
  const late = seconds - SECONDS;
  check(`the last answer came ${late.toFixed(1)} s after the load ended`, late < 10);
  checkPeakMemory(check, server, MOST_MB);

  writeFileSync(join(folder, 'gate'), '');
  const { status, attempt } = (await server.get(`/v1/operations/${long}`, WAIT)).body;
  const starts = readFileSync(join(folder, 'starts')).length;
  check(`the long attempt: ${status}, after ${starts} start`, status === 'succeeded' && attempt === 1 && starts === 1);
  let succeeded = 0;
  for (const id of accepted) if ((await server.get(`/v1/operations/${id}/result`, WAIT)).status === 200) succeeded++;
  check(`${succeeded} of the ${accepted.length} accepted have succeeded`, succeeded === accepted.length);
}
