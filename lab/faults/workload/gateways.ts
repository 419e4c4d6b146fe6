/** The callers' load balancer. It sends each request to the gateway with the fewest requests in flight. */
import { Agent } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { overAgent } from '../../transport.mjs';
import { now, type Recorder } from '../history.js';
import type { Random } from '../random.js';
import type { Instance } from '../site/instance.js';

const TIMEOUT_MS = 3000;
/** A gateway that has failed is avoided for this long. It is also the step of the backoff between tries. */
const AVOID_MS = 100;

export interface HttpRequest {
  method?: string;
  /** A whole URL is called as it is. */
  path: string;
  headers?: Record<string, string>;
  /** A `Buffer` is sent as it is, and anything else as JSON. */
  body?: unknown;
  timeoutMs?: number;
}

export interface Answer {
  sent: number;
  /** The HTTP status, or 0 if there was no response. */
  status: number;
  text: string;
  /** The operation's id, from the `Raincheck-Operation` header. */
  id?: string;
  location?: string;
}

const isDefinite = ({ status }: { status: number }): boolean => status > 0 && status < 500;

export class Gateways {
  readonly #agent = new Agent({ keepAlive: true });
  readonly #transport = overAgent(this.#agent);
  readonly #targets: { url: string; busy: number; avoidUntil: number }[];

  /** Once `signal` aborts, every call rejects. */
  constructor(
    gateways: Instance[],
    private readonly signal: AbortSignal,
    private readonly record: Recorder,
  ) {
    this.#targets = gateways.map(({ setup }) => ({
      url: `http://127.0.0.1:${setup.callerLink?.port}`,
      busy: 0,
      avoidUntil: 0,
    }));
  }

  async send(request: HttpRequest): Promise<Answer> {
    this.signal.throwIfAborted();
    const sent = now();
    const load = ({ busy, avoidUntil }): number => busy + (sent < avoidUntil ? 1e6 : 0);
    const target = this.#targets.reduce((best, each) => (load(each) < load(best) ? each : best));
    target.busy++;
    const answer = { sent, ...(await this.#exchange(target.url, request)) };
    target.busy--;
    if (answer.status === 500 && request.path.startsWith('/'))
      this.record({ type: 'internal', call: `${request.method ?? 'GET'} ${request.path}`, text: answer.text });
    if (!isDefinite(answer)) target.avoidUntil = now() + AVOID_MS;
    return answer;
  }

  /** Repeats a request until it gets a status below 500. `onAnswer` is called after every try. */
  async sendUntilAnswered(request: HttpRequest, onAnswer?: (answer: Answer) => void): Promise<Answer> {
    for (let tries = 0; ; tries++) {
      const answer = await this.send(request);
      onAnswer?.(answer);
      if (isDefinite(answer)) return answer;
      await sleep(AVOID_MS * Math.min(tries, 4));
    }
  }

  /** The address of any gateway, for a call that this class cannot make. */
  anyUrl(random: Random): string {
    this.signal.throwIfAborted();
    return random.pick(this.#targets).url;
  }

  close(): void {
    this.#agent.destroy();
  }

  async #exchange(url: string, request: HttpRequest): Promise<Omit<Answer, 'sent'>> {
    const { method, path, body, timeoutMs = TIMEOUT_MS } = request;
    const headers = { ...(body !== undefined && { 'content-type': 'application/json' }), ...request.headers };
    try {
      const bytes = Buffer.isBuffer(body) ? body : JSON.stringify(body);
      const answer = await this.#transport(new URL(path, url), { method, headers, body: bytes, timeoutMs });
      const [id, location] = ['raincheck-operation', 'location'].map(answer.headers.get);
      return { status: answer.status, text: answer.text, id, location };
    } catch {
      return { status: 0, text: '' };
    }
  }
}
