/**
 * What SQLite, Postgres and Redis each implement, and the rules that make a `Store` of it. An engine keeps only the rules
 * that must be inside its one round trip. Put any other rule here, or higher.
 */
import { startingAfter } from '../lifecycle/turns.js';
import type { Claim, ClaimableTask, Hint, ListQuery, OperationRecord, Outlook, Page, Store, Sweep } from './store.js';
import { AHEAD_CAP, PATIENCE_MS, type StoredRecord, type Submission, type Write, type Written } from './store.js';
import { type Backlogged, type Lookahead, nextLookahead } from './timer-crowds.js';

/** Its tasks are in the order of their turns. Each task's tenants go by name, in a circle that begins after `lastTenant`. */
export type ClaimInTurn = Omit<Claim, 'tasks'> & { tasks: (ClaimableTask & { lastTenant?: string })[] };
export type EngineWrite = Omit<Write, 'claim'> & { claim?: ClaimInTurn };
export type EngineSweep = Sweep & { backlogged?: Backlogged };
/** The page begins beyond `cursor`, which is an operation's number in the order of acceptance. */
export type EngineListQuery = Omit<ListQuery, 'cursor'> & { cursor: number };

/**
 * Beyond the types here, an engine is excused four things. `readStream` may answer a `through` that is less than `after`.
 * `readRecords` may repeat a name, and the last one counts. `pause` hints only to other handles.
 * `attempts` may give the text `null` as an error.
 */
export interface Engine extends Omit<Store, 'write' | 'sweep' | 'list' | 'oversight'> {
  readonly oversight: Omit<Store['oversight'], 'readRecords'> & {
    readRecords(kind: string, since: number): Promise<StoredRecord[]>;
  };
  write(write: EngineWrite, patienceMs: number): Promise<Written>;
  sweep(limit: number, ahead?: Lookahead): Promise<EngineSweep>;
  list(query: EngineListQuery): Promise<Page>;
}

export function storeOn(engine: Engine): Store {
  const listeners: ((hint: Hint) => void)[] = [];
  // Each handle keeps its own turns, so that fairness costs no write.
  let lastTask: string | undefined;
  const lastTenants = new Map<string, string>();
  let lookahead: Lookahead | undefined;

  async function writeAndClaim(write: Write, claim: Claim, patienceMs: number): Promise<Written> {
    const tasks = startingAfter(claim.tasks, lastTask).map((task) => ({
      ...task,
      lastTenant: lastTenants.get(task.name),
    }));
    const written = await engine.write({ ...write, claim: { ...claim, tasks } }, patienceMs);
    for (const { task, tenant } of written.claimed) lastTenants.set(task, tenant);
    lastTask = written.claimed.at(-1)?.task ?? lastTask;
    return written;
  }

  return {
    ...engine,
    get id() {
      return engine.id;
    },
    oversight: {
      ...engine.oversight,
      async pause(task, paused) {
        await engine.oversight.pause(task, paused);
        if (!paused) for (const listener of listeners) listener('work');
      },
      async readRecords(kind, since = 0) {
        const latest = new Map<string, StoredRecord>();
        for (const record of await engine.oversight.readRecords(kind, Math.ceil(since))) {
          latest.delete(record.name);
          latest.set(record.name, record);
        }
        return [...latest.values()];
      },
    },
    write: (write, patienceMs = PATIENCE_MS) =>
      write.claim ? writeAndClaim(write, write.claim, patienceMs) : engine.write(write, patienceMs),
    async sweep(limit) {
      const { backlogged, ...sweep } = await engine.sweep(limit, lookahead);
      lookahead = nextLookahead(lookahead, backlogged, limit);
      return sweep;
    },
    list(query) {
      const cursor = Number(query.cursor ?? (query.oldestFirst ? 0 : Number.POSITIVE_INFINITY));
      return engine.list({ ...query, cursor: Math.min(cursor, Number.MAX_SAFE_INTEGER) });
    },
    attempts: async (id) =>
      (await engine.attempts(id)).map(({ error, ...rest }) => (error && error !== 'null' ? { ...rest, error } : rest)),
    async readStream(query) {
      const { entries, through } = await engine.readStream(query);
      return { entries, through: Math.max(query.after, through) };
    },
    watch(listener) {
      listeners.push(listener);
      engine.watch(listener);
    },
  };
}

/** The part of an outlook that all of a task's operations share. */
export type TaskOutlook = Pick<Outlook, 'running' | 'meanRunMs' | 'paused'>;

/** The record of an operation that has just gone to the back of its queue. It spares an engine the read. */
export function atBackOfQueue(
  { id, tenant, task, terms, tags, folder }: Submission,
  now: number,
  ahead: number,
  ofTask: TaskOutlook,
): OperationRecord {
  const outlook = { now, ahead: Math.min(ahead, AHEAD_CAP), ...ofTask };
  const record: OperationRecord = {
    id,
    tenant,
    task,
    status: 'queued',
    policy: terms.policy,
    attempt: 0,
    createdAt: now,
    outlook,
  };
  if (tags?.length) record.tags = tags;
  if (folder !== undefined) record.folders = [folder];
  return record;
}
