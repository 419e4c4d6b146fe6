import { spawnSync } from 'node:child_process';
import { childrenOf, handles, memoryMb } from '../../rig.mjs';
import { summarize } from '../../statistics.mjs';
import { openLoop } from '../open-loop.mjs';
import { pathOf, STORE_FILE, serve, WAIT, work } from '../server.mjs';

const PER_SECOND = 40;
const SAMPLES = 60;
/** A gauge may grow by 10%, plus this much in its own unit, before the growth counts as a leak. */
const SLACK = { MB: 2, handles: 5 };
/** By default V8 resizes its young generation at any time, in 16 MB steps that can look like a leak or hide one. */
const STEADY_HEAP = '--max-semi-space-size=2';

/** The soak sends no idempotency keys. They outlive their operations by a day, so the store would keep growing. */
export async function soak(sandbox, check, { minutes }) {
  const steady = { defer: sandbox.defer, start: (args) => sandbox.start(args, { nodeFlags: [STEADY_HEAP] }) };
  const server = await serve(steady, '--workers', '0');
  const worker = await work(steady);
  const pids = { gateway: server.pid, worker: worker.pid, handler: childrenOf(worker.pid)[0] };
  const gauges = [
    ...Object.entries(pids).flatMap(([name, pid]) => [
      { name: `${name} memory`, unit: 'MB', read: () => memoryMb(pid) },
      { name, unit: 'handles', read: () => handles(pid) },
    ]),
    { name: 'store', unit: 'MB', read: () => diskMb(sandbox, STORE_FILE) },
    { name: "store's log", unit: 'MB', read: () => diskMb(sandbox, `${STORE_FILE}-wal`) },
    { name: 'files', unit: 'MB', read: () => diskMb(sandbox, 'files') },
  ];
  const samples = [];
  const sampling = setInterval(() => samples.push(gauges.map(({ read }) => read())), (minutes * 60_000) / SAMPLES);
  sandbox.defer(() => clearInterval(sampling));
  const { counts, total } = await openLoop({ perSecond: PER_SECOND, seconds: minutes * 60 }, (n) => visit(server, n));
  clearInterval(sampling);

  check(`${total} operations in ${minutes} min: ${JSON.stringify(counts)}`, counts.right === total);
  // Ignore the first third of the samples, while retention catches up and the heaps reach their working size.
  const third = Math.floor(samples.length / 3);
  for (const [index, { name, unit }] of gauges.entries()) {
    const values = samples.map((sample) => sample[index]);
    const [middle, last] = [values.slice(third, -third), values.slice(-third)].map((part) => summarize(part).median);
    check(
      `${name}: ${middle.toFixed(1)} ${unit} in the middle third, ${last.toFixed(1)} in the last`,
      last <= middle * 1.1 + SLACK[unit],
    );
  }
}

/** Submits, follows the events or waits, fetches the result and downloads its file. */
async function visit(server, n) {
  const submitted = await server.trySubmit('report', { n });
  if (submitted.status !== 202) return submitted.status;
  const path = `/v1/operations/${submitted.body.id}`;
  if (n % 4 === 0) await server.get(`${path}/events`);
  const { status, body } = await server.get(`${path}/result`, WAIT);
  if (status !== 200) return status;
  const download = await server.get(pathOf(body.link));
  if (download.status !== 200) return download.status;
  return body.n === n && download.bytes.equals(Buffer.alloc(32_768, n)) ? 'right' : 'wrong';
}

/** `du` reports an error for a file that is deleted while it runs, but still prints the total. */
function diskMb({ folder }, path) {
  return Number.parseInt(spawnSync('du', ['-sk', path], { cwd: folder, encoding: 'utf8' }).stdout, 10) / 1024;
}
