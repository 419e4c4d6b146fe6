import tables from './migrations/001-tables.sql';
import acceptFresh from './migrations/002-accept-fresh.sql';
import fetchesFilesAndJournals from './migrations/003-fetches-files-and-journals.sql';

/**
 * A migration that has been released is never edited. Every upgrade also replaces all of `routines/`, so a change to
 * the routines alone still needs an entry here, even an empty one.
 */
export const MIGRATIONS: string[] = [tables, acceptFresh, fetchesFilesAndJournals];
