import { GROUPED_DEAD_LETTERS, HELD_CAP, TROUBLE_LIMIT, type Trouble } from '../store.js';
import { readCounts } from './counts.js';
import { type List, listOf } from './message.js';
import { readOperations } from './reads.js';
import { readingScript } from './script.js';
import type { ScriptRunner } from './script-runner.js';

const LETTERS_IN_A_SCRIPT = 1000;

/** Groups one page of a task's dead letters, latest first, from their index alone. */
const GROUPS = readingScript(`
local groups, byCode, from = {}, {}, request.from
for _, member in ipairs(ask(deadLettersOf(request.task), 'ZRANGE', from, from + ${LETTERS_IN_A_SCRIPT - 1}, 'REV')) do
  local id, code = unjoin(string.sub(member, 16))
  if not byCode[code] then
    byCode[code] = {task = request.task, code = code, id = id, count = 0}
    groups[#groups + 1] = byCode[code]
  end
  byCode[code].count = byCode[code].count + 1
end
return answer(groups)
`);

const HINDRANCES = readingScript(`
local blockedStreams, heldSenders = {}, {}
for at, stream in ipairs(ask(blocked, 'ZRANGE', 0, ${TROUBLE_LIMIT - 1})) do
  local tenant, name = unjoin(stream)
  local id, position = lowest(blockersOf(stream))
  blockedStreams[at] = {tenant = tenant, stream = name, id = id, position = position, behind = get(streams, stream).last - position}
end
for at, sender in ipairs(ask(holding, 'ZRANGE', 0, ${TROUBLE_LIMIT - 1})) do
  local tenant, name = unjoin(sender)
  heldSenders[at] = {
    tenant = tenant, name = name, missing = (get(senders, sender) or 0) + 1,
    held = math.min(ask(heldOf(sender), 'ZCARD'), ${HELD_CAP}), ['until'] = select(2, lowest(holdsOf(sender))),
  }
end
return answer({blockedStreams = blockedStreams, heldSenders = heldSenders})
`);

export async function readTrouble(runner: ScriptRunner): Promise<Trouble> {
  const { answer } = await runner.run<Trouble>(HINDRANCES, {});
  return {
    deadLetters: await readDeadLetters(runner),
    blockedStreams: listOf(answer.blockedStreams),
    heldSenders: listOf(answer.heldSenders),
  };
}

type Group = Omit<Trouble['deadLetters'][number], 'error' | 'at'>;

async function readDeadLetters(runner: ScriptRunner): Promise<Trouble['deadLetters']> {
  let largest: Group[] = [];
  for (const { task, failed } of (await readCounts(runner)).tasks) {
    const groups = await readGroups(runner, task, Math.min(failed, GROUPED_DEAD_LETTERS));
    largest = [...largest, ...groups].sort((a, b) => b.count - a.count).slice(0, TROUBLE_LIMIT);
  }
  const newest = await readOperations(
    runner,
    largest.map(({ id }) => id),
  );
  return largest.flatMap((group, at) => {
    const record = newest[at];
    // It may have been retried or removed since it was counted.
    return record?.status === 'failed'
      ? { ...group, error: record.error as string, at: record.finishedAt as number }
      : [];
  });
}

/** A task's dead letters can change between pages, so while they do, the counts are only close. */
async function readGroups(runner: ScriptRunner, task: string, letters: number): Promise<Iterable<Group>> {
  const groups = new Map<string, Group>();
  for (let from = 0; from < letters; from += LETTERS_IN_A_SCRIPT) {
    for (const group of listOf((await runner.run<List<Group>>(GROUPS, { task, from })).answer)) {
      const known = groups.get(group.code);
      if (known) known.count += group.count;
      else groups.set(group.code, group);
    }
  }
  return groups.values();
}
