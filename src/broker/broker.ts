/**
 * The broker seam: one connection, which publishes and subscribes until it is lost. `Link` makes the next. The store
 * keeps every promise, so a broker may drop, repeat or reorder notices. `conformance.ts` holds the rest of the contract.
 */

/** The longest that a connection waits for a broker that is dead or frozen. */
export const BROKER_PATIENCE_MS = 10_000;

export interface ReplyAddress {
  /** A queue or a topic, in the broker's own terms. */
  name: string;
  correlationId?: string;
}

export type Destination =
  | { kind: 'work'; task: string }
  /** Those with one `key` must stay in order, unless they say `anyOrder`. */
  | { kind: 'outcomes'; task: string; status: string; key: string; anyOrder?: boolean }
  | { kind: 'dead' }
  | { kind: 'reply'; address: ReplyAddress };

export interface Message {
  to: Destination;
  /** JSON text. */
  body: string;
}

export interface Delivery {
  body: Uint8Array;
  /** For a submit: the same each time that this message is delivered, and never another's. */
  id?: string;
  /** It may have been delivered before. Only a broker whose submits can lack an `id` need say so. */
  redelivered?: boolean;
  replyTo?: ReplyAddress;
  /** Called at most once, in any order, and never after the connection is lost or closed. */
  ack(): void;
}

export interface Consumer {
  source: { kind: 'work'; tasks: string[] } | { kind: 'submit' };
  /** The most deliveries to have unacknowledged. A broker that cannot hold messages back may pass it. */
  window: number;
  receive(delivery: Delivery): void;
}

export interface Subscription {
  /** At 0, nothing more is delivered. What has been delivered can still be acknowledged. */
  setWindow(window: number): void;
}

export interface Connection {
  /** Resolves once the broker has confirmed them all, where it confirms. A reply that nobody is there for is dropped. */
  publish(messages: Message[]): Promise<void>;
  /** At most once for each kind of source. */
  subscribe(consumer: Consumer): Promise<Subscription>;
  /** Sends the acknowledgements that are due. It never rejects or hangs, and may follow `onLost`. */
  close(): Promise<void>;
}

export interface ConnectOptions {
  url: string;
  namespace: string;
  /** Every task that this process knows, so that their queues can be made. */
  tasks: string[];
  /** True in a process that serves callers. Where there is no broker process, this is the one that binds. */
  gateway: boolean;
  /** How many connections this process has lost before. */
  losses?: number;
  /** Something needs an operator, though the connection works. It may be said again and again. */
  onWarning(message: string): void;
  /** The connection is of no more use: it broke, fell silent, or had a queue taken from under it. */
  onLost(error: Error): void;
}

/** Rejects with a `SetupError` for what waiting cannot mend, such as a wrong password, and otherwise with the cause. */
export type Connect = (options: ConnectOptions) => Promise<Connection>;

/** Where a replay begins. A time is in milliseconds since 1970. An offset applies to every partition. */
export type ReplayStart = { time: number } | { offset: number };

export interface ReplayRequest {
  url: string;
  namespace: string;
  from: ReplayStart;
  /** Sends each submit again before it is yielded. */
  run: boolean;
}

/** A submit that the broker still holds after it was consumed. */
export interface RetainedSubmit {
  partition: number;
  offset: number;
  time: Date;
  body: Buffer;
}

export function workName(namespace: string, task: string): string {
  return `${namespace}.work.${task}`;
}
