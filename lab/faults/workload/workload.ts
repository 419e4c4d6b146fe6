/** Runs many concurrent callers, and one reader that follows the streams. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Random } from '../random.js';
import type { Calls, Request } from './calls.js';
import type { Story } from './stories.js';

const CALLERS = 128;
const READ_EVERY_MS = 10;
/** No story makes more requests than this. */
const STORY_NUMBERS = 10;

export class Workload {
  /** The operations with the order key `stuck`. The first one fails, which blocks the key until `drain` unblocks it. */
  readonly stuck = new Set<string>();
  #stories = 0;
  #extras = 0;

  constructor(
    readonly calls: Calls,
    private readonly stories: Story[],
    private readonly seed: number,
    private readonly hasTransactions: boolean,
  ) {}

  /** Resolves when `enough()` is true and every caller has finished its current story. */
  async run(enough: () => boolean): Promise<void> {
    for (const stuck of [true, false, false])
      this.stuck.add((await this.submit('blocking', { key: 'stuck', stuck })) as string);
    const callers = Array.from({ length: CALLERS }, (_, index) => this.#call(`s${index}`, enough));
    await Promise.all([...callers, this.#read(enough)]);
  }

  /** Submits a request outside any story. Such requests get negative numbers. */
  submit(task: string, input: object): Promise<string | undefined> {
    return this.calls.submit(numbered(--this.#extras, task, input));
  }

  async #call(name: string, enough: () => boolean): Promise<void> {
    const { calls, hasTransactions } = this;
    const sender = { name, number: 0 };
    while (!enough()) {
      const random = new Random(this.seed, `story ${++this.#stories}`);
      let n = this.#stories * STORY_NUMBERS;
      const request = (task: string, input?: object): Request => numbered(n++, task, input);
      const before = calls.accepted.size;
      await random.weighted(this.stories).tell({ calls, random, request, sender, hasTransactions });
      // During an outage a story can fail immediately, so pause to avoid a busy loop.
      if (calls.accepted.size === before) await sleep(100);
    }
  }

  async #read(enough: () => boolean): Promise<void> {
    const random = new Random(this.seed, 'reader');
    while (!enough()) {
      await this.calls.follow(random.pick([...this.calls.streams]));
      await sleep(READ_EVERY_MS);
    }
  }
}

function numbered(n: number, task: string, input?: object): Request {
  return { task, input: { n, ...input }, key: `key${n}` };
}
