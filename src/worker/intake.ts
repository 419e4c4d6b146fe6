import type { Admission, Demand } from './admission.js';
import type { Claim, ClaimAnswer, Claimed } from './port.js';

/** Tells a worker what it may claim, and when to try. */
export interface Intake {
  /** True if it knows of work that no claim has yet asked for. */
  readonly hasMore: boolean;
  start(wake: () => void, admission: Admission): Promise<void>;
  /** Called before every write. It must change no state, since the write may fail. `isAhead`: `room` includes claiming ahead. */
  demand(room: number, admission: Admission, isAhead: boolean): Demand | undefined;
  /** `sentAt` is on the clock of `performance.now()`. */
  claimed(claim: Claim, answer: ClaimAnswer, sentAt: number): void;
  /** The attempt's ending has been stored. */
  settled?(attempt: Claimed): void;
  /** No more will be claimed. Attempts may still settle. */
  stop(): void;
}
