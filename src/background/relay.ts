/**
 * Publishes a notice for each operation that can start, keeping a window of them in the broker. Every process relays,
 * and the store numbers the notices, so no leader is needed. A worker that has room but gets no notices sends one
 * probe. Only when the probe arrives are the earlier notices assumed to be lost, and published again.
 */

import type { Backend } from '../backend/backend.js';
import type { Message } from '../broker/broker.js';
import type { Link } from '../broker/link.js';
import type { Notice } from '../broker/notice.js';
import { Stall } from '../lifecycle/stall.js';
import type { ClaimableTask, Offered, OfferedTask } from '../store/store.js';
import { isRemote } from '../task/remote.js';

/** Notices in the broker for each task. They need only last from one claim to the next publish. */
export const NOTICE_WINDOW = 500;
const SLOW_POLL_MS = 1000;

interface RelayedTask {
  limits: ClaimableTask;
  stall: Stall;
  /** The highest notice number that this process has used for a claim, until it is reported to the store. */
  taken?: number;
}

export class Relay {
  /** Whether a worker in this process has room for the task, or had it recently. */
  hasRoomFor: (task: string) => boolean = () => false;
  readonly #tasks: Map<string, RelayedTask>;
  #round: Promise<void> | undefined;
  /** When the relay was first woken since the last offer. */
  #wokenAt: number | undefined;
  #timer: NodeJS.Timeout | undefined;
  #reported = false;
  #stopped = false;

  constructor(
    private readonly backend: Backend,
    private readonly link: Link,
  ) {
    // Remote workers claim with no notice.
    const tasks = backend.catalog.tasks.filter(({ options }) => !isRemote(options));
    this.#tasks = new Map(tasks.map(({ name, limits }) => [name, { limits, stall: new Stall() }]));
  }

  start(): void {
    this.backend.events.on('work', this.#wake).on('written', this.#wake);
    this.link.on('connected', this.#wake);
    this.#wake();
  }

  /** Waits for the current round, so that operations accepted just before the stop are still relayed. */
  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#round;
  }

  took({ task, number }: Notice): void {
    const relayed = this.#tasks.get(task) as RelayedTask;
    relayed.taken = Math.max(relayed.taken ?? 0, number);
    this.#wake();
  }

  readonly #wake = (): void => {
    if (this.#stopped) return;
    this.#wokenAt ??= performance.now();
    this.#round ??= this.#run();
  };

  async #run(): Promise<void> {
    clearTimeout(this.#timer);
    let againInMs = SLOW_POLL_MS;
    // Yield once, so that other wakes from the same synchronous code share one offer.
    await undefined;
    while (this.#wokenAt !== undefined) {
      const wokenAt = this.#wokenAt;
      this.#wokenAt = undefined;
      // The sweeper reports the store's outages, and the link the broker's.
      if (this.link.connected) againInMs = await this.#offer(wokenAt).catch(() => SLOW_POLL_MS);
    }
    this.#round = undefined;
    if (!this.#stopped) this.#timer = setTimeout(this.#wake, againInMs);
  }

  /** Returns the milliseconds until the next offer. */
  async #offer(wokenAt: number): Promise<number> {
    const relayed = [...this.#tasks.values()];
    const asked: OfferedTask[] = relayed.map(({ limits, stall, taken }) => ({
      ...limits,
      taken,
      probe: performance.now() >= stall.probeAt && this.hasRoomFor(limits.name),
    }));
    const answers = await this.backend.store.offer({ window: NOTICE_WINDOW, tasks: asked });

    const now = performance.now();
    const messages: Message[] = [];
    const waits = [SLOW_POLL_MS];
    for (const [index, task] of relayed.entries()) {
      const { name, taken, probe = false } = asked[index] as OfferedTask;
      const answer = answers[index] as Offered;
      if (task.taken === taken) task.taken = undefined;
      task.stall.observe(answer, probe, now);
      messages.push(...noticesOf(name, answer));
      if (answer.againInMs !== undefined) waits.push(answer.againInMs);
      if (answer.waiting && this.hasRoomFor(name)) waits.push(task.stall.probeAt - now);
    }
    // The window limits the unconfirmed notices, so the next offer need not wait for this publish.
    const confirmed = (): void => {
      this.#reported = false;
      const published = asked.filter((_, index) => answers[index]?.ids.length);
      for (const { name } of published) this.backend.metrics.relayed(name, performance.now() - wokenAt);
    };
    if (messages.length > 0) this.link.publish(messages).then(confirmed, (err: unknown) => this.#report(err));
    return Math.max(1, Math.ceil(Math.min(...waits)));
  }

  /** Logs once for each series of failures, since a broker that refuses notices refuses hundreds a second. */
  #report(err: unknown): void {
    if (!this.link.connected || this.#stopped || this.#reported) return;
    this.#reported = true;
    const message = 'The broker did not confirm some notices. A worker with room will ask for them again.';
    this.backend.log.warn({ err }, message);
  }
}

function noticesOf(task: string, { ids, offered }: Offered): Message[] {
  return ids.map((id, index) => {
    const notice: Notice = { task, id, number: offered - ids.length + index + 1 };
    return { to: { kind: 'work', task }, body: JSON.stringify(notice) };
  });
}
