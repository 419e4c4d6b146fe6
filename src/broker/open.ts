/** Chooses a broker by its URL. Each broker's client library is an optional peer, loaded only when it is used. */

import { SetupError } from '../protocol/errors.js';
import { withPeers } from '../protocol/optional-peers.js';
import type { Connect, ReplayRequest, RetainedSubmit } from './broker.js';

export interface BrokerKind {
  title: string;
  scheme: RegExp;
  /** The peer dependency that it needs. */
  peer?: string;
  /** Its default limit on a message. Set only if it stores messages, and so can carry submits and outcomes. */
  maxBytes?: number;
  /** How long a delivery can safely stay unacknowledged. Set only if the broker has a timeout for that. */
  ackWithinMs?: number;
  load(): Promise<{ connect: Connect }>;
}

const KINDS: BrokerKind[] = [
  {
    title: 'RabbitMQ',
    scheme: /^amqps?$/,
    peer: 'amqplib',
    maxBytes: 16_000_000,
    ackWithinMs: 50_000,
    load: () => import('./rabbitmq/index.js'),
  },
  {
    title: 'Kafka',
    scheme: /^kafkas?$/,
    peer: '@platformatic/kafka',
    maxBytes: 900_000,
    load: () => import('./kafka/index.js'),
  },
  {
    title: 'ActiveMQ',
    scheme: /^(activemqs?|stomp(\+nio)?(\+ssl)?|failover)$/,
    peer: '@stomp/stompjs',
    maxBytes: 16_000_000,
    load: () => import('./activemq/index.js'),
  },
  { title: 'ZeroMQ', scheme: /^zmq$/, peer: 'zeromq', load: () => import('./zeromq/index.js') },
  { title: 'Redis', scheme: /^rediss?(\+sentinel|\+cluster)?$/, load: () => import('./redis/index.js') },
];

export function brokerAt(url: string): BrokerKind {
  const scheme = /^(?:failover(?=:)|[a-z][a-z0-9+]*(?=:\/\/))/i.exec(url)?.[0];
  const kind = KINDS.find((candidate) => candidate.scheme.test(scheme ?? ''));
  if (kind) return kind;
  // Only the scheme is shown, since the rest may hold a password.
  const found = scheme ? `There is no broker for "${scheme}://…".` : '--broker is not a URL.';
  throw new SetupError(`${found} Use amqp://, kafka://, activemq://, zmq:// or redis://.`);
}

export async function loadDriver({ title, peer, load }: BrokerKind): Promise<Connect> {
  return (await withPeers(peer ? [peer] : [], `${title} needs a client library. Run:`, load)).connect;
}

/** Yields pages of the submits that existed when it began, oldest first in each partition. Only Kafka retains any. */
export async function* replaySubmits(request: ReplayRequest): AsyncGenerator<RetainedSubmit[]> {
  const kind = brokerAt(request.url);
  if (kind.title !== 'Kafka') {
    throw new SetupError(`${kind.title} keeps no message once it is taken. A replay needs --broker kafka://….`);
  }
  await loadDriver(kind);
  yield* (await import('./kafka/replay.js')).replay(request);
}
