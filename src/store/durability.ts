/** How well a store's server keeps what it has acknowledged. Its settings and replicas can change at any time. */
import { RaincheckError } from '../protocol/errors.js';

export interface Remark {
  level: 'info' | 'warn';
  text: string;
}

export interface DurabilityReport {
  /** Set while the server could lose new work in a way that the user has not accepted. Gives the cause and the fix. */
  refusal?: string;
  /** How many connected replicas each write waits for. */
  replicas: number;
  /** The server is known to answer before a write is safe on its disk. */
  unsynced: boolean;
  /** Each is logged once, when it first appears. */
  remarks: Remark[];
}

/** Holds the latest report. */
export class Durability {
  report: DurabilityReport = { replicas: 0, unsynced: false, remarks: [] };
  readonly #listeners: ((report: DurabilityReport) => void)[] = [];

  update(report: DurabilityReport): void {
    this.report = report;
    for (const listener of this.#listeners) listener(report);
  }

  /** `listener` gets the latest report at once, and then every later one, changed or not. */
  watch(listener: (report: DurabilityReport) => void): void {
    this.#listeners.push(listener);
    listener(this.report);
  }

  /** The error for a submit or a readiness check, while new work is refused. Accepted work goes on meanwhile. */
  refusal(): RaincheckError | undefined {
    const { refusal } = this.report;
    return refusal === undefined ? undefined : new RaincheckError('unavailable', `Submits are refused. ${refusal}`);
  }
}
