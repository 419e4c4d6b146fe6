/** What operators read and set. A long read takes several scripts, so that none of them holds up the server. */
import type { Engine } from '../../engine.js';
import type { Counts, StoredRecord, TaskCounts, Trouble } from '../../store.js';
import { GROUPED_DEAD_LETTERS, TROUBLE_LIMIT } from '../../store.js';
import { script } from '../script.js';
import type { ScriptRunner } from '../script-runner.js';
import blockedLua from './blocked.lua';
import countsLua from './counts.lua';
import deadLettersLua from './dead-letters.lua';
import pauseLua from './pause.lua';
import putRecordsLua from './put-records.lua';
import readRecordsLua from './read-records.lua';
import waitingSinceLua from './waiting-since.lua';

const COUNTS = script('reads', countsLua);
const WAITING_SINCE = script('reads', waitingSinceLua);
const BLOCKED = script('reads', blockedLua);
const DEAD_LETTERS = script('reads', deadLettersLua);
const PAUSE = script('writes', pauseLua);
const PUT_RECORDS = script('writes-unreplicated', putRecordsLua);
const READ_RECORDS = script('reads', readRecordsLua);

/** Each task's `waitingSince` can take a look at a hundred queues. */
const TASKS_IN_A_SCRIPT = 5;
const DEAD_LETTERS_IN_A_SCRIPT = 1000;

export function oversight(runner: ScriptRunner, get: Engine['get']): Engine['oversight'] {
  return {
    counts: async () => addWaitingSince(runner, await readCounts(runner)),
    async trouble() {
      const { answer } = await runner.run<Omit<Trouble, 'deadLetters'>>(BLOCKED, {});
      return { deadLetters: await readDeadLetters(runner, get), ...answer };
    },
    pause: async (task, paused) => void (await runner.run(PAUSE, { task, paused })),
    putRecords: async (records) => void (await runner.run(PUT_RECORDS, { records })),
    readRecords: (kind, since) => readRecords(runner, kind, since),
  };
}

async function readCounts(runner: ScriptRunner): Promise<Counts> {
  const { now, tasks } = (await runner.run<Counts>(COUNTS, {})).answer;
  return { now, tasks: tasks.sort((a, b) => (a.task < b.task ? -1 : 1)) };
}

async function addWaitingSince(runner: ScriptRunner, counts: Counts): Promise<Counts> {
  const waiting = counts.tasks.filter(({ ready }) => ready > 0);
  while (waiting.length > 0) {
    const some = waiting.splice(0, TASKS_IN_A_SCRIPT);
    const { answer } = await runner.run<(number | false)[]>(WAITING_SINCE, { tasks: some.map(({ task }) => task) });
    for (const [at, since] of answer.entries()) {
      if (since === false) continue;
      (some[at] as TaskCounts).waitingSince = since;
      counts.now = Math.max(counts.now, since);
    }
  }
  return counts;
}

type Group = Omit<Trouble['deadLetters'][number], 'error' | 'at'>;

async function readDeadLetters(runner: ScriptRunner, get: Engine['get']): Promise<Trouble['deadLetters']> {
  let largest: Group[] = [];
  for (const { task, failed } of (await readCounts(runner)).tasks) {
    const groups = await readGroups(runner, task, Math.min(failed, GROUPED_DEAD_LETTERS));
    largest = [...largest, ...groups].sort((a, b) => b.count - a.count).slice(0, TROUBLE_LIMIT);
  }
  const newest = await get(largest.map(({ id }) => id));
  return largest.flatMap((group, at) => {
    const record = newest[at];
    // The operation may have been retried or removed since it was counted.
    if (record?.status !== 'failed') return [];
    return { ...group, error: record.error as string, at: record.finishedAt as number };
  });
}

/** A task's dead letters can change between pages, and the counts are then only approximate. */
async function readGroups(runner: ScriptRunner, task: string, count: number): Promise<Iterable<Group>> {
  const groups = new Map<string, Group>();
  for (let from = 0; from < count; from += DEAD_LETTERS_IN_A_SCRIPT) {
    const { answer } = await runner.run<Group[]>(DEAD_LETTERS, { task, from, to: from + DEAD_LETTERS_IN_A_SCRIPT - 1 });
    for (const group of answer) {
      const known = groups.get(group.code);
      if (known) known.count += group.count;
      else groups.set(group.code, group);
    }
  }
  return groups.values();
}

type RecordsPage = { records: StoredRecord[]; after?: string };

async function readRecords(runner: ScriptRunner, kind: string, since: number): Promise<StoredRecord[]> {
  const found: StoredRecord[] = [];
  let after: string | undefined;
  do {
    const { answer, textOf } = await runner.run<RecordsPage>(READ_RECORDS, { kind, since, after });
    for (const { name, text, at } of answer.records) found.push({ name, text: textOf(text), at });
    after = answer.after;
  } while (after !== undefined);
  return found;
}
