import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';

const RESTART_MS = 100;

/** Among a spawn's options, it marks a process that Raincheck itself looks after. Every copy of the package knows it. */
export const SUPERVISED: unique symbol = Symbol.for('raincheck.supervised');

/** Our end of the one process that ends our programs if we cannot. A line to it adds a group or, negated, drops one. */
class Reaper {
  readonly #groups = new Set<number>();
  #pipe: Socket | undefined;

  /** Call it before a program is spawned, so that only one write stands between its start and its being watched. */
  start(): void {
    if (this.#pipe) return;
    const entry = createRequire(import.meta.url).resolve('#built/task/foreign/reaper-main.js');
    // The user's preloads and inspector have no business in it.
    const env = { ...process.env, NODE_OPTIONS: undefined };
    const options = { detached: true, env, [SUPERVISED]: true };
    const child = spawn(process.execPath, [entry], { ...options, stdio: ['pipe', 'ignore', 'ignore'] });
    const replace = (): void => {
      this.#pipe = undefined;
      setTimeout(() => this.#groups.size > 0 && this.start(), RESTART_MS).unref();
    };
    child.on('error', replace).on('exit', replace).unref();
    // It has no stdin if we are out of file descriptors.
    this.#pipe = (child.stdin as Socket | undefined)?.on('error', () => undefined).unref();
    for (const group of this.#groups) this.watch(group);
  }

  watch(group: number): void {
    this.#groups.add(group);
    this.#pipe?.write(`${group}\n`);
  }

  forget(group: number): void {
    this.#groups.delete(group);
    this.#pipe?.write(`${-group}\n`);
  }
}

export const reaper: Reaper = new Reaper();
