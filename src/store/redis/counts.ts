/** Tasks' counts and pauses, which are kept with their paces. */
import { type Counts, type TaskCounts, WATCHED_TENANTS } from '../store.js';
import { type List, listOf } from './message.js';
import { readingScript, writingScript } from './script.js';
import type { ScriptRunner } from './script-runner.js';

/** A task can take a look at the front of a hundred lanes, so only this many share a script. */
const TASKS_IN_A_SCRIPT = 5;

const COUNTS = readingScript(`
local names, tasks = call('HKEYS', paces.key), {}
preload(paces, names)
for _, name in ipairs(names) do
  local pace = paceOf(name)
  local running = pace.running - pace.stopping
  if pace.paused or pace.queued ~= 0 or running ~= 0 or pace.failed ~= 0 then
    tasks[#tasks + 1] = {
      task = name, paused = pace.paused or false, queued = pace.queued, ready = pace.ready, running = running, failed = pace.failed,
    }
  end
end
return answer({now = now, tasks = tasks})
`);

const WAITING_SINCE = readingScript(`
local times = {}
for at, task in ipairs(request.tasks) do
  times[at] = false
  for _, tenant in ipairs(ask(tenantsWithWork(task), 'ZRANGE', 0, ${WATCHED_TENANTS - 1})) do
    local since = dueAt(get(operations, (lowest(queueOf(task, tenant)))))
    times[at] = math.min(since, times[at] or since)
  end
end
return answer(times)
`);

export async function readCounts(runner: ScriptRunner): Promise<Counts> {
  const { answer } = await runner.run<{ now: number; tasks: List<TaskCounts> }>(COUNTS, {});
  return { now: answer.now, tasks: listOf(answer.tasks).sort((a, b) => (a.task < b.task ? -1 : 1)) };
}

export async function readCensus(runner: ScriptRunner): Promise<Counts> {
  const census = await readCounts(runner);
  const waiting = census.tasks.filter(({ ready }) => ready > 0);
  while (waiting.length > 0) {
    const some = waiting.splice(0, TASKS_IN_A_SCRIPT);
    const { answer } = await runner.run<(number | false)[]>(WAITING_SINCE, { tasks: some.map(({ task }) => task) });
    for (const [at, since] of answer.entries()) {
      if (since === false) continue;
      (some[at] as TaskCounts).waitingSince = since;
      census.now = Math.max(census.now, since);
    }
  }
  return census;
}

const PAUSE = writingScript(`
local pace = paceOf(request.task)
pace.paused, hints.work = request.paused, not request.paused
put(paces, request.task, pace)
return commit({})
`);

export async function pause(runner: ScriptRunner, task: string, paused: boolean): Promise<void> {
  await runner.run(PAUSE, { task, paused });
}
