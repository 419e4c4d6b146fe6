/** Creates the library's clients, and closes them all at once, even if the brokers do not answer. */
import {
  type Base,
  type BaseOptions,
  type Broker,
  type Callback,
  type Connection,
  ConnectionPool,
  Consumer,
  type ConsumerOptions,
  kGetApi,
  kGetBootstrapConnection,
  kGetConnection,
  NetworkError,
  Producer,
} from '@platformatic/kafka';
import { SetupError } from '../../protocol/errors.js';
import { BROKER_TIMEOUT_MS, type ConnectOptions } from '../broker.js';
import { firstToOpen } from '../failover.js';
import type { KafkaAddress } from './address.js';
import { explain } from './failure.js';
import { checkVersions, type RequestName, request } from './requests.js';

const RETRY_MS = 200;

export class Clients {
  readonly #options: BaseOptions;
  readonly #pools: ConnectionPool[] = [];
  readonly #connections = new Set<Connection>();
  readonly #shared: ConnectionPool;
  #socketError: Error | undefined;
  #closed = false;

  /** Races the brokers. The library would wait for ever on a first one that accepts connections and then hangs. */
  static open(address: KafkaAddress, options: Partial<ConnectOptions> = {}): Promise<Clients> {
    return firstToOpen(address.brokers, options, async (seed, cancel) => {
      const clients = new Clients(seed, address);
      cancel.onabort = () => clients.close();
      try {
        await checkVersions(await clients.connection());
        return clients;
      } catch (error) {
        throw clients.closeAndExplain(error);
      }
    });
  }

  private constructor(
    /** The broker that is asked about the cluster. */
    private readonly seed: Broker,
    { security }: KafkaAddress,
  ) {
    this.#options = {
      ...security,
      clientId: 'raincheck',
      bootstrapBrokers: [seed],
      requestTimeout: BROKER_TIMEOUT_MS,
      retries: 0,
      retryDelay: () => (this.#closed ? 0 : RETRY_MS),
      // Each user of a client says when its metadata is stale.
      metadataMaxAge: Number.POSITIVE_INFINITY,
    };
    this.#shared = this.pool();
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** A shared connection. It serves one request at a time, so it is not for long polls. */
  connection(broker: Broker = this.seed): Promise<Connection> {
    return this.#shared.get(broker);
  }

  /** It joins no group until it is told to. */
  consumer(options: Partial<ConsumerOptions<Buffer, Buffer, Buffer, Buffer>> & { groupId: string }): Consumer {
    return this.#adapt(new Consumer({ ...this.#options, ...options }));
  }

  producer(): Producer {
    return this.#adapt(
      new Producer<Buffer, Buffer, Buffer, Buffer>({ ...this.#options, idempotent: true, retries: 3 }),
    );
  }

  pool(): ConnectionPool {
    return this.#track(new ConnectionPool(this.#options.clientId, this.#options));
  }

  close(): void {
    this.#closed = true;
    for (const pool of this.#pools) pool.close(() => undefined);
    // A pool would wait to flush its writes to a frozen broker.
    for (const connection of this.#connections) connection.socket?.destroy();
  }

  /** Closes, and explains why a start failed. The client says only that a connection closed, even for a TLS alert. */
  closeAndExplain(error: unknown): Error {
    this.close();
    const explained = explain(error);
    if (!explained.message.startsWith('Connection closed')) return explained;
    const alert = this.#socketError && explain(this.#socketError);
    if (alert instanceof SetupError) return alert;
    return new Error('it closed the connection, as it does when it wants kafkas:// or a password');
  }

  /** Overrides the library's hooks for how a client finds a broker, connects to it, and sends a request. */
  #adapt<Client extends Pick<Base, 'connections'>>(client: Client): Client {
    const pool = this.#track(client.connections);
    // By default a client throws an uncatchable error if a broker has left, and keeps retrying one that is dead.
    const connectTo = (broker: Broker | undefined, callback: Callback<Connection>): void => {
      const fail = (cause: Error): void => callback(new NetworkError(cause.message, { cause, canRetry: false }));
      if (broker) pool.get(broker, (error, connection) => (error ? fail(error) : callback(null, connection)));
      else fail(new Error('a broker has left the cluster'));
    };
    return Object.assign(client, {
      [kGetConnection]: connectTo,
      [kGetBootstrapConnection]: (callback: Callback<Connection>) => connectTo(this.seed, callback),
      [kGetApi]: (name: RequestName, callback: Callback<unknown>) => callback(null, asApi(name)),
    });
  }

  #track(pool: ConnectionPool): ConnectionPool {
    this.#pools.push(pool);
    if (this.#closed) this.close();
    return pool.on('connecting', ({ connection }) => {
      this.#connections.add(connection);
      connection.once('close', () => this.#connections.delete(connection));
      // The pool listens for only one error, and a second would end the process.
      connection.on('error', (error) => {
        this.#socketError ??= error;
      });
    });
  }
}

/** The library calls `findBy` on every error, so errors that lack it are wrapped. */
function asApi(name: RequestName): (connection: Connection, ...args: unknown[]) => void {
  return (connection, ...args) => {
    const callback = args.pop() as Callback<unknown>;
    request(connection, name, ...(args as never)).then(
      (answer) => callback(null, answer),
      (cause: Error) =>
        callback('findBy' in cause ? cause : new NetworkError(cause.message, { cause, canRetry: false })),
    );
  };
}
