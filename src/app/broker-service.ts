import { deferredTasks } from '../api/messages/deferred-tasks.js';
import { Refusals } from '../api/messages/refusals.js';
import { BrokerSubmits } from '../api/messages/submits.js';
import type { Backend } from '../backend/backend.js';
import { BrokerIntake } from '../background/broker-intake.js';
import { outcomeTasks } from '../background/outcome-messages.js';
import { Relay } from '../background/relay.js';
import { Link } from '../broker/link.js';
import { brokerAt } from '../broker/open.js';
import type { Operations } from '../operations/operations.js';
import { SetupError } from '../protocol/errors.js';
import type { ClaimableTask } from '../store/store.js';
import type { Task } from '../task/task.js';
import type { Intake } from '../worker/intake.js';
import type { HandlerSetup } from '../worker/messages.js';
import { builtInWorker } from './built-in-worker.js';
import type { CoreSettings } from './settings.js';

/** A tenant's deferred submits of one task take at most two of these slots. */
const DEFERRED_CAPACITY = 10_000;

export function checkBroker({ broker, publishOutcomes }: CoreSettings): void {
  const kind = broker === undefined ? undefined : brokerAt(broker);
  if (!publishOutcomes || kind?.maxBytes !== undefined) return;
  throw new SetupError('--publish-outcomes needs a --broker that stores messages: RabbitMQ, Kafka or ActiveMQ.');
}

/** One process's use of its broker: the relay, the worker's intake, submits and published outcomes. */
export class BrokerService {
  readonly relay: Relay;
  readonly #refusals: Refusals;
  #submits: BrokerSubmits | undefined;

  static async open(
    backend: Backend,
    operations: Operations,
    settings: CoreSettings,
    gateway: boolean,
  ): Promise<BrokerService | undefined> {
    const url = settings.broker;
    if (url === undefined) return undefined;
    const { catalog, log } = backend;
    const options = { url, namespace: settings.namespace, tasks: catalog.tasks.map(({ name }) => name), gateway };
    return new BrokerService(await Link.open(options, log), backend, operations, settings);
  }

  private constructor(
    readonly link: Link,
    private readonly backend: Backend,
    private readonly operations: Operations,
    private readonly settings: CoreSettings,
  ) {
    this.relay = new Relay(backend, link);
    this.#refusals = new Refusals(link, operations);
    backend.metrics.gauge('broker_up', '1 if this process is connected to its broker.', () => Number(link.connected));
  }

  get #storesMessages(): boolean {
    return this.link.kind.maxBytes !== undefined;
  }

  get builtInTasks(): Task[] {
    return this.#storesMessages ? [...outcomeTasks(this.link), this.#refusals.task] : [];
  }

  /** Deferred submits mostly wait, so they have their own worker, which a shutdown stops with no grace period. */
  async startDeferredWorker(setup: HandlerSetup): Promise<{ close(): Promise<void> } | undefined> {
    if (!this.#storesMessages) return undefined;
    const tasks = deferredTasks(this.operations, this.#refusals);
    const worker = builtInWorker(this.backend, tasks, setup, { capacity: DEFERRED_CAPACITY });
    await worker.start();
    return { close: () => worker.stop(Promise.resolve()) };
  }

  intake(tasks: ClaimableTask[], capacity: number): Intake {
    return new BrokerIntake(this.link, this.relay, tasks, capacity);
  }

  async takeSubmits(): Promise<BrokerSubmits | undefined> {
    if (!this.#storesMessages || this.#submits) return undefined;
    this.#submits = new BrokerSubmits(this.link, this.operations, this.#refusals, this.settings);
    await this.#submits.start();
    return this.#submits;
  }

  async close(): Promise<void> {
    await this.relay.stop();
    await this.link.close();
  }
}
