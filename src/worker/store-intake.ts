import type { Admission, Demand } from './admission.js';
import type { Intake } from './intake.js';
import type { ClaimAnswer, ClaimableTask, WorkerHints } from './port.js';

/** With no broker, a worker claims whenever it has room and hears that there may be work. */
export class StoreIntake implements Intake {
  readonly hasMore = false;
  #wake: (() => void) | undefined;
  #rateTimer: NodeJS.Timeout | undefined;

  /** While `canRun` returns false, nothing is claimed, since the attempts could only fail here. */
  constructor(
    private readonly hints: WorkerHints,
    private readonly tasks: ClaimableTask[],
    private readonly canRun: () => boolean = () => true,
  ) {}

  async start(wake: () => void): Promise<void> {
    this.#wake = wake;
    this.hints.on('work', wake);
  }

  demand(room: number, admission: Admission): Demand | undefined {
    const tasks = this.canRun() ? admission.admit(this.tasks) : [];
    return tasks.length > 0 ? { limit: room, tasks } : undefined;
  }

  claimed(_demand: Demand, { claimAgainInMs }: ClaimAnswer): void {
    if (claimAgainInMs === undefined || !this.#wake) return;
    clearTimeout(this.#rateTimer);
    this.#rateTimer = setTimeout(this.#wake, Math.min(claimAgainInMs, 60_000));
  }

  stop(): void {
    this.#wake = undefined;
    clearTimeout(this.#rateTimer);
  }
}
