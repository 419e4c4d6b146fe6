import type { Delivery, Subscription } from '../broker/broker.js';
import type { Link } from '../broker/link.js';
import { type Notice, readNotice } from '../broker/notice.js';
import { dealTurns, startingAfter } from '../lifecycle/turns.js';
import type { Admission, Demand } from '../worker/admission.js';
import type { Intake } from '../worker/intake.js';
import type { Claim, ClaimAnswer, ClaimableTask, Claimed } from '../worker/port.js';
import { NOTICE_WINDOW, type Relay } from './relay.js';

const REVIEW_MS = 250;
/** A worker that turns over all of its slots between two reviews prefetches this many notices for each slot. */
const FAST_WINDOW_FACTOR = 4;
/** A worker that had room this recently still probes. Otherwise a busy task could hide another's lost notices. */
const RECENT_ROOM_MS = 1000;
/** How long a notice is kept while its task cannot be run here. */
const UNUSABLE_MS = 250;
/** A notice costs more than a short attempt does, so while a worker claims ahead, one stands for this many operations. */
const AHEAD_PER_NOTICE = 32;

interface ReceivedNotice {
  notice: Notice;
  delivery: Delivery;
  receivedAt: number;
}

interface TaskNotices extends ClaimableTask {
  /** Oldest first. */
  held: ReceivedNotice[];
}

/**
 * With a broker, a worker claims one operation for each notice, or several while it claims ahead. It acknowledges the
 * notice once an ending is stored.
 */
export class BrokerIntake implements Intake {
  readonly #tasks: Map<string, TaskNotices>;
  readonly #inUse = new Map<Claimed, ReceivedNotice>();
  /** Running attempts whose notices had to be acknowledged before they ended. */
  readonly #acknowledgedEarly = new Set<Claimed>();
  #subscription: Subscription | undefined;
  #reviewer: NodeJS.Timeout | undefined;
  #lastTask: string | undefined;
  #hadRoomUntil = 0;
  #running = 0;
  #settledSinceReview = 0;
  #stopped = false;

  constructor(
    private readonly link: Link,
    private readonly relay: Relay,
    tasks: ClaimableTask[],
    private readonly capacity: number,
  ) {
    this.#tasks = new Map(tasks.map((task) => [task.name, { ...task, held: [] }]));
  }

  get hasMore(): boolean {
    return [...this.#tasks.values()].some(({ held }) => held.length > 0);
  }

  async start(wake: () => void, admission: Admission): Promise<void> {
    let waking = false;
    const wakeOnce = (): void => {
      waking = false;
      wake();
    };
    this.#subscription = await this.link.subscribe({
      source: { kind: 'work', tasks: [...this.#tasks.keys()] },
      window: this.capacity,
      receive: (delivery) => {
        this.#hold(delivery);
        // Deliveries come in bursts, and one claim serves a whole burst.
        if (!waking) queueMicrotask(wakeOnce);
        waking = true;
      },
    });
    this.relay.hasRoomFor = (task) =>
      !this.#stopped &&
      this.#tasks.has(task) &&
      admission.takes(task) &&
      (this.#running < this.capacity || performance.now() < this.#hadRoomUntil);
    this.#reviewer = setInterval(() => this.#review(admission), REVIEW_MS).unref();
  }

  demand(room: number, admission: Admission, isAhead: boolean): Demand | undefined {
    const perNotice = isAhead ? AHEAD_PER_NOTICE : 1;
    const noticed = startingAfter([...this.#tasks.values()], this.#lastTask).filter(({ held }) => held.length > 0);
    const lanes = (admission.admit(noticed) as TaskNotices[]).map(({ held, ...task }) => ({
      ...task,
      size: Math.min(held.length * perNotice, task.limit ?? room),
      limit: 0,
    }));
    const turns = dealTurns(lanes, room);
    for (const lane of turns) lane.limit++;
    return turns.length > 0 ? { limit: turns.length, tasks: lanes.filter(({ limit }) => limit > 0) } : undefined;
  }

  claimed({ tasks, provisional, limit: most }: Claim, { claimed, claimAgainInMs }: ClaimAnswer, sentAt: number): void {
    const perNotice = provisional ? AHEAD_PER_NOTICE : 1;
    this.#running += claimed.length;
    this.#lastTask = tasks.at(-1)?.name;
    for (const { name, limit = 0 } of tasks) {
      const { held } = this.#tasks.get(name) as TaskNotices;
      const attempts = claimed.filter(({ task }) => task === name);
      for (const [index, received] of held.splice(0, Math.ceil(attempts.length / perNotice)).entries()) {
        this.#inUse.set(attempts[index * perNotice] as Claimed, received);
        this.relay.took(received.notice);
      }
      // The claim hit its limit in bytes or in number, and may have left work behind, so the next needs these notices.
      if (claimAgainInMs === 0 || claimed.length === most) continue;
      // The task had no more work that could start, so notices that arrived before the claim are stale.
      while (attempts.length < limit && held[0] && held[0].receivedAt <= sentAt) {
        const { notice, delivery } = held.shift() as ReceivedNotice;
        this.relay.took(notice);
        delivery.ack();
      }
    }
  }

  settled(attempt: Claimed): void {
    this.#running--;
    this.#settledSinceReview++;
    this.#hadRoomUntil = performance.now() + RECENT_ROOM_MS;
    this.#inUse.get(attempt)?.delivery.ack();
    this.#inUse.delete(attempt);
    this.#acknowledgedEarly.delete(attempt);
  }

  /** Unacknowledged notices return to the broker when the connection closes. */
  stop(): void {
    this.#stopped = true;
    clearInterval(this.#reviewer);
    this.#subscription?.setWindow(0);
  }

  #hold(delivery: Delivery): void {
    const notice = readNotice(delivery.body);
    const held = notice && this.#tasks.get(notice.task)?.held;
    if (!notice || !held) {
      delivery.ack();
      return;
    }
    held.push({ notice, delivery, receivedAt: performance.now() });
    // Pub/sub goes on sending to a worker that is full.
    if (held.length > NOTICE_WINDOW + FAST_WINDOW_FACTOR * this.capacity) held.shift()?.delivery.ack();
  }

  /** Acknowledges notices that the broker would soon redeliver (leases protect the work), and resizes the window. */
  #review(admission: Admission): void {
    const overdueAt = performance.now() - (this.link.kind.ackWithinMs ?? Number.POSITIVE_INFINITY);
    for (const [attempt, { delivery, receivedAt }] of this.#inUse) {
      if (receivedAt >= overdueAt) continue;
      this.#inUse.delete(attempt);
      this.#acknowledgedEarly.add(attempt);
      delivery.ack();
    }
    for (const { name, held } of this.#tasks.values()) {
      // Unusable notices would fill the window, so drop them. A worker with room asks for them again.
      const uselessAt = admission.takes(name) ? overdueAt : Math.max(overdueAt, performance.now() - UNUSABLE_MS);
      while (held[0] && held[0].receivedAt < uselessAt) held.shift()?.delivery.ack();
    }
    const windows = this.#settledSinceReview >= this.capacity ? FAST_WINDOW_FACTOR : 1;
    this.#settledSinceReview = 0;
    this.#subscription?.setWindow(Math.max(0, windows * this.capacity - this.#acknowledgedEarly.size));
  }
}
