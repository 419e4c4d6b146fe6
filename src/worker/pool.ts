/**
 * A worker's handler processes, and how many there may be. Each starts as a spare, which has loaded the tasks file and
 * run nothing, and joins the first group that needs it.
 */
import { totalmem } from 'node:os';
import type { Group } from './groups.js';
import type { HandlerProcess } from './handler-process.js';

const MAX_ISOLATED = 32;
const MIN_PRIVATE = 8;
/** The memory assumed for each process, to work out how many the machine or container can hold. */
const PROCESS_BYTES = 128 * 2 ** 20;
const IDLE_MS = 60_000;

export class Pool {
  readonly processes: Set<HandlerProcess> = new Set();
  readonly #maxOfKind: { private: number; alone: number };

  constructor(
    private readonly maxPerGroup: number,
    capacity: number,
  ) {
    const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
    const alone = Math.max(2, Math.min(MAX_ISOLATED, Math.floor(memory / PROCESS_BYTES)));
    this.#maxOfKind = { alone, private: Math.min(alone, Math.max(MIN_PRIVATE, capacity)) };
  }

  /** The processes that have no group, oldest first, including those that are still starting. */
  get spares(): HandlerProcess[] {
    return this.#live().filter((process) => !process.group && !process.retired);
  }

  /** The processes that take the group's work. */
  members({ name }: Group): HandlerProcess[] {
    return this.#live().filter((process) => process.group?.name === name && !process.retired);
  }

  leastBusy({ name }: Group, task: string): HandlerProcess | undefined {
    let best: HandlerProcess | undefined;
    for (const process of this.processes) {
      if (process.group?.name !== name || !process.takes(task)) continue;
      if (!best || process.jobs.size < best.jobs.size) best = process;
    }
    return best;
  }

  /** How many more groups of this kind can get a process, if idle processes are shut down to make room. */
  freeSlots(kind: Group['kind']): number {
    if (kind === 'shared' || kind === 'moved') return Number.POSITIVE_INFINITY;
    return this.#maxOfKind[kind] - this.#ofKind(kind).filter((process) => process.jobs.size > 0).length;
  }

  /** Gives a spare to a group that has no process for the task. */
  assignSpare(group: Group, task: string): HandlerProcess | undefined {
    const spare = this.spares.find((process) => process.takes(task));
    if (!spare || this.freeSlots(group.kind) <= 0) return undefined;
    if (this.#isFull(group.kind)) {
      const idle = this.#ofKind(group.kind).filter((process) => process.jobs.size === 0);
      void idle.sort((one, other) => one.idleSince - other.idleSince)[0]?.shutDown();
    }
    spare.group = group;
    return spare;
  }

  /** Gives a spare to a group whose processes are all busy, unless another group would lose its process. */
  scaleUp(group: Group, task: string): HandlerProcess | undefined {
    if (this.maxPerGroup === 1 || this.#isFull(group.kind) || this.members(group).length >= this.maxPerGroup)
      return undefined;
    return this.assignSpare(group, task);
  }

  /** Shuts down idle processes that are retired or have been idle too long. Spares and shared ones never idle out. */
  prune(now: number): void {
    for (const process of this.#live()) {
      const isKept = !process.group || process.group.kind === 'shared' || now - process.idleSince < IDLE_MS;
      if (process.jobs.size === 0 && (process.retired || !isKept)) void process.shutDown();
    }
  }

  #live(): HandlerProcess[] {
    return [...this.processes].filter((process) => process.state !== 'ending');
  }

  #ofKind(kind: Group['kind']): HandlerProcess[] {
    return this.#live().filter((process) => process.group?.kind === kind);
  }

  #isFull(kind: Group['kind']): boolean {
    return (kind === 'private' || kind === 'alone') && this.#ofKind(kind).length >= this.#maxOfKind[kind];
  }
}
