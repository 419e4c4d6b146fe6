/**
 * Sends an attempt's log lines to the worker, to be stored. Each goes at once, so that a kill loses none. In a flood
 * they go a few times a second, and only the newest wait for that.
 */
import { clearTimeout, setTimeout } from 'node:timers';
import { KEPT_LINES } from '../../output/log-entries.js';
import type { Channel } from './channel.js';
import { LeakyBucket } from './leaky-bucket.js';

const SEND_EVERY_MS = 200;
const BURST = 100;
/** About what the pipe to the worker takes at once. An exiting process cannot wait to write more. */
const LENGTH_AT_EXIT = 120_000;

export class LogLines {
  readonly #bucket = new LeakyBucket(SEND_EVERY_MS, BURST);
  #waiting: string[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly channel: Channel,
    private readonly key: number,
  ) {}

  add(line: string): void {
    if (this.#waiting.push(line) >= 2 * KEPT_LINES) this.#waiting = this.#waiting.slice(-KEPT_LINES);
    if (!this.channel.isBackedUp && this.#bucket.take()) {
      this.send();
      void this.channel.flush();
    } else {
      this.#timer ??= setTimeout(() => this.send(), SEND_EVERY_MS).unref();
    }
  }

  send(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const lines = this.#waiting.splice(0).slice(-KEPT_LINES);
    if (lines.length > 0) this.channel.post({ kind: 'logged', key: this.key, lines });
  }

  sendAtExit(): void {
    let length = 0;
    const tooOld = this.#waiting.findLastIndex((line) => {
      length += line.length;
      return length > LENGTH_AT_EXIT;
    });
    this.#waiting.splice(0, tooOld + 1);
    this.send();
    void this.channel.flush();
  }
}
