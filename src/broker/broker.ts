/**
 * The broker seam: one connection, which publishes and subscribes until it is lost. `Link` then reconnects. The store
 * gives every guarantee, so a broker may drop, repeat or reorder notices. `conformance.ts` tests the contract.
 */

/** The longest that a connection waits for a broker that is dead or frozen. */
export const BROKER_TIMEOUT_MS = 10_000;

export interface ReplyAddress {
  /** A queue or a topic, in the broker's own terms. */
  name: string;
  correlationId?: string;
}

export type Destination =
  | { kind: 'work'; task: string }
  /** Outcomes with the same `key` must stay in order, unless `anyOrder` is set. */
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
  /** For a submit: unique to this message, and the same on each redelivery. */
  id?: string;
  /** True if it may have been delivered before. Needed only from a broker whose submits can lack an `id`. */
  redelivered?: boolean;
  replyTo?: ReplyAddress;
  /** Called at most once, in any order, and never after the connection is lost or closed. */
  ack(): void;
}

export interface Consumer {
  source: { kind: 'work'; tasks: string[] } | { kind: 'submit' };
  /** The limit on unacknowledged deliveries. A broker that cannot hold messages back may exceed it. */
  window: number;
  receive(delivery: Delivery): void;
}

export interface Subscription {
  /** At 0, nothing more is delivered. What has been delivered can still be acknowledged. */
  setWindow(window: number): void;
}

export interface Connection {
  /** Resolves once the broker has confirmed them all, if it has confirms. A reply to a missing address is dropped. */
  publish(messages: Message[]): Promise<void>;
  /** At most once for each kind of source. */
  subscribe(consumer: Consumer): Promise<Subscription>;
  /** Sends any pending acknowledgements. It never rejects or hangs, and may be called after `onLost`. */
  close(): Promise<void>;
}

export interface ConnectOptions {
  url: string;
  namespace: string;
  /** Every task that this process knows, so that their queues can be made. */
  tasks: string[];
  /** True in a process that serves callers. With ZeroMQ, which has no broker process, a gateway binds the port. */
  gateway: boolean;
  /** How many connections this process has lost before. */
  losses?: number;
  /** The connection works, but an operator should act. The same message may be repeated. */
  onWarning(message: string): void;
  /** The connection is unusable: it broke or timed out, or one of its queues was deleted. */
  onLost(error: Error): void;
}

/** Rejects with a `SetupError` if a retry cannot help, as with a wrong password, and otherwise with the cause. */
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

/** The names of a namespace's queues or topics, apart from the one that each task has. */
export function queueNames(namespace: string): Record<'submit' | 'outcomes' | 'dead', string> {
  return { submit: `${namespace}.submit`, outcomes: `${namespace}.outcomes`, dead: `${namespace}.dead` };
}

export function workName(namespace: string, task: string): string {
  return `${namespace}.work.${task}`;
}

/** The queues or topics that a consumer reads. `nameOf` is for a broker that must escape the names of tasks. */
export function sourceNames(namespace: string, source: Consumer['source'], nameOf = workName): string[] {
  return source.kind === 'work' ? source.tasks.map((task) => nameOf(namespace, task)) : [queueNames(namespace).submit];
}
