import type { Report } from '../messages.js';

/** How attempts report to their worker. */
export interface Channel {
  /** Queues the report, to be sent at the end of this turn of the event loop. */
  post(report: Report): void;
  /** Sends the queued reports now, before a handler can block the event loop. */
  flush(): Promise<void>;
  /** Earlier reports are still waiting in this process's memory. */
  readonly isBackedUp?: boolean;
}
