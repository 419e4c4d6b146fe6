import { setTimeout as sleep } from 'node:timers/promises';
import { within } from '../../within.mjs';
import { drainRate, onEveryStore, submitMany, withSite } from '../crowd.mjs';

const CROWD = 100_000;
/** How long after the case begins the crowd comes due. All of it must be stored by then, and asleep if it sleeps. */
const LEAD_S = {
  sqlite: { delays: 20, sleeps: 35 },
  redis: { delays: 20, sleeps: 35 },
  postgres: { delays: 50, sleeps: 70 },
};
/** Another task has a delay and a sleep that end this long after the crowd's. */
const BEHIND_MS = [1, 500, 1500];
const LATEST_MS = 2000;
/** The crowd's lowest rate, as a ratio to a backlog's. */
const SLOWEST = { delays: 0.35, sleeps: 0.1 };

export const timers = onEveryStore(async (name, check, { timerLead }) => {
  const backlog = await drainRate(name, CROWD, 1);
  for (const kind of ['delays', 'sleeps']) {
    const { lastMs, othersMs } = await endTogether(name, kind, 1000 * LEAD_S[name][kind] * timerLead);
    const ratio = (1000 * CROWD) / lastMs / backlog;
    const measured = `the last of ${CROWD} ${kind} ran ${lastMs} ms late (${ratio.toFixed(2)}x the rate of a backlog)`;
    const holds = ratio >= SLOWEST[kind] && othersMs < LATEST_MS;
    check(`${measured}, and another task's timers at most ${othersMs} ms late`, holds);
  }
});

function endTogether(name, kind, leadMs) {
  return withSite(name, async ({ serve, work, span }) => {
    const api = await serve();
    await work('--only', 'task-0,sleeper,punctual');
    const until = Date.now() + leadMs;
    const at = (time) => new Date(time).toISOString();
    const input = { of: CROWD, until };
    const sleeps = kind === 'sleeps';
    const submit = sleeps
      ? { task: 'sleeper', input }
      : { task: 'task-0', input, headers: `Raincheck-At: ${at(until)}\r\n` };
    await submitMany(api, CROWD, () => submit);
    const others = [];
    for (const ms of BEHIND_MS) {
      others.push(await api.submit('punctual', { until: until + ms }, { 'raincheck-at': at(until + ms) }));
      others.push(await api.submit('punctual', { until: until + ms, sleeps: true }));
    }
    const isAsleep = async () => (await api.get('/v1/stats')).body.tasks.some(({ waiting }) => waiting === CROWD);
    if (sleeps) await within((until - Date.now()) / 1000, () => sleep(400).then(isAsleep));
    if (Date.now() >= until) throw new Error(`The ${kind} were not all stored in time. Raise --timer-lead.`);
    const [, last] = await span();
    const lateness = await Promise.all(others.map(async (id) => (await api.result(id)).body));
    return { lastMs: last - until, othersMs: Math.max(...lateness) };
  });
}
