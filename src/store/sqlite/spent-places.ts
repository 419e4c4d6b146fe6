/** The places of a rate: a claim spends them, and a sweep frees them. */
import type { Commit } from './commit.js';
import { admitHeld } from './gates.js';

const SPEND = `
  DELETE FROM ns_places AS p WHERE seq IN (SELECT value FROM json_each(?))
    AND (SELECT per_ms FROM ns_gates g WHERE g.gate = p.gate) IS NOT NULL
  RETURNING gate`;
const ADD_SPENT = 'INSERT INTO ns_spent VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET places = places + excluded.places';

/** For operations that have just been claimed. */
export function spendPlaces(commit: Commit, seqs: number[]): void {
  if (seqs.length === 0) return;
  commit.gates.savePlaces();
  const spent = new Map<number, number>();
  for (const { gate } of commit.db.all<{ gate: number }>(SPEND, JSON.stringify(seqs)))
    spent.set(gate, (spent.get(gate) ?? 0) + 1);
  for (const [gate, places] of spent) {
    const perMs = commit.gates.byNumber(gate).per_ms as number;
    commit.db.run(ADD_SPENT, gate, commit.now + perMs, places);
    commit.gateIsDueIn(perMs);
  }
}

const FREE_DUE = `
  DELETE FROM ns_spent WHERE (gate, frees_at) IN (
    SELECT gate, frees_at FROM ns_spent WHERE frees_at <= ? ORDER BY frees_at LIMIT ?)
  RETURNING gate, places`;

export function freeSpentPlaces(commit: Commit, limit: number): void {
  const due = commit.db.all<{ gate: number; places: number }>(FREE_DUE, commit.now, limit);
  for (const { gate, places } of due) commit.gates.byNumber(gate).taken -= places;
  for (const gate of new Set(due.map(({ gate }) => gate))) admitHeld(commit, commit.gates.byNumber(gate));
}
