import { type Note, type PostedNote, SPARE_CLEARINGS } from '../store.js';
import { type List, listOf } from './message.js';
import { fleetingScript, readingScript } from './script.js';
import type { ScriptRunner } from './script-runner.js';

const NOTES_IN_A_SCRIPT = 250;

const POST = fleetingScript(`
local function takeDown(board, name)
  local field = join(board, name)
  local note = get(notes, field)
  if not note then return end
  put(notes, field, nil)
  drop(postedOn(board), postedMember(note.at, name))
  drop(expiringNotes, field)
end

for _, field in ipairs(due(expiringNotes, #request.notes + ${SPARE_CLEARINGS})) do takeDown(unjoin(field)) end
for _, note in ipairs(request.notes) do
  takeDown(note.board, note.name)
  putUp(note.board, note.name, note.text, note.keepForMs)
end
saveCollections()
return answer({})
`);

export async function post(runner: ScriptRunner, notes: Note[]): Promise<void> {
  await runner.run(POST, { notes });
}

const READ = readingScript(`
local from = request.after and '(' .. request.after or string.format('[%015d', request.since)
local members, fields, found = ask(postedOn(request.board), 'ZRANGE', from, '+', 'BYLEX', 'LIMIT', 0, ${NOTES_IN_A_SCRIPT}), {}, {}
for at, member in ipairs(members) do fields[at] = join(request.board, string.sub(member, 16)) end
preload(notes, fields)
for at, field in ipairs(fields) do
  local note = get(notes, field)
  if note.keptUntil > now then found[#found + 1] = {name = string.sub(members[at], 16), text = attach(note.text), at = note.at} end
end
return answer({notes = found, after = members[${NOTES_IN_A_SCRIPT}]})
`);

interface NotesPage {
  notes: List<PostedNote>;
  after?: string;
}

export async function readBoard(runner: ScriptRunner, board: string, since: number): Promise<PostedNote[]> {
  const found = new Map<string, PostedNote>();
  let after: string | undefined;
  do {
    const { answer, textOf } = await runner.run<NotesPage>(READ, { board, since: Math.ceil(since), after });
    for (const { name, text, at } of listOf(answer.notes)) {
      // A note that is replaced meanwhile comes again.
      found.delete(name);
      found.set(name, { name, text: textOf(text), at });
    }
    after = answer.after;
  } while (after !== undefined);
  return [...found.values()];
}
