import type { JournalPage, JournalRange, NewEntry } from '../store/journal.js';

export type SideQuery = Pick<JournalRange, 'after' | 'limit' | 'maxBytes'> | { names: string[] };

/** One side journal of one attempt's operation, under its lease. Both methods reject if the store did not do it. */
export interface SideAccess {
  read(query: SideQuery): Promise<JournalPage>;
  append(entries: NewEntry[]): Promise<void>;
}
