/**
 * Claims for remote workers, one in each write. A worker that finds nothing may wait. Workers with the same tasks wait in
 * one line, and a hint wakes only its first, who wakes the next if there was more than it could take.
 */
import type { Backend } from '../backend/backend.js';
import { RaincheckError } from '../protocol/errors.js';
import type { Claimant } from '../store/group-commit.js';
import type { Acceptance, Claim, Claimed, Written } from '../store/store.js';

/** Most hints are about other tasks, and a claim for each would double the store's writes. */
const THROTTLE_MS = 20;
/** So that the queue drains even if every hint is lost. */
const SLOW_POLL_MS = 1000;

export interface Taken {
  claimed: Claimed[];
  /** On the clock of `performance.now()`, and no later than the leases began. */
  sentAt: number;
  againInMs?: number;
}

interface Line {
  tasks: Set<string>;
  /** The workers that are waiting or claiming. */
  size: number;
  waiting: Set<() => void>;
  /** A hint came while nobody was waiting. */
  missedHint: boolean;
  timer?: NodeJS.Timeout;
}

export type OnHangUp = (listener: () => void) => void;

export class Claims implements Claimant {
  readonly #asked = new Map<Claim, { resolve(taken: Taken): void; reject(error: unknown): void }>();
  readonly #lines = new Map<string, Line>();
  #throttle: NodeJS.Timeout | undefined;
  #isHintDue = false;
  #isClosed = false;

  constructor(private readonly backend: Backend) {
    backend.commits.claimant = this;
    backend.events.on('work', this.#hinted).on('written', this.#written);
  }

  /** Rejects as `unavailable` if the store cannot be reached. */
  async take(claim: Claim, waitMs: number, onHangUp: OnHangUp): Promise<Taken> {
    if (this.#isClosed) throw new RaincheckError('unavailable', 'This server is shutting down. Use another.');
    if (waitMs === 0) return this.#claim(claim);
    const names = claim.tasks.map(({ name }) => name).sort();
    const key = names.join(' ');
    const line = this.#lines.get(key) ?? { tasks: new Set(names), size: 0, waiting: new Set(), missedHint: false };
    this.#lines.set(key, line);
    line.size++;
    try {
      return await this.#waitIn(line, claim, waitMs, onHangUp);
    } finally {
      if (--line.size === 0) {
        clearTimeout(line.timer);
        this.#lines.delete(key);
      } else if (line.missedHint) wakeFirst(line);
    }
  }

  /** Ends every wait, and claims no more. */
  close(): void {
    this.#isClosed = true;
    for (const { waiting } of this.#lines.values()) for (const wake of waiting) wake();
  }

  demand(): Claim | undefined {
    return this.#asked.keys().next().value;
  }

  receive(claim: Claim, { claimed, claimAgainInMs }: Written, sentAt: number): void {
    for (const each of claimed) this.backend.limitFollower.claimed(each);
    this.#asked.get(claim)?.resolve({ claimed, sentAt, againInMs: claimAgainInMs });
    this.#asked.delete(claim);
    if (this.#asked.size > 0) this.backend.commits.claimSoon();
  }

  /** The others would wait out the same outage in turn. */
  failed(error: unknown): void {
    for (const { reject } of this.#asked.values()) reject(error);
    this.#asked.clear();
  }

  #claim(claim: Claim): Promise<Taken> {
    return new Promise((resolve, reject) => {
      this.#asked.set(claim, { resolve, reject });
      this.backend.commits.claimSoon();
    });
  }

  async #waitIn(line: Line, claim: Claim, waitMs: number, onHangUp: OnHangUp): Promise<Taken> {
    let isOver = false;
    let wake: (() => void) | undefined;
    const end = (): void => {
      isOver = true;
      wake?.();
    };
    const timer = setTimeout(end, waitMs);
    onHangUp(end);
    try {
      for (;;) {
        line.missedHint = false;
        const taken = await this.#claim(claim);
        const { claimed, againInMs = SLOW_POLL_MS } = taken;
        this.#wakeFirstIn(line, claimed.length === claim.limit ? 0 : Math.min(againInMs, SLOW_POLL_MS));
        if (claimed.length > 0) return taken;
        if (!line.missedHint && !isOver && !this.#isClosed) {
          await new Promise<void>((resolve) => {
            wake = resolve;
            line.waiting.add(resolve);
          });
          line.waiting.delete(wake as () => void);
        }
        if (isOver || this.#isClosed) return taken;
      }
    } finally {
      clearTimeout(timer);
    }
  }

  #wakeFirstIn(line: Line, ms: number): void {
    clearTimeout(line.timer);
    line.timer = setTimeout(() => {
      this.#wakeFirstIn(line, SLOW_POLL_MS);
      wakeFirst(line);
    }, ms);
  }

  /** A store sends no hint to the process that wrote. A submit of a line's own task need not wait for the throttle. */
  readonly #written = (accepted: Acceptance[]): void => {
    for (const line of this.#lines.values())
      if (accepted.some((each) => each.kind !== 'refused' && line.tasks.has(each.operation.task))) wakeFirst(line);
    this.#hinted();
  };

  readonly #hinted = (): void => {
    if (this.#lines.size === 0) return;
    this.#isHintDue = this.#throttle !== undefined;
    if (this.#isHintDue) return;
    this.#throttle = setTimeout(() => {
      this.#throttle = undefined;
      if (this.#isHintDue) this.#hinted();
    }, THROTTLE_MS).unref();
    for (const line of this.#lines.values()) wakeFirst(line);
  };
}

/** One claim at a time looks for a line's work. If one is under way, it looks again. */
function wakeFirst(line: Line): void {
  const [first] = line.waiting;
  if (!first || line.waiting.size < line.size) {
    line.missedHint = true;
    return;
  }
  line.waiting.delete(first);
  first();
}
