import { FILES_NOTE_MS, type Note, type PostedNote, SPARE_CLEARINGS } from '../store.js';
import type { Commit } from './commit.js';
import type { Glance } from './connection.js';

const NOTES_AT_A_GLANCE = 500;

export function post(commit: Commit, notes: Note[]): void {
  const clear = 'DELETE FROM ns_notes WHERE rowid IN (SELECT rowid FROM ns_notes WHERE until <= ? LIMIT ?)';
  commit.db.run(clear, commit.now, notes.length + SPARE_CLEARINGS);
  for (const note of notes) putUp(commit, note);
}

export function noteFiles(commit: Commit, board: string, folder: string): void {
  putUp(commit, { board, name: folder, text: '', keepForMs: FILES_NOTE_MS });
}

function putUp({ db, now }: Commit, { board, name, text, keepForMs }: Note): void {
  db.run('INSERT OR REPLACE INTO ns_notes VALUES (?, ?, ?, ?, ?)', board, name, now, now + keepForMs, text);
}

const NOTES_AFTER = `
  SELECT name, text, at, until FROM ns_notes INDEXED BY ns_notes_posted
  WHERE board = ? AND (at, name) >= (?, ?) ORDER BY at, name LIMIT ${NOTES_AT_A_GLANCE}`;

export async function readBoard(glance: Glance, board: string, since: number, now: number): Promise<PostedNote[]> {
  const found = new Map<string, PostedNote>();
  for (let from = { at: since, name: '' }; ; ) {
    const page = await glance((db) => db.all<PostedNote & { until: number }>(NOTES_AFTER, board, from.at, from.name));
    for (const { name, text, at, until } of page) {
      // Each page begins with the last note of the one before, and a note that is replaced meanwhile comes again.
      found.delete(name);
      if (until > now) found.set(name, { name, text, at });
      from = { at, name };
    }
    if (page.length < NOTES_AT_A_GLANCE) return [...found.values()];
  }
}
