/** What is imported: its columns, its rules and its table. To import something else, change this file. */
import type { Database } from 'better-sqlite3';
import { z } from 'zod';

const contact = z.object({
  email: z.email('The email is not an address such as name@example.com.'),
  name: z.string().min(1, 'The name is empty.').max(200, 'The name is longer than 200 characters.'),
  note: z.string(),
});
export type Contact = z.infer<typeof contact>;

export const COLUMNS = Object.keys(contact.shape);
export const REQUIRED_COLUMNS = ['email', 'name'];

type Verdict = { contact: Contact; reason?: undefined } | { contact?: undefined; reason: string };

export function columnsOf(header: string[]): string[] {
  return header.map((name) => name.toLowerCase());
}

export function ignoredColumns(header: string[]): string[] {
  return header.filter((name) => name && !COLUMNS.includes(name.toLowerCase()));
}

export function contactIn(cells: string[], header: string[]): Verdict {
  // Even an empty extra cell counts: a separator without quotes may have pushed the others along.
  if (cells.length > header.length) {
    const cause = `The row has ${cells.length} cells, and the header has ${header.length}.`;
    return { reason: `${cause} Put quotes around any cell that holds the separator.` };
  }
  const unnamed = cells.findIndex((cell, at) => cell && !header[at]);
  if (unnamed >= 0) return { reason: `Column ${unnamed + 1} has a value but no name. Name it, or empty it.` };

  const columns = columnsOf(header);
  const fields = COLUMNS.map((column) => [column, cells[columns.indexOf(column)] ?? '']);
  const { data, error } = contact.safeParse(Object.fromEntries(fields));
  return data ? { contact: data } : { reason: error.issues.map(({ message }) => message).join(' ') };
}

/** The table is in the store's database, which lets its rows commit with a part's result. */
export function addContacts(db: Database, tenant: string, contacts: Contact[]): void {
  db.exec('CREATE TABLE IF NOT EXISTS contacts (tenant TEXT, email TEXT, name TEXT, note TEXT)');
  const insert = db.prepare('INSERT INTO contacts VALUES (?, ?, ?, ?)');
  for (const { email, name, note } of contacts) insert.run(tenant, email, name, note);
}
