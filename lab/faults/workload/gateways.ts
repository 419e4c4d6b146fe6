/** The callers' load balancer: each request goes to the gateway with the fewest under way. */
import { Agent, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { now } from '../history.js';

const PATIENCE_MS = 3000;
/** A gateway that has failed is passed over for this long. It is also the pause before another try. */
const SHUN_MS = 100;

export interface Question {
  method?: string;
  path: string;
  headers?: Record<string, string>;
  body?: unknown;
  patienceMs?: number;
}

export interface Answer {
  sent: number;
  /** 0 if none came. */
  status: number;
  text: string;
  /** The operation that it is about. */
  id?: string;
}

export const isDefinite = ({ status }: { status: number }): boolean => status > 0 && status < 500;

export class Gateways {
  readonly #agent = new Agent({ keepAlive: true });
  readonly #doors: { port: number; busy: number; shunnedUntil: number }[];

  /** Once `signal` aborts, every call rejects. */
  constructor(
    ports: number[],
    private readonly signal: AbortSignal,
  ) {
    this.#doors = ports.map((port) => ({ port, busy: 0, shunnedUntil: 0 }));
  }

  async ask(question: Question): Promise<Answer> {
    this.signal.throwIfAborted();
    const sent = now();
    const load = ({ busy, shunnedUntil }: { busy: number; shunnedUntil: number }) =>
      busy + (sent < shunnedUntil ? 1e6 : 0);
    const door = this.#doors.reduce((best, each) => (load(each) < load(best) ? each : best));
    door.busy++;
    const answer = { sent, ...(await this.#send(door.port, question)) };
    door.busy--;
    if (!isDefinite(answer)) door.shunnedUntil = now() + SHUN_MS;
    return answer;
  }

  /** Repeats a question until it has a definite answer. `hear` gets every answer. */
  async insist(question: Question, hear?: (answer: Answer) => void): Promise<Answer> {
    for (let tries = 0; ; tries++) {
      const answer = await this.ask(question);
      hear?.(answer);
      if (isDefinite(answer)) return answer;
      await sleep(SHUN_MS * Math.min(tries, 4));
    }
  }

  close(): void {
    this.#agent.destroy();
  }

  #send(port: number, { method, path, headers, body, patienceMs }: Question): Promise<Omit<Answer, 'sent'>> {
    return new Promise((resolve) => {
      const type = body === undefined ? undefined : { 'content-type': 'application/json' };
      const options = { host: '127.0.0.1', port, method, path, headers: { ...type, ...headers }, agent: this.#agent };
      const asking = request(options, (response) => {
        const id = response.headers['raincheck-operation'] as string | undefined;
        let text = '';
        response.setEncoding('utf8').on('data', (chunk) => {
          text += chunk;
        });
        response.on('error', () => {}).on('end', () => resolve({ status: response.statusCode as number, text, id }));
      });
      const timer = setTimeout(() => asking.destroy(), patienceMs ?? PATIENCE_MS);
      asking.on('error', () => {});
      asking.on('close', () => {
        clearTimeout(timer);
        setImmediate(resolve, { status: 0, text: '' });
      });
      asking.end(body === undefined ? undefined : JSON.stringify(body));
    });
  }
}
