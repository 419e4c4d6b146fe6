/** Submits through the broker and reads its outcomes, connecting again whenever anything fails. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Operation } from '../../../../src/protocol/wire.js';
import { type Defer, scope } from '../../../../test/services/program.js';
import { within } from '../../../within.mjs';
import { now, type RequestName, type Result } from '../../history.js';
import { ADMIN } from '../../settings.js';
import type { BrokerSite } from '../../site/brokers/broker.js';
import { type Calls, observedIn, type Request } from '../calls.js';
import { CLIENTS, type Publish } from './clients.js';

const TIMEOUT_MS = 10_000;

type Outcome = Operation & { result?: Result; stream?: string; key?: string };

const inTime = <Value>(work: Promise<Value>): Promise<Value> =>
  Promise.race([work, sleep(TIMEOUT_MS, undefined, { ref: false }).then(() => Promise.reject(new Error('Too slow.')))]);

export class Messages {
  #connection: { publish: Publish; lose(): void } | undefined;
  /** The confirmed submits whose results have not come back. */
  readonly #awaited = new Set<RequestName>();
  readonly #heardOf = new Set<string>();
  /** Outcomes come at least once, and only the first of each is recorded. */
  readonly #heard = new Set<string>();
  #heardAt = now();
  #isClosed = false;

  constructor(
    broker: BrokerSite,
    private readonly calls: Calls,
    defer: Defer,
  ) {
    void this.#stayConnected(broker);
    defer(() => {
      this.#isClosed = true;
      this.#connection?.lose();
    });
  }

  /** Tries once. A caller that repeated it until its outcome came would hide a loss. */
  async publish(calls: Calls, request: Request): Promise<void> {
    const { task, input, key } = request;
    const connection = this.#connection;
    if (!connection) return;
    const sent = now();
    const text = JSON.stringify({ task, input, tenant: calls.tenant, idempotencyKey: key });
    const described = calls.describe(request);
    const isNew = !this.#awaited.has(input.n);
    const status = await inTime((async () => connection.publish(text))()).then(
      () => 202,
      () => 0,
    );
    calls.record({ type: 'submit', ...described, published: true, sent, status });
    if (status === 0) connection.lose();
    else if (isNew && !this.#heardOf.has(String(input.n))) this.#awaited.add(input.n);
  }

  /** Publishes a new request every second, for up to two minutes, until the outcome of any has come back. */
  async roundTrip(next: () => Request): Promise<void> {
    const sent: Request[] = [];
    const isBack = (): boolean => sent.some(({ input }) => this.#heardOf.has(String(input.n)));
    while (sent.length < 120 && !this.#isClosed) {
      sent.push(next());
      void this.publish(this.calls, sent.at(-1) as Request);
      if (await within(1, isBack)) return;
    }
  }

  /** Resolves when every known operation's outcome has come, or when none has come for `stillMs`. */
  async settled(stillMs: number): Promise<void> {
    const isAllHeard = (): boolean =>
      this.#awaited.size === 0 && [...this.calls.progress.ids].every((id) => this.#heardOf.has(id));
    for (const from = now(); !isAllHeard() && now() - Math.max(from, this.#heardAt) < stillMs; ) await sleep(500);
  }

  #onOutcome = (text: string): void => {
    const outcome: Outcome = JSON.parse(text);
    const { id, status, attempt, result, stream, key, tenant = ADMIN, position, finishedAt } = outcome;
    const name = `${id} ${status} ${attempt} ${finishedAt} ${position}`;
    if (this.#heard.has(name)) return;
    this.#heard.add(name);
    this.#heardOf.add(id);
    if (result) this.#heardOf.add(String(result.n));
    if (result && this.#awaited.delete(result.n)) this.calls.progress.operations++;
    // Ticks never end, so they must not keep `settled` waiting.
    if (outcome.task === 'tick') return;
    this.#heardAt = now();
    this.calls.record({ type: 'message', id, state: status, stream: stream && `${stream}/${key}/${tenant}`, position });
    this.calls.record({ type: 'seen', id, sent: 0, ...observedIn(outcome), result });
  };

  /** It goes round the proxy where it can, since a half-open connection would reorder what this reader is sent. */
  async #stayConnected({ url, link }: BrokerSite): Promise<void> {
    const [, scheme, listed] = /^(\w+):\/\/([^/?]+)/.exec(url) as string[];
    const hosts = link ? [`127.0.0.1:${link.target}`] : listed.split(',');
    for (let turn = 0; !this.#isClosed; turn++) {
      const { defer, cleanUp } = scope();
      let lose!: () => void;
      const lost = new Promise<void>((resolve) => (lose = resolve));
      try {
        const listener = { onOutcome: this.#onOutcome, onLost: lose };
        this.#connection = {
          publish: await inTime(CLIENTS[scheme](hosts[turn % hosts.length], listener, defer)),
          lose,
        };
        if (!this.#isClosed) await lost;
      } catch {
        // The broker is down.
      }
      this.#connection = undefined;
      await inTime(cleanUp()).catch(() => undefined);
      await sleep(300);
    }
  }
}
