import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { httpRequest, sustainedRate } from '../../../load.mjs';
import { apiAt, childrenOf, cpuMs, sumOver } from '../../../rig.mjs';
import { inSandbox } from '../../../sandbox.mjs';
import { Deployment } from '../../deployment.mjs';
import { isResultOf, WAIT } from '../../workload.mjs';
import { compare } from '../compare.mjs';
import { now } from '../output-tasks.mjs';
import { withStore } from '../site.mjs';

const TASKS = new URL('../output-tasks.mjs', import.meta.url);
const PER_SECOND = 50;
const STREAM_SECONDS = 8;
/** Time to submit each operation, and to connect its reader, before the first value is due. */
const LEAD_MS = { fixed: 1000, perStream: 6 };

/** From `ctx.emit` to a reader of `/events` on a gateway that has no worker, for one operation and for many. */
export async function output(name, plan) {
  const sides = [1, plan.streams].map((streams) => ({ name: `${streams} × ${PER_SECOND} values/s`, streams }));
  const trial = ({ streams }) => withSite(name, streams, [], (site) => timeStreams(site, streams));
  // A ratio between the two would mean nothing.
  const rows = [];
  for (const side of sides) rows.push(...(await compare([side], plan, trial)).slice(rows.length === 0 ? 0 : 1));
  return rows;
}

/** What logging costs. `--log-level warn` keeps the lines off standard output, so that only storing them is measured. */
export function logs(name, plan) {
  const sides = [
    { name: 'no logs', loops: false, lines: false },
    { name: 'a line in each operation', loops: false, lines: true },
    { name: 'beside a handler that only logs', loops: true, lines: false },
  ];
  return compare(sides, plan, (side) =>
    withSite(name, plan.connections, ['--log-level', 'warn'], (site) => timeLogs(site, side, plan)),
  );
}

function withSite(name, concurrency, flags, use) {
  return withStore(name, (store) =>
    inSandbox(async (sandbox) => {
      const deployment = new Deployment(sandbox, ['--store', store.url, ...flags], concurrency, { tasks: TASKS });
      const port = await deployment.serve({ working: false });
      const { pid: worker } = await sandbox.start([
        'work',
        TASKS.pathname,
        '--store',
        store.url,
        ...flags,
        ...['--workers', '1', '--concurrency', `${concurrency}`],
      ]);
      const parts = { gateway: [sandbox.pids[0]], worker: [worker], handlers: childrenOf(worker), store: store.pids };
      return use({ port, api: apiAt(`http://127.0.0.1:${port}`), parts, defer: sandbox.defer });
    }),
  );
}

async function timeStreams({ port, api, parts, defer }, streams) {
  const [count, everyMs] = [STREAM_SECONDS * PER_SECOND, 1000 / PER_SECOND];
  const from = now() + LEAD_MS.fixed + streams * LEAD_MS.perStream;
  const seen = { lags: new Float64Array(streams * count), count: 0, lastAt: 0 };
  const readers = [];
  const submitSome = async () => {
    while (readers.length < streams) {
      const input = { from: from + (everyMs * readers.length) / streams, count, everyMs };
      const submitting = api.submit('emits', input);
      readers.push(submitting.then((id) => readEvents(port, id, seen, defer)));
      await submitting;
    }
  };
  await Promise.all(Array.from({ length: 20 }, submitSome));
  await sleep(Math.max(0, from - now()));
  const cpuOf = () => Object.values(parts).map((pids) => sumOver(pids, cpuMs));
  const [before, began] = [cpuOf(), now()];
  if ((await Promise.all(readers)).some((read) => read !== count)) throw new Error('A reader missed some values.');
  const used = cpuOf().map((ms, index) => [
    `${Object.keys(parts)[index]} CPU %`,
    (100 * (ms - before[index])) / (now() - began),
  ]);
  const lags = seen.lags.sort();
  return {
    'values/s': (1000 * seen.count) / (seen.lastAt - from),
    'median ms': lags[Math.floor(lags.length / 2)],
    'p99 ms': lags[Math.floor(lags.length * 0.99)],
    ...Object.fromEntries(used),
  };
}

/** Resolves to how many values came, in order. It reads the socket itself, to leave the CPUs to the servers. */
function readEvents(port, id, seen, defer) {
  return new Promise((resolve, reject) => {
    const socket = connect(port, '127.0.0.1').setEncoding('latin1');
    defer(() => socket.destroy());
    socket.write(httpRequest('GET', `/v1/operations/${id}/events`, { headers: 'connection: close\r\n' }));
    let [read, rest] = [0, ''];
    socket.on('data', (chunk) => {
      const text = rest + chunk;
      const end = text.lastIndexOf('\n') + 1;
      const at = now();
      rest = text.slice(end);
      for (const [, n, due] of text.slice(0, end).matchAll(/^data: "(\d+) ([\d.]+)/gm)) {
        if (Number(n) !== read++) reject(new Error(`Value ${n} came out of turn.`));
        seen.lags[seen.count++] = at - Number(due);
        seen.lastAt = at;
      }
    });
    socket.on('error', reject).on('close', () => resolve(read));
  });
}

async function timeLogs({ port, api }, { loops, lines }, plan) {
  const alone = loops ? (await api.run('loops', { seconds: 2, logs: true })).body / 2 : 0;
  // Every side has the busy neighbour, so that they differ only in what is logged.
  const neighbour = await api.submit('loops', { seconds: plan.warmup + plan.seconds + 1, logs: loops });
  const request = (n) => httpRequest('POST', '/v1/tasks/short', { headers: WAIT, body: `{"n":${n},"logs":${lines}}` });
  const rate = await sustainedRate(plan, { port, request, accept: isResultOf });
  await api.ended(neighbour);
  return { 'round trips/s': rate, "the loop's lines/s, alone": alone };
}
