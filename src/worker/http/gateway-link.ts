/** Sends a worker's requests to its gateway, and logs when that stops and starts working. */
import { setTimeout as sleep } from 'node:timers/promises';
import { RaincheckError, SetupError } from '../../protocol/errors.js';
import { WORK_PATH, type WorkAnswer, type WorkerDescription } from '../../protocol/work.js';
import type { Log } from '../../telemetry/log.js';
import { type Connection, Silence } from './connection.js';
import { NATIVE_VERSION, type NativeRequest, type NativeWork, type NativeWorkAnswer } from './native.js';

const HELLO_AGAIN_MS = 500;
/** A worker that has had nothing to send for this long says that it is alive. */
const HEARTBEAT_MS = 5000;
/** A goodbye is repeated for this long, to outlast a gateway's restart. */
const GOODBYE_MS = 3000;
/** A connection that is silent for this long is given up. The time doubles while that goes on, in case the gateway is only slow. */
const PATIENCE_MS = 10_000;
const MAX_PATIENCE_MS = 80_000;
const JSON_TYPE = { 'content-type': 'application/json' };

export type Asked = Pick<NativeRequest, 'renew' | 'claim'> & Pick<NativeWork, 'calls' | 'tasks'>;
export type Answered = Required<Pick<NativeWorkAnswer, 'renewed' | 'native'>> & Pick<WorkAnswer, 'limits' | 'unknown'>;

export interface LinkOptions extends Pick<NativeWork, 'checksInput' | 'checksOutput'> {
  describe(): WorkerDescription;
  leaseMs: number;
  log: Log;
}

export class GatewayLink {
  /** Why the latest request failed, if it did. */
  failure: string | undefined;
  /** The gateway's file decides the tasks' options, so it says which these are. */
  readonly promptTasks: Set<string> = new Set();
  readonly #reportedTasks = new Set<string>();
  #patienceMs = PATIENCE_MS;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(
    private readonly connection: Connection,
    readonly options: LinkOptions,
  ) {}

  /** Waits for the gateway. Resolves to undefined if `signal` aborts first, and rejects if the gateway refuses this worker. */
  async hello(signal: AbortSignal): Promise<WorkAnswer['limits'] | undefined> {
    while (!signal.aborted) {
      try {
        const { limits, unknown = [] } = await this.#post({}, PATIENCE_MS, signal);
        if (unknown.length < this.options.describe().tasks.length) {
          this.#heartbeat = setInterval(() => this.send({}).catch(() => undefined), HEARTBEAT_MS).unref();
          return limits;
        }
        await this.goodbye();
        throw new SetupError(unknown.map(({ message }) => message).join('\n'));
      } catch (error) {
        if (!(error instanceof RaincheckError)) throw error;
        if (error.code !== 'unavailable') throw new SetupError(`The gateway refused this worker. ${error.message}`);
        if (!signal.aborted) this.#failed(error);
        await sleep(HELLO_AGAIN_MS);
      }
    }
    // The gateway may have heard a hello whose answer never came.
    await this.goodbye();
    return undefined;
  }

  /**
   * Rejects as `unavailable` unless it is the request that the gateway refuses. A key or a route that has gone may come
   * back, as during a deploy.
   */
  async send(asked: Asked, patienceMs?: number): Promise<Answered> {
    try {
      const answer = await this.#post(asked, patienceMs ?? this.#patienceMs);
      if (this.failure) this.options.log.info('The gateway is back.');
      this.failure = undefined;
      for (const task of answer.native.promptTasks) this.promptTasks.add(task);
      if (asked.calls?.length) this.#patienceMs = PATIENCE_MS;
      for (const { task, message } of answer.unknown ?? []) {
        if (!this.#reportedTasks.has(task)) this.options.log.warn({ task }, message);
        this.#reportedTasks.add(task);
      }
      return answer;
    } catch (thrown) {
      const error = thrown as RaincheckError;
      if (error instanceof Silence && asked.calls?.length)
        this.#patienceMs = Math.min(MAX_PATIENCE_MS, 2 * this.#patienceMs);
      const isOfCalls = asked.calls?.length && (error.code === 'too_large' || error.code === 'invalid_input');
      if (isOfCalls) throw error;
      this.#failed(error);
      throw new RaincheckError('unavailable', error.message);
    }
  }

  /** Takes the worker off the list of live workers, if the gateway is there to hear. If not, it will be shown as lost. */
  async goodbye(): Promise<void> {
    const giveUpAt = performance.now() + (this.#heartbeat ? GOODBYE_MS : 0);
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
    const isOver = (): Promise<boolean> =>
      this.#post({}, 1000, undefined, { ...this.options.describe(), capacity: 0 }).then(
        () => true,
        ({ code }: RaincheckError) => code !== 'unavailable' || performance.now() >= giveUpAt,
      );
    while (!(await isOver())) await sleep(HELLO_AGAIN_MS);
    this.connection.close();
  }

  #failed({ code, message }: RaincheckError): void {
    if (this.failure !== code) this.options.log.error(`${message} This worker will keep trying.`);
    this.failure = code;
  }

  #post(
    { renew, claim, calls, tasks }: Asked,
    patienceMs: number,
    signal?: AbortSignal,
    worker = this.options.describe(),
  ): Promise<Answered> {
    this.#heartbeat?.refresh();
    const { leaseMs, checksInput, checksOutput } = this.options;
    const native: NativeWork = { version: NATIVE_VERSION, calls, tasks, checksInput, checksOutput };
    const body = JSON.stringify({ worker, leaseMs, renew, claim, native } satisfies NativeRequest);
    return this.connection.json({ method: 'POST', path: WORK_PATH, headers: JSON_TYPE, body, patienceMs, signal });
  }
}
