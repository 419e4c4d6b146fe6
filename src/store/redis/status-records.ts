import { EXTRA_EXPIRED_RECORDS, type StatusRecord, type StoredRecord } from '../store.js';
import { type List, listOf } from './message.js';
import { fleetingScript, readingScript } from './script.js';
import type { ScriptRunner } from './script-runner.js';

const NOTES_IN_A_SCRIPT = 250;

const POST = fleetingScript(`
local function takeDown(kind, name)
  local field = join(kind, name)
  local note = get(notes, field)
  if not note then return end
  put(notes, field, nil)
  drop(postedOn(kind), postedMember(note.at, name))
  drop(expiringNotes, field)
end

for _, field in ipairs(due(expiringNotes, #request.notes + ${EXTRA_EXPIRED_RECORDS})) do takeDown(unjoin(field)) end
for _, note in ipairs(request.notes) do
  takeDown(note.kind, note.name)
  putUp(note.kind, note.name, note.text, note.keepForMs)
end
saveCollections()
return answer({})
`);

export async function post(runner: ScriptRunner, notes: StatusRecord[]): Promise<void> {
  await runner.run(POST, { notes });
}

const READ = readingScript(`
local from = request.after and '(' .. request.after or string.format('[%015d', request.since)
local members, fields, found = ask(postedOn(request.kind), 'ZRANGE', from, '+', 'BYLEX', 'LIMIT', 0, ${NOTES_IN_A_SCRIPT}), {}, {}
for at, member in ipairs(members) do fields[at] = join(request.kind, string.sub(member, 16)) end
preload(notes, fields)
for at, field in ipairs(fields) do
  local note = get(notes, field)
  if note.keptUntil > now then found[#found + 1] = {name = string.sub(members[at], 16), text = attach(note.text), at = note.at} end
end
return answer({notes = found, after = members[${NOTES_IN_A_SCRIPT}]})
`);

interface NotesPage {
  notes: List<StoredRecord>;
  after?: string;
}

export async function readRecords(runner: ScriptRunner, kind: string, since: number): Promise<StoredRecord[]> {
  const found = new Map<string, StoredRecord>();
  let after: string | undefined;
  do {
    const { answer, textOf } = await runner.run<NotesPage>(READ, { kind, since: Math.ceil(since), after });
    for (const { name, text, at } of listOf(answer.notes)) {
      // A note that is replaced meanwhile comes again.
      found.delete(name);
      found.set(name, { name, text: textOf(text), at });
    }
    after = answer.after;
  } while (after !== undefined);
  return [...found.values()];
}
