/** Decides which worker gets which notice, with no I/O. A notice is waiting or assigned, until it is acknowledged. */
import type { Assignment, TaskNotice } from './frames.js';

/** A relay has at most 500 notices outstanding for each task, so only notices that no worker takes can reach this. */
const MAX_NOTICES = 100_000;

interface WorkerState {
  /** The task whose turn is next comes first. */
  tasks: Set<string>;
  window: number;
  unacknowledged: Map<number, TaskNotice>;
}

export class Dispatcher {
  /** The waiting notices by task. No list is empty, and the task that was served longest ago comes first. */
  readonly #waiting = new Map<string, string[]>();
  /** The worker whose turn is next comes first. */
  readonly #workers = new Map<string, WorkerState>();
  #size = 0;
  #tickets = 0;

  constructor(private readonly limit = MAX_NOTICES) {}

  /** Past the limit, drops the notices of the task that was served longest ago. A worker's probe recovers them. */
  add(notice: TaskNotice): void {
    this.#enqueue(notice);
    if (++this.#size <= this.limit) return;
    const [stalest, bodies] = this.#waiting.entries().next().value as [string, string[]];
    this.#waiting.delete(stalest);
    this.#size -= bodies.length;
  }

  want(worker: string, tasks: string[], window: number): void {
    const unacknowledged = this.#workers.get(worker)?.unacknowledged ?? new Map();
    this.#workers.set(worker, { tasks: new Set(tasks), window, unacknowledged });
  }

  acknowledge(worker: string, ticket: number): void {
    if (this.#workers.get(worker)?.unacknowledged.delete(ticket)) this.#size--;
  }

  leave(worker: string): void {
    for (const notice of this.#workers.get(worker)?.unacknowledged.values() ?? []) this.#enqueue(notice);
    this.#workers.delete(worker);
  }

  /** Goes round the workers, one notice at a time, until none can take another. */
  dispatch(): Map<string, Assignment[]> {
    const byWorker = new Map<string, Assignment[]>();
    let candidates = this.#waiting.size > 0 ? [...this.#workers] : [];
    while (candidates.length > 0) {
      candidates = candidates.filter(([worker, state]) => {
        const notice = state.unacknowledged.size < state.window && this.#takeNext(state.tasks);
        if (!notice) return false;
        state.unacknowledged.set(++this.#tickets, notice);
        const assignments = byWorker.get(worker) ?? [];
        assignments.push([this.#tickets, notice[1]]);
        byWorker.set(worker, assignments);
        this.#workers.delete(worker);
        this.#workers.set(worker, state);
        return true;
      });
    }
    return byWorker;
  }

  #enqueue([task, body]: TaskNotice): void {
    const bodies = this.#waiting.get(task) ?? [];
    bodies.push(body);
    this.#waiting.set(task, bodies);
  }

  #takeNext(tasks: Set<string>): TaskNotice | undefined {
    for (const task of tasks) {
      const bodies = this.#waiting.get(task);
      if (!bodies) continue;
      const body = bodies.shift() as string;
      this.#waiting.delete(task);
      if (bodies.length > 0) this.#waiting.set(task, bodies);
      tasks.delete(task);
      tasks.add(task);
      return [task, body];
    }
    return undefined;
  }
}
