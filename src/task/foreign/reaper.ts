import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';

const RESTART_MS = 100;

/** A spawn option that marks a process which Raincheck itself supervises. All copies of the package share it. */
export const SUPERVISED: unique symbol = Symbol.for('raincheck.supervised');

/** Controls the process that kills our programs if we die. Each line to it adds a group or, negated, removes one. */
class Reaper {
  readonly #groups = new Set<number>();
  #pipe: Socket | undefined;

  /** Call it before spawning a program, so that the program is unwatched only for the time of one write. */
  start(): void {
    if (this.#pipe) return;
    const entry = createRequire(import.meta.url).resolve('#built/task/foreign/reaper-main.js');
    // It must not load the user's preloads or open an inspector.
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
