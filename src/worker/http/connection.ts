/** Calls a gateway's routes for workers. It uses `node:http`, since `fetch` would take most of a short attempt's time. */
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { HTTP_STATUS, messageOf, RaincheckError } from '../../protocol/errors.js';
import type { Problem } from '../../protocol/wire.js';

export interface GatewayAddress {
  /** With no slash at the end. */
  url: string;
  key?: string;
}

export interface Call {
  method: 'GET' | 'POST' | 'PUT';
  path: string;
  body?: string | Buffer | Readable;
  headers?: Record<string, string | number>;
  /** How long the connection may be silent. */
  patienceMs: number;
  signal?: AbortSignal;
}

/** No answer came in time. */
export class Silence extends RaincheckError {}

export class Connection {
  readonly #transport: typeof http | typeof https;
  readonly #agent: http.Agent;
  readonly #headers: Record<string, string>;

  constructor(readonly address: GatewayAddress) {
    this.#transport = address.url.startsWith('https:') ? https : http;
    this.#agent = new this.#transport.Agent({ keepAlive: true });
    this.#headers = address.key === undefined ? {} : { authorization: `Bearer ${address.key}` };
  }

  /** Resolves to an answer of 200. Rejects with a `RaincheckError`, which is `unavailable` if a repeat may succeed. */
  send({ method, path, body, headers, patienceMs, signal }: Call): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      const options = {
        method,
        agent: this.#agent,
        headers: { ...this.#headers, ...headers },
        timeout: patienceMs,
        signal,
      };
      const request = this.#transport.request(this.address.url + path, options, (response) => {
        if (response.statusCode === 200) resolve(response);
        else
          void this.#refusalIn(response)
            .then(reject)
            .finally(() => request.writableFinished || request.destroy());
      });
      request.on('error', (error) => reject(this.unreachable(error)));
      request.on('timeout', () => {
        // Connections die together, as when a NAT forgets them. Each idle one would take as long to give up.
        for (const idle of Object.values(this.#agent.freeSockets).flat()) idle?.destroy();
        request.destroy(new Silence('unavailable', `The gateway at ${this.address.url} did not answer in time.`));
      });
      if (typeof body === 'object' && 'pipe' in body) body.on('error', (error) => request.destroy(error)).pipe(request);
      else request.end(body);
    });
  }

  async json<Answer>(call: Call): Promise<Answer> {
    const response = await this.send(call);
    const body = await text(response).catch((error: unknown) => Promise.reject(this.unreachable(error)));
    try {
      return JSON.parse(body) as Answer;
    } catch {
      throw this.#notRaincheck(200);
    }
  }

  unreachable(error: unknown): RaincheckError {
    if (error instanceof RaincheckError) return error;
    const cause = messageOf(error) || (error as NodeJS.ErrnoException).code;
    return new RaincheckError('unavailable', `Cannot reach the gateway at ${this.address.url} (${cause}).`);
  }

  close(): void {
    this.#agent.destroy();
  }

  async #refusalIn(response: IncomingMessage): Promise<RaincheckError> {
    const status = response.statusCode as number;
    const problem = await text(response)
      .then((body) => JSON.parse(body) as Partial<Problem> | null)
      .catch(() => undefined);
    const detail = problem?.code !== undefined && problem.code in HTTP_STATUS ? problem.detail : undefined;
    if (status >= 500 || status === 408 || status === 429)
      return new RaincheckError(
        'unavailable',
        `The gateway at ${this.address.url} answered ${status}. ${detail ?? ''}`.trim(),
      );
    if (detail !== undefined) return new RaincheckError(problem?.code as keyof typeof HTTP_STATUS, detail);
    if (status !== 413) return this.#notRaincheck(status);
    return new RaincheckError(
      'too_large',
      'A proxy before the gateway refused the request as too large. Raise its limit.',
    );
  }

  #notRaincheck(status: number): RaincheckError {
    const fix = "Check the URL, which is the base of the gateway's API.";
    return new RaincheckError('not_found', `${this.address.url} answered ${status}, and not as Raincheck does. ${fix}`);
  }
}
