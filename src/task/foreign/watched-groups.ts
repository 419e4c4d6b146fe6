import { groupsUnder, signalGroups } from './process-tree.js';
import { reaper } from './reaper.js';

/** From SIGTERM to SIGKILL. It is less than a worker allows a handler, so the handler's process is not killed too. */
export const STOP_MS = 500;

/** The process groups of a program and its descendants. Until `forget`, the reaper kills them if we die. */
export class WatchedGroups {
  #groups: Set<number>;

  constructor(leader: number) {
    reaper.watch(leader);
    this.#groups = new Set([leader]);
  }

  /**
   * Adds the groups that descendants have made. They are remembered, since a parent's death hides its children from the
   * next search. It reads all of /proc, which is too slow to do after every success.
   */
  search(): this {
    this.#groups = groupsUnder(this.#groups);
    for (const group of this.#groups) reaper.watch(group);
    return this;
  }

  /** Returns whether any process was there. */
  signal(signal: NodeJS.Signals | 0): boolean {
    return signalGroups(this.#groups, signal);
  }

  forget(): void {
    for (const group of this.#groups) reaper.forget(group);
    this.#groups.clear();
  }
}
