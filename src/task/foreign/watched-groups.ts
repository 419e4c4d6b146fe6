import { groupsUnder, signalGroups } from './process-tree.js';
import { reaper } from './reaper.js';

/** From SIGTERM to SIGKILL. It is less than a worker gives a handler, so the handler's process is spared. */
export const STOP_MS = 500;

/** The process groups of one program and its descendants. Until they are forgotten, they end with this process. */
export class WatchedGroups {
  #groups: Set<number>;

  constructor(leader: number) {
    reaper.watch(leader);
    this.#groups = new Set([leader]);
  }

  /**
   * Adds the groups that descendants have made. They are remembered, since the death of a parent hides its children
   * from the next search. It reads every process of the machine, which is too much to spend on each success.
   */
  search(): this {
    this.#groups = groupsUnder(this.#groups);
    for (const group of this.#groups) reaper.watch(group);
    return this;
  }

  /** Answers whether any process was there. */
  signal(signal: NodeJS.Signals | 0): boolean {
    return signalGroups(this.#groups, signal);
  }

  forget(): void {
    for (const group of this.#groups) reaper.forget(group);
    this.#groups.clear();
  }
}
