import { EXTRA_EXPIRED_RECORDS, FILES_RECORD_MS, type StatusRecord, type StoredRecord } from '../store.js';
import type { Commit } from './commit.js';
import type { ReadStep } from './connection.js';

const RECORDS_PER_STEP = 500;

export function putRecords(commit: Commit, records: StatusRecord[]): void {
  const clear = 'DELETE FROM ns_notes WHERE rowid IN (SELECT rowid FROM ns_notes WHERE until <= ? LIMIT ?)';
  commit.db.run(clear, commit.now, records.length + EXTRA_EXPIRED_RECORDS);
  for (const record of records) putRecord(commit, record);
}

export function recordFiles(commit: Commit, kind: string, folder: string): void {
  putRecord(commit, { kind, name: folder, text: '', keepForMs: FILES_RECORD_MS });
}

function putRecord({ db, now }: Commit, { kind, name, text, keepForMs }: StatusRecord): void {
  db.run('INSERT OR REPLACE INTO ns_notes VALUES (?, ?, ?, ?, ?)', kind, name, now, now + keepForMs, text);
}

const RECORDS_AFTER = `
  SELECT name, text, at, until FROM ns_notes INDEXED BY ns_notes_posted
  WHERE board = ? AND (at, name) >= (?, ?) ORDER BY at, name LIMIT ${RECORDS_PER_STEP}`;

export async function readRecords(
  readStep: ReadStep,
  kind: string,
  since: number,
  now: number,
): Promise<StoredRecord[]> {
  const found: StoredRecord[] = [];
  for (let from = { at: since, name: '' }; ; ) {
    const page = await readStep((db) =>
      db.all<StoredRecord & { until: number }>(RECORDS_AFTER, kind, from.at, from.name),
    );
    for (const { name, text, at, until } of page) {
      // Each page begins with the last record of the one before.
      if (until > now) found.push({ name, text, at });
      from = { at, name };
    }
    if (page.length < RECORDS_PER_STEP) return found;
  }
}
