/** What operators read and set. A long read takes several scripts, so that none of them holds up the server. */
import type { Engine } from '../../engine.js';
import type {
  ChildGroup,
  Counts,
  DeadLetter,
  FullGate,
  GateName,
  HeldLease,
  LaneCounts,
  Obstacle,
  StoredRecord,
  Trouble,
} from '../../store.js';
import { largestBy, sumChildren } from '../../store.js';
import { type Script, script } from '../script.js';
import type { ScriptRunner } from '../script-runner.js';
import blockedLua from './blocked.lua';
import childrenLua from './children.lua';
import countsLua from './counts.lua';
import deadLettersLua from './dead-letters.lua';
import fullGatesLua from './full-gates.lua';
import heldSinceLua from './held-since.lua';
import lanesLua from './lanes.lua';
import leasesLua from './leases.lua';
import obstacleLua from './obstacle.lua';
import pauseLua from './pause.lua';
import putRecordsLua from './put-records.lua';
import readRecordsLua from './read-records.lua';
import skipGapLua from './skip-gap.lua';
import waitingSinceLua from './waiting-since.lua';

const COUNTS = script('reads', countsLua);
const WAITING_SINCE = script('reads', waitingSinceLua);
const BLOCKED = script('reads', blockedLua);
const DEAD_LETTERS = script('reads', deadLettersLua);
const LANES = script('reads', lanesLua);
const FULL_GATES = script('reads', fullGatesLua);
const HELD_SINCE = script('reads', heldSinceLua);
const CHILDREN = script('reads', childrenLua);
const LEASES = script('reads', leasesLua);
const OBSTACLE = script('reads', obstacleLua);
const SKIP_GAP = script('writes', skipGapLua);
const PAUSE = script('writes', pauseLua);
const PUT_RECORDS = script('writes-unreplicated', putRecordsLua);
const PUT_DURABLE_RECORDS = script('writes', putRecordsLua);
const READ_RECORDS = script('reads', readRecordsLua);

const DEAD_LETTERS_IN_A_SCRIPT = 1000;

export function oversight(runner: ScriptRunner): Engine['oversight'] {
  return {
    counts: async () => addWaitingSince(runner, await readCounts(runner)),
    trouble: async () => (await runner.run<Trouble>(BLOCKED, {})).answer,
    deadLetters: (task, limit) => readDeadLetters(runner, task, limit),
    lanes: async () => largestBy('queued', await scan<LaneCounts>(runner, LANES, nameOf)),
    fullGates: () => readFullGates(runner),
    countChildren: (parent) =>
      sumChildren(async (after) => (await runner.run<ChildGroup[]>(CHILDREN, { parent, after })).answer),
    leases: (workers) => scan<HeldLease>(runner, LEASES, ({ id }) => id, { workers }),
    obstacle: async (id) => (await runner.run<Obstacle | false>(OBSTACLE, { id })).answer || undefined,
    skipGap: async (sender) => (await runner.run<boolean>(SKIP_GAP, sender)).answer,
    pause: async (task, paused) => void (await runner.run(PAUSE, { task, paused })),
    async putRecords(records) {
      await runner.run(records.some(({ durable }) => durable) ? PUT_DURABLE_RECORDS : PUT_RECORDS, { records });
    },
    readRecords: (kind, since) => readRecords(runner, kind, since),
  };
}

async function readCounts(runner: ScriptRunner): Promise<Counts> {
  const { now, tasks } = (await runner.run<Counts>(COUNTS, {})).answer;
  return { now, tasks: tasks.sort((a, b) => (a.task < b.task ? -1 : 1)) };
}

async function addWaitingSince(runner: ScriptRunner, counts: Counts): Promise<Counts> {
  for (const each of counts.tasks.filter(({ ready }) => ready > 0)) {
    const { answer: since } = await runner.run<number | false>(WAITING_SINCE, { task: each.task });
    if (since === false) continue;
    each.waitingSince = since;
    counts.now = Math.max(counts.now, since);
  }
  return counts;
}

/** A failure between two pages makes the second repeat an entry. */
async function readDeadLetters(runner: ScriptRunner, task: string, limit: number): Promise<DeadLetter[]> {
  const found = new Map<string, DeadLetter>();
  for (let from = 0; from < limit; from += DEAD_LETTERS_IN_A_SCRIPT) {
    const to = Math.min(limit, from + DEAD_LETTERS_IN_A_SCRIPT) - 1;
    const { answer } = await runner.run<DeadLetter[]>(DEAD_LETTERS, { task, from, to });
    for (const letter of answer) found.set(letter.id, letter);
    if (answer.length <= to - from) break;
  }
  return [...found.values()];
}

/** Runs a script for each page of a scan. A scan may repeat an entry, which `nameOf` tells. */
async function scan<Entry>(
  runner: ScriptRunner,
  page: Script,
  nameOf: (entry: Entry) => string,
  request?: object,
): Promise<Entry[]> {
  const found = new Map<string, Entry>();
  let cursor = '0';
  do {
    const { answer } = await runner.run<{ found: Entry[]; cursor: string }>(page, { ...request, cursor });
    for (const entry of answer.found) found.set(nameOf(entry), entry);
    cursor = answer.cursor;
  } while (cursor !== '0');
  return [...found.values()];
}

const nameOf = ({ task, tenant, name }: Partial<GateName>): string => `${task}\0${tenant}\0${name}`;

async function readFullGates(runner: ScriptRunner): Promise<FullGate[]> {
  const gates = largestBy('held', await scan<FullGate>(runner, FULL_GATES, nameOf));
  if (gates.length === 0) return gates;
  const { answer } = await runner.run<(number | false)[]>(HELD_SINCE, { gates });
  return gates.map((gate, at) => ({ ...gate, waitingSince: answer[at] || undefined }));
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
