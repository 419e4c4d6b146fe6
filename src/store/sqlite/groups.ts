/** Groups of children. Callers change a `GroupRow` as they go, and save it once. */
import type { Group } from '../store.js';
import type { Commit } from './commit.js';
import type { Connection } from './connection.js';

export interface GroupRow {
  group_id: number;
  journal: number;
  name: string;
  width: number | null;
  fails_fast: number;
  closed: number;
  pending: number;
  held: number;
}

/** An outcome that a group awaits. */
export interface PendingRow {
  seq: number;
  joined: number;
  group_id: number;
  item: number;
  held: number;
  delay: number | null;
}

export function findGroup(db: Connection, journal: number, name: string): GroupRow | undefined {
  return db.one<GroupRow>('SELECT * FROM ns_groups WHERE journal = ? AND name = ?', journal, name);
}

export function findOrCreateGroup({ db }: Commit, journal: number, { name, width, failsFast }: Group): GroupRow {
  const create = 'INSERT INTO ns_groups (journal, name, width, fails_fast) VALUES (?, ?, ?, ?) RETURNING *';
  return findGroup(db, journal, name) ?? db.only<GroupRow>(create, journal, name, width, failsFast ? 1 : 0);
}

export function groupById(db: Connection, id: number): GroupRow {
  return db.only<GroupRow>('SELECT * FROM ns_groups WHERE group_id = ?', id);
}

export function saveGroup({ db }: Commit, { group_id, closed, pending, held }: GroupRow): void {
  db.run('UPDATE ns_groups SET closed = ?, pending = ?, held = ? WHERE group_id = ?', closed, pending, held, group_id);
}

/** How many more children the group's width allows to be pending and not held. */
export function roomIn({ width, pending, held }: GroupRow): number {
  return width === null ? Number.POSITIVE_INFINITY : width - (pending - held);
}

/** An operation's row in the first group that awaits it. Only this one can be held, since joining another admits it. */
export function firstPending(db: Connection, seq: number): PendingRow | undefined {
  return db.one<PendingRow>('SELECT * FROM ns_pending WHERE seq = ? ORDER BY joined LIMIT 1', seq);
}

const OPEN_GROUPS = 'journal = (SELECT journal FROM ns_journals WHERE seq = ?) AND NOT closed';

export function awaitsChildren(db: Connection, seq: number): boolean {
  return db.one(`SELECT 1 FROM ns_groups WHERE ${OPEN_GROUPS} AND pending > 0`, seq) !== undefined;
}

export function closeGroupsOf(commit: Commit, seq: number): void {
  commit.closedGroups ||= awaitsChildren(commit.db, seq);
  commit.db.run(`UPDATE ns_groups SET closed = 1 WHERE ${OPEN_GROUPS}`, seq);
}
