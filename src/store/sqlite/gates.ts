/** How operations pass their gates into the queue, and give their places up. The rules are in `../gates.ts`. */
import { ADMIT_BATCH, type Gate, type GateName, type Resize, type Submission } from '../store.js';
import type { Commit } from './commit.js';
import { GATES_BEHIND, type GateRow } from './gate-records.js';
import type { OperationRow } from './rows.js';

/** What the last steps to the queue need to know of an operation. */
type Passing = Pick<OperationRow, 'seq' | 'task' | 'tenant' | 'priority' | 'turn' | 'gates' | 'restarts'>;

export function gatesText({ gates }: Submission): string | null {
  return gates?.length ? JSON.stringify(gates) : null;
}

/** Takes a place in each gate in turn. Returns the first that is full, whose count then includes the operation. */
export function takePlaces(
  commit: Commit,
  owner: Omit<GateName, 'name'>,
  seq: number,
  gates: Gate[],
): GateRow | undefined {
  for (const each of gates) {
    const gate = commit.gates.findOrCreate(owner, each);
    // A gate that is behind with a release has free places, but they belong to the operations that it holds.
    if (gate.taken >= gate.width || gate.held > 0) {
      gate.held++;
      return gate;
    }
    commit.gates.takePlace(gate, seq);
  }
  return undefined;
}

/** For an operation that has its turn, and that nothing but a gate can hold. `passed` names the gate that it has just left. */
export function enterQueue(commit: Commit, row: Passing, passed?: string): void {
  const { db } = commit;
  const { seq, task, tenant, priority, turn } = row;
  const full = row.gates === null ? undefined : takePlaces(commit, row, seq, gatesAhead(row, passed));
  const sql = 'UPDATE ns_operations SET waits_for = ?, held_at = ?, turn = ? WHERE seq = ?';
  db.run(sql, full && 'gate', full?.gate, turn, seq);
  if (full) {
    db.run('INSERT INTO ns_held VALUES (?, ?, ?, ?)', full.gate, -priority, turn, seq);
    return;
  }
  db.run('INSERT INTO ns_queue VALUES (?, ?, ?, ?, ?)', task, tenant, -priority, turn, seq);
  commit.lane(row).ready++;
}

function gatesAhead({ gates, restarts }: Passing, passed: string | undefined): Gate[] {
  const all: Gate[] = JSON.parse(gates as string);
  const later = all.slice(all.findIndex(({ name }) => name === passed) + 1);
  return restarts ? later.filter(({ everyStart }) => everyStart) : later;
}

/** For a held operation that ends. */
export function leaveHold(commit: Commit, { held_at, priority, turn }: OperationRow): void {
  commit.db.run('DELETE FROM ns_held WHERE gate = ? AND rank = ? AND turn = ?', held_at, -priority, turn);
  commit.gates.byNumber(held_at as number).held--;
}

const GIVE_UP = 'DELETE FROM ns_places WHERE seq IN (SELECT value FROM json_each(?)) RETURNING gate';

/** Frees the unspent places of these operations, for those that are held. */
export function givePlacesUp(commit: Commit, seqs: number[]): void {
  if (seqs.length === 0) return;
  commit.gates.savePlaces();
  const places = commit.db.all<{ gate: number }>(GIVE_UP, JSON.stringify(seqs));
  const freed = new Map<number, number>();
  for (const { gate } of places) freed.set(gate, (freed.get(gate) ?? 0) + 1);
  for (const [number, count] of freed) {
    const gate = commit.gates.byNumber(number);
    gate.taken -= count;
    admitHeld(commit, gate, count);
  }
}

export function resizeGate(commit: Commit, resize: Resize): void {
  const gate = commit.gates.find(resize, resize.name);
  if (!gate) return;
  const widens = resize.width > gate.width;
  commit.gates.setSize(gate, resize);
  if (widens) admitHeld(commit, gate);
}

export function resizeGatesOf(commit: Commit, { task, tenant, gates = [] }: Submission): void {
  for (const { name, width, perMs } of gates) resizeGate(commit, { task, tenant, name, width, perMs });
}

/** Goes on with the releases that earlier commits cut short. */
export function catchUpGates(commit: Commit, limit: number): void {
  for (const { gate } of commit.db.all<{ gate: number }>(`SELECT gate FROM ${GATES_BEHIND} LIMIT ?`, limit))
    admitHeld(commit, commit.gates.byNumber(gate));
}

const FIRST_HELD = `
  SELECT seq, task, tenant, priority, h.turn, gates, restarts FROM ns_held h CROSS JOIN ns_operations USING (seq)
  WHERE gate = ? ORDER BY rank, h.turn LIMIT ?`;

/**
 * Fills a gate's free places. All of a commit's gates share one `ADMIT_BATCH`, so that a thousand large releases do not
 * hold the lock for long. Once that is used up, a gate still admits `atLeast`.
 */
export function admitHeld(commit: Commit, gate: GateRow, atLeast = 1): void {
  const wanted = Math.min(gate.held, gate.width - gate.taken);
  if (wanted <= 0) return;
  const count = Math.min(wanted, ADMIT_BATCH, Math.max(atLeast, ADMIT_BATCH - commit.admitted));
  if (count < wanted) commit.gateIsDueIn(0);
  const rows = commit.db.all<Passing>(FIRST_HELD, gate.gate, count);
  const last = rows.at(-1) as Passing;
  commit.db.run('DELETE FROM ns_held WHERE gate = ? AND (rank, turn) <= (?, ?)', gate.gate, -last.priority, last.turn);
  gate.held -= rows.length;
  commit.admitted += rows.length;
  for (const row of rows) {
    commit.gates.takePlace(gate, row.seq);
    enterQueue(commit, row, gate.name);
  }
}
