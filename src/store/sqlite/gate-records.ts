import type { Gate, GateName } from '../store.js';
import type { Connection } from './connection.js';

export interface GateRow extends GateName {
  gate: number;
  width: number;
  per_ms: number | null;
  /** Its places that are taken, whether spent or not. */
  taken: number;
  held: number;
}

/** The gates that have both a free place and a held operation, because a release was cut short. */
export const GATES_BEHIND = 'ns_gates INDEXED BY ns_gates_behind WHERE held > 0 AND taken < width';

const BY_NAME = 'SELECT * FROM ns_gates WHERE task = ? AND tenant = ? AND name = ?';
const CREATE = 'INSERT INTO ns_gates (task, tenant, name, width, per_ms) VALUES (?, ?, ?, ?, ?) RETURNING *';
const SAVE_COUNTS = 'UPDATE OR FAIL ns_gates SET taken = column2, held = column3 FROM (ROWS) WHERE gate = column1';

const keyOf = ({ task, tenant }: Omit<GateName, 'name'>, name: string): string => `${task}\0${tenant}\0${name}`;
const isIdle = ({ taken, held }: GateRow): boolean => taken === 0 && held === 0;

/**
 * The gates that one commit has touched. Callers change `taken` and `held` in the rows that they are given, and `save`
 * writes those once. Everything else about a gate is written at once, so reads within the commit may rely on it.
 */
export class GateRecords {
  /** `undefined` stands for a gate that is known to have no row. */
  readonly #byName = new Map<string, GateRow | undefined>();
  readonly #byNumber = new Map<number, GateRow>();
  readonly #newPlaces: [seq: number, gate: number][] = [];

  constructor(private readonly db: Connection) {}

  /** A gate that has become idle counts as having no record, though its row stays until `save`. */
  find(owner: Omit<GateName, 'name'>, name: string): GateRow | undefined {
    const row = this.#load(owner, name);
    return row && !isIdle(row) ? row : undefined;
  }

  findOrCreate(owner: Omit<GateName, 'name'>, gate: Gate): GateRow {
    const { name, width, perMs } = gate;
    const row = this.#load(owner, name);
    if (!row) return this.#remember(this.db.only<GateRow>(CREATE, owner.task, owner.tenant, name, width, perMs));
    if (isIdle(row)) this.setSize(row, gate);
    return row;
  }

  byNumber(gate: number): GateRow {
    return this.#byNumber.get(gate) ?? this.#remember(this.db.only('SELECT * FROM ns_gates WHERE gate = ?', gate));
  }

  setSize(row: GateRow, { width, perMs }: Pick<Gate, 'width' | 'perMs'>): void {
    if (row.width === width && row.per_ms === (perMs ?? null)) return;
    row.width = width;
    row.per_ms = perMs ?? null;
    this.db.run('UPDATE ns_gates SET width = ?, per_ms = ? WHERE gate = ?', width, perMs, row.gate);
  }

  takePlace(row: GateRow, seq: number): void {
    row.taken++;
    this.#newPlaces.push([seq, row.gate]);
  }

  /** Call this before any statement that reads `places`. */
  savePlaces(): void {
    this.db.runFor('INSERT OR FAIL INTO ns_places SELECT * FROM (ROWS)', [], this.#newPlaces.splice(0));
  }

  save(): void {
    this.#byName.clear();
    if (this.#byNumber.size === 0) return;
    const rows = [...this.#byNumber.values()];
    const counts = rows.filter((row) => !isIdle(row)).map(({ gate, taken, held }) => [gate, taken, held]);
    const idle = rows.filter(isIdle).map(({ gate }) => [gate]);
    this.savePlaces();
    this.db.runFor(SAVE_COUNTS, [], counts);
    this.db.runFor('DELETE FROM ns_gates WHERE gate IN (ROWS)', [], idle);
    this.#byNumber.clear();
  }

  #load(owner: Omit<GateName, 'name'>, name: string): GateRow | undefined {
    const key = keyOf(owner, name);
    if (this.#byName.has(key)) return this.#byName.get(key);
    const row = this.db.one<GateRow>(BY_NAME, owner.task, owner.tenant, name);
    this.#byName.set(key, row);
    return row && this.#remember(row);
  }

  #remember(row: GateRow): GateRow {
    this.#byName.set(keyOf(row, row.name), row);
    this.#byNumber.set(row.gate, row);
    return row;
  }
}
