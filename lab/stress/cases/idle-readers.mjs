import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import pg from 'pg';
import { httpRequest } from '../../load.mjs';
import { cpuMs } from '../../rig.mjs';
import { summarize } from '../../statistics.mjs';
import { within } from '../../within.mjs';
import { onEveryStore, submitMany, withSite } from '../crowd.mjs';

const READERS = 2000;
/** Meanwhile other operations end, and emit output, this often. Each makes the gateway look for its readers' news. */
const EVERY_MS = 25;
const WATCH_S = 6;
const MOST_PER_SECOND = 100;
const MOST_CPU = 0.25;
/** The gateway looks for 2,000 readers' news at most this often. */
const MOST_DELAY_MS = 100;

export const idleReaders = onEveryStore((name, check) =>
  withSite(name, async ({ sandbox, store, serve, work }) => {
    const api = await serve();
    await work('--only', 'ordered,talker');
    const talkers = await submitMany(api, READERS, () => ({ task: 'talker', input: { key: 'idle' } }));
    await within(30, async () => (await api.get('/v1/stats')).body.tasks.some(({ waiting }) => waiting === READERS));
    const calls = await callCounter(sandbox, store);
    // Postgres counts the last transactions of a connection that goes idle up to ten seconds late.
    const settleMs = name === 'postgres' ? 11_000 : 1500;
    const kinds = {
      streams: { task: 'ordered', paths: talkers.map((_, n) => `/v1/streams/ordered/idle-${n}`) },
      output: { task: 'talker', paths: talkers.map((id) => `/v1/operations/${id}/events`) },
    };
    for (const [kind, { task, paths }] of Object.entries(kinds)) {
      await sleep(settleMs);
      const alone = await watch(api, task, calls);
      const readers = [];
      for (const path of paths) readers.push(await read(api, path, 'id: '));
      await sleep(settleMs);
      const crowded = await watch(api, task, calls);
      for (const reader of readers) reader.destroy();
      const added = Math.round(crowded.calls - alone.calls);
      const cost = `${calls ? `${added} transactions a second and ` : ''}${Math.round(100 * (crowded.cpu - alone.cpu))}% of a core`;
      const holds =
        added < MOST_PER_SECOND && crowded.cpu - alone.cpu < MOST_CPU && crowded.ms - alone.ms < MOST_DELAY_MS;
      const delivery = `news took ${crowded.ms} ms, and ${alone.ms} ms without them`;
      check(`${READERS} idle readers of ${kind} added ${cost}; ${delivery}`, holds);
    }
  }),
);

/** Resolves to the socket once `text` has come. */
async function read({ port }, path, text) {
  const socket = connect({ host: '127.0.0.1', port }).setEncoding('utf8');
  socket.write(httpRequest('GET', path, { headers: 'Accept: text/event-stream\r\n' }));
  for (let got = ''; !got.includes(text); ) got += await once(socket, 'data');
  return socket;
}

/** Submits at a steady rate, and times how long one in ten takes to reach a reader of its own. */
async function watch(api, task, calls = async () => 0) {
  async function deliver(key) {
    const sentAt = performance.now();
    const id = await api.submit(task, { key }, { 'raincheck-delay': '100ms' });
    const path = task === 'ordered' ? `/v1/streams/ordered/${key}` : `/v1/operations/${id}/events`;
    (await read(api, path, task === 'ordered' ? 'succeeded' : 'event: output')).destroy();
    return performance.now() - sentAt - 100;
  }
  const [began, callsBefore, cpuBefore] = [performance.now(), await calls(), cpuMs(api.pid)];
  const [deliveries, submits] = [[], []];
  for (let n = 0; n < (WATCH_S * 1000) / EVERY_MS; n++) {
    if (n % 10 === 0) deliveries.push(deliver(crypto.randomUUID()));
    else submits.push(api.submit(task, { key: 'busy' }));
    await sleep(Math.max(0, began + (n + 1) * EVERY_MS - performance.now()));
  }
  await Promise.all(submits);
  const ms = Math.round(summarize(await Promise.all(deliveries)).median);
  const tookMs = performance.now() - began;
  return { ms, calls: (1000 * ((await calls()) - callsBefore)) / tookMs, cpu: (cpuMs(api.pid) - cpuBefore) / tookMs };
}

/** Resolves to a function that reads how many transactions or scripts the server has run. SQLite has no such count. */
async function callCounter(sandbox, { name, url, port }) {
  if (name === 'redis') {
    const redis = new Redis(port, '127.0.0.1');
    sandbox.defer(() => redis.disconnect());
    return async () => Number(/evalsha:calls=(\d+)/.exec(await redis.info('commandstats'))[1]);
  }
  if (name !== 'postgres') return undefined;
  const client = await new pg.Client(url).connect();
  sandbox.defer(() => client.end());
  return async () => Number((await client.query('SELECT sum(xact_commit) FROM pg_stat_database')).rows[0].sum);
}
