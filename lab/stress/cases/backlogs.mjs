import { setTimeout as sleep } from 'node:timers/promises';
import { drive, httpRequest } from '../../load.mjs';
import { startRabbitmq } from '../../rig.mjs';
import { summarize } from '../../statistics.mjs';
import { within } from '../../within.mjs';
import { serve, work } from '../server.mjs';

const UNWORKED = 100_000;
const IDLE_S = 30;
const NOTICE_WINDOW = 500;
const STORED = { length: 450_000, refused: 50_000, unserved: 500_000 };
const QUICK_MS = 250;
const DASHBOARD_READS = [
  'stats',
  'stats/trouble',
  'stats/history?minutes=60',
  'operations',
  'operations?status=succeeded',
  'operations?status=queued',
  'operations?status=running',
  'operations?status=canceled',
  'operations?task=length',
  'operations?task=refused&status=failed&code=refused',
  'operations?status=failed&code=timeout',
];

function fill({ port }, task, count) {
  const request = () => httpRequest('POST', `/v1/tasks/${task}`, { body: '{}' });
  return drive({ port, connections: 64, count, request, accept: (_, status) => status === 202 });
}

const queued = async (server) => (await server.get('/v1/stats')).body.tasks.reduce((sum, task) => sum + task.queued, 0);

/** No worker runs at first, so the depth of the broker's queue equals the number of notices published. */
export async function unworked(sandbox, check) {
  const broker = await startRabbitmq(sandbox.defer);
  const server = await serve(sandbox, '--workers', '0', '--broker', broker.url);
  await fill(server, 'length', UNWORKED);
  await sleep(IDLE_S * 1000);
  const client = await (await import('amqplib')).connect(broker.url);
  const { messageCount } = await (await client.createChannel()).checkQueue('raincheck.work.length');
  await client.close();
  check(`${messageCount} notices for ${UNWORKED} operations, after ${IDLE_S} s`, messageCount === NOTICE_WINDOW);

  await broker.comeBackEmpty();
  await work(sandbox, '--broker', broker.url);
  await within(300, async () => (await queued(server)) === 0);
  const left = await queued(server);
  check(`${left} still queued after the broker came back empty and a worker came`, left === 0);
}

export async function million(sandbox, check) {
  const server = await serve(sandbox, '--concurrency', '256');
  await server.request('POST', '/v1/tasks/unserved/pause');
  for (const [task, count] of Object.entries(STORED)) await fill(server, task, count);
  const settled = await within(300, async () => (await queued(server)) === STORED.unserved);
  check(`${STORED.length} succeeded, ${STORED.refused} failed and ${STORED.unserved} queued`, settled);

  for (const path of DASHBOARD_READS) {
    const [times, statuses] = [[], new Set()];
    while (times.length < 9) {
      const sent = performance.now();
      statuses.add((await server.get(`/v1/${path}`)).status);
      times.push(performance.now() - sent);
    }
    const { median } = summarize(times);
    check(`${path}: ${median.toFixed(1)} ms`, median < QUICK_MS && `${[...statuses]}` === '200');
  }
}
