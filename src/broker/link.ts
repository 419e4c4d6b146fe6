import { EventEmitter } from 'node:events';
import { messageOf, RaincheckError, SetupError } from '../protocol/errors.js';
import type { Log } from '../telemetry/log.js';
import type { Connect, Connection, ConnectOptions, Consumer, Message, Subscription } from './broker.js';
import { type BrokerKind, brokerAt, loadDriver } from './open.js';

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2000;
const WARN_AGAIN_MS = 600_000;

type LinkOptions = Omit<ConnectOptions, 'losses' | 'onWarning' | 'onLost'>;

interface Session {
  connection: Connection;
  subscriptions: Map<Consumer, Subscription>;
}

/** A process's link to its broker. When a connection is lost, it reconnects and subscribes again. */
export class Link extends EventEmitter<{ connected: [] }> {
  readonly #consumers: Consumer[] = [];
  readonly #warnedLately = new Set<string>();
  #session: Session | undefined;
  #connecting: Promise<unknown> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #pauseMs = FIRST_PAUSE_MS;
  #losses = 0;
  #outageLogged = false;
  #closed = false;

  /** Resolves even if the broker is down, since the store can accept submits without it. */
  static async open(options: LinkOptions, log: Log): Promise<Link> {
    const kind = brokerAt(options.url);
    const link = new Link(kind, await loadDriver(kind), options, log);
    await link.#connect().catch((error: unknown) => {
      if (error instanceof SetupError) throw error;
      link.#reconnectLater(error);
    });
    return link;
  }

  private constructor(
    readonly kind: BrokerKind,
    private readonly connect: Connect,
    private readonly options: LinkOptions,
    private readonly log: Log,
  ) {
    super();
  }

  get connected(): boolean {
    return this.#session !== undefined;
  }

  async publish(messages: Message[]): Promise<void> {
    if (!this.#session) throw new RaincheckError('unavailable', `${this.kind.title} cannot be reached.`);
    await this.#session.connection.publish(messages);
  }

  async subscribe(given: Consumer): Promise<Subscription> {
    const consumer = { ...given };
    this.#consumers.push(consumer);
    if (this.#session) await this.#subscribe(this.#session, consumer);
    return {
      setWindow: (window) => {
        if (window === consumer.window) return;
        consumer.window = window;
        this.#session?.subscriptions.get(consumer)?.setWindow(window);
      },
    };
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#timer);
    await this.#connecting;
    const session = this.#session;
    this.#session = undefined;
    await session?.connection.close();
  }

  async #connect(): Promise<void> {
    let session: Session | undefined;
    let lostEarly: Error | undefined;
    const onLost = (error: Error): void => {
      if (session) this.#lose(session, error);
      else lostEarly = error;
    };
    const options = { ...this.options, losses: this.#losses, onWarning: this.#warn, onLost };
    session = { connection: await this.connect(options), subscriptions: new Map() };
    this.#session = session;
    if (lostEarly) return this.#lose(session, lostEarly);
    for (const consumer of [...this.#consumers]) await this.#subscribe(session, consumer);
    if (this.#session !== session) return;
    if (this.#outageLogged) this.log.info(`${this.kind.title} is back.`);
    this.#outageLogged = false;
    this.#pauseMs = FIRST_PAUSE_MS;
    this.emit('connected');
  }

  async #subscribe(session: Session, consumer: Consumer): Promise<void> {
    const { source, window } = consumer;
    const receive: Consumer['receive'] = (delivery) => {
      const ack = (): void => void (this.#session === session && delivery.ack());
      if (this.#session === session) consumer.receive({ ...delivery, ack });
    };
    try {
      const subscription = await session.connection.subscribe({ source, window, receive });
      session.subscriptions.set(consumer, subscription);
      if (consumer.window !== window) subscription.setWindow(consumer.window);
    } catch (error) {
      this.#lose(session, error);
    }
  }

  #lose(session: Session, error: unknown): void {
    if (this.#session !== session) return;
    this.#session = undefined;
    this.#losses++;
    this.#connecting = session.connection.close().then(() => this.#reconnectLater(error));
  }

  readonly #warn = (message: string): void => {
    if (this.#closed || this.#warnedLately.has(message)) return;
    this.#warnedLately.add(message);
    setTimeout(() => this.#warnedLately.delete(message), WARN_AGAIN_MS).unref();
    this.log.warn(message);
  };

  #reconnectLater(error: unknown): void {
    if (this.#closed) return;
    if (!this.#outageLogged) {
      const { title } = this.kind;
      const meanwhile =
        'Submits are still stored, and work waits until it is back. If it should be up, check --broker.';
      this.log.error(`Cannot use ${title} (${messageOf(error)}). ${meanwhile}`);
    }
    this.#outageLogged = true;
    this.#timer = setTimeout(() => {
      this.#connecting = this.#connect().catch((next: unknown) => this.#reconnectLater(next));
    }, this.#pauseMs);
    this.#pauseMs = Math.min(LONGEST_PAUSE_MS, this.#pauseMs * 2);
  }
}
