/** Indexes a history's events by type, by request and by operation. */
import type { Event, RequestName } from '../history.js';

export type Kind = 'lost' | 'invented' | 'duplicated' | 'out of order';

export interface Violation {
  kind: Kind;
  /** An operation's id, or the name of a request, a stream or a limit. */
  subject: string;
  says: string;
}

export type Rule = (evidence: Evidence) => Iterable<Violation>;

export const violation = (kind: Kind, subject: string | number, says: string): Violation => ({
  kind,
  subject: String(subject),
  says,
});

/** The events of one operation. Each list is oldest first. */
export interface OperationHistory {
  id: string;
  /** The request that created the operation. `submits` has every try at that request. */
  n?: RequestName;
  submits: Event<'submit'>[];
  task?: string;
  /** Set for a child. */
  spawn?: Event<'spawn'>;
  actions: Event<'action'>[];
  /** The states that were observed. If the operation is still in the store, the last entry is its final state. */
  seen: Event<'seen'>[];
  kept?: Event<'kept'>;
  starts: Event<'start'>[];
  ends: Event<'end'>[];
}

export class Evidence {
  /** A child counts as a request that got no answer. */
  readonly requests: Map<RequestName, Event<'submit'>[]>;
  /** The operations that each request became. */
  readonly made: Map<RequestName | undefined, OperationHistory[]>;
  readonly operations = new Map<string, OperationHistory>();
  readonly #byType: Map<string, Event[]>;

  constructor(history: Event[]) {
    this.#byType = groupBy(history, ({ type }) => type);
    this.requests = groupBy(this.all('submit'), ({ n }) => n);
    const spawns = this.#requestChildren();
    for (const { id, n } of this.all('submit')) if (id) this.#operation(id).n ??= n;
    for (const action of this.all('action')) this.#operation(action.id).actions.push(action);
    for (const seen of this.all('seen')) this.#operation(seen.id).seen.push(seen);
    for (const end of this.all('end')) this.#operation(end.id).ends.push(end);
    for (const start of this.all('start')) {
      this.#operation(start.id).starts.push(start);
      this.#operation(start.id).n ??= start.n;
    }
    for (const kept of this.all('kept')) {
      const operation = this.#operation(kept.id);
      operation.kept = kept;
      operation.n ??= kept.n;
      operation.seen.push({ ...kept, type: 'seen', sent: kept.at });
    }
    for (const operation of this.operations.values()) {
      operation.submits = this.requests.get(operation.n as RequestName) ?? [];
      operation.task = operation.submits[0]?.task;
      operation.spawn = spawns.get(operation.n);
    }
    this.made = groupBy(this.operations.values(), ({ n }) => n);
  }

  all<Type extends Event['type']>(type: Type): Event<Type>[] {
    return (this.#byType.get(type) ?? []) as Event<Type>[];
  }

  counts(): Record<string, number> {
    return Object.fromEntries([...this.#byType].map(([type, events]) => [type, events.length]));
  }

  /** Whether the store's clock may have jumped forward between these times. */
  hasLeap(from: number, to: number): boolean {
    return this.all('leap').some((leap) => leap.at >= from && leap.from <= to);
  }

  #requestChildren(): Map<RequestName | undefined, Event<'spawn'>> {
    const spawns = new Map<RequestName | undefined, Event<'spawn'>>();
    for (const spawn of this.all('spawn')) {
      const { task, at } = spawn;
      const tenant = this.requests.get(spawn.of)?.[0]?.tenant as string;
      for (const n of childrenOf(spawn).filter((each) => !spawns.has(each))) {
        spawns.set(n, spawn);
        this.requests.set(n, [{ type: 'submit', n, task, tenant, status: 0, sent: at, at }]);
      }
    }
    return spawns;
  }

  #operation(id: string): OperationHistory {
    const operation = this.operations.get(id) ?? { id, submits: [], actions: [], seen: [], starts: [], ends: [] };
    this.operations.set(id, operation);
    return operation;
  }
}

export const childrenOf = ({ of, name, count }: Event<'spawn'>): string[] =>
  Array.from({ length: count }, (_, index) => `${of}/${name}/${index}`);

interface Call {
  sent: number;
  at: number;
  status: number;
}

export const wasRefused = ({ status }: Call): boolean => status >= 400 && status < 500;

/** The interval in which a call may have taken effect. Without a 2xx response, the interval has no end. */
export function spanOf({ sent, at, status }: Call): { from: number; to: number } {
  return { from: sent, to: status >= 200 && status < 300 ? at : Number.POSITIVE_INFINITY };
}

/** The operation's calls of `verb` that were not refused, and so may have taken effect. */
export function asked({ actions }: OperationHistory, verb: Event<'action'>['verb']): Call[] {
  return actions.filter((action) => action.verb === verb && !wasRefused(action));
}

/** The calls that may have reopened the operation: manual retries, and repeated submits to the task `shared`. */
export function reopeners(operation: OperationHistory): Call[] {
  return [...asked(operation, 'retry'), ...(operation.task === 'shared' ? operation.submits.slice(1) : [])];
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key)?.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
