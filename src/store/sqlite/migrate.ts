import { refuseNewerSchema } from '../schema-version.js';
import type { Connection } from './connection.js';
import tables from './migrations/001-tables.sql';
import fetchesAndJournals from './migrations/002-fetches-and-journals.sql';

/** In the order of their numbers. A released migration is never edited. */
const MIGRATIONS: string[] = [tables, fetchesAndJournals];

/** Without their namespace. */
export const OWN_TABLES: string[] = ['migrations', ...(MIGRATIONS.join().match(/(?<=CREATE TABLE ns_)\w+/g) ?? [])];

/** Runs under the write lock. The version has a table of its own, because `user_version` belongs to the file's owner. */
export function migrate(db: Connection): void {
  db.script('CREATE TABLE IF NOT EXISTS ns_migrations (version INTEGER PRIMARY KEY)');
  const { version } = db.only<{ version: number }>('SELECT coalesce(max(version), 0) AS version FROM ns_migrations');
  refuseNewerSchema(version, MIGRATIONS.length);
  for (const [index, sql] of MIGRATIONS.entries()) {
    if (index < version) continue;
    db.script(sql);
    db.run('INSERT INTO ns_migrations VALUES (?)', index + 1);
  }
  // The view is for old processes, and a new store has never had one.
  if (version === 0) db.script('DROP VIEW ns_leases');
}
