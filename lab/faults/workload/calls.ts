/** Calls Raincheck's API, and records each response in the history. */
import type { Operation, OutcomePage } from '../../../src/protocol/wire.js';
import type { Mistake, Observed, Recorder, Result } from '../history.js';
import type { Answer, Gateways } from './gateways.js';

const WAIT_SECONDS = 3;

export interface Request {
  task: string;
  /** `n` identifies the request, and `key` names its stream. `instrumented/tasks.mjs` reads the other fields. */
  input: { n: number; key?: string; [behaviour: string]: unknown };
  key?: string;
  sender?: { name: string; number: number };
  headers?: Record<string, string>;
  bad?: Mistake;
}

export class Calls {
  /** `accepted` has the numbers of the acknowledged requests, and `ids` the ids of their operations. */
  readonly accepted = new Set<number>();
  readonly ids = new Set<string>();
  readonly streams = new Set<string>();
  readonly #cursors = new Map<string, number>();

  constructor(
    readonly gateways: Gateways,
    readonly record: Recorder,
  ) {}

  /** Submits, and resends until there is a definite response if that is safe. Returns the id if it was accepted. */
  async submit({ task, input, key, sender, headers, bad }: Request): Promise<string | undefined> {
    const { n } = input;
    const stream = input.key && `${task}/${input.key}`;
    const http = {
      method: 'POST',
      path: `/v1/tasks/${task}`,
      body: input,
      headers: {
        ...headers,
        ...(key && { 'idempotency-key': key }),
        ...(sender && { 'raincheck-sender': sender.name, 'raincheck-sequence': String(sender.number) }),
      },
    };
    const onAnswer = ({ sent, status, id }: Answer): string | undefined => {
      const given = status === 202 ? id : undefined;
      this.record({ type: 'submit', n, task, stream, number: sender?.number, bad, sent, status, id: given });
      if (given) this.accepted.add(n);
      if (given) this.ids.add(given);
      return given;
    };
    if (stream) this.streams.add(stream);
    if (!key && !sender && task !== 'shared') return onAnswer(await this.gateways.send(http));
    const { status, id } = await this.gateways.sendUntilAnswered(http, onAnswer);
    return status === 202 ? id : undefined;
  }

  /** Sends the call only once, since a repeat could take effect twice. */
  async act(verb: 'cancel' | 'retry' | 'delete', id: string): Promise<void> {
    const path = `/v1/operations/${id}`;
    const http = verb === 'delete' ? { method: 'DELETE', path } : { method: 'POST', path: `${path}/${verb}` };
    const { sent, status, text } = await this.gateways.send(http);
    this.record({ type: 'action', verb, id, sent, status });
    if (status === 200) this.record({ type: 'seen', id, sent, ...observedIn(JSON.parse(text)) });
  }

  async look(id: string): Promise<void> {
    const { sent, status, text } = await this.gateways.send({ path: `/v1/operations/${id}` });
    if (status === 200) this.record({ type: 'seen', id, sent, ...observedIn(JSON.parse(text)) });
    if (status === 404) this.record({ type: 'seen', id, sent, state: 'gone' });
  }

  /** Waits up to `WAIT_SECONDS` for the operation's outcome. */
  async outcome(id: string): Promise<Observed> {
    const headers = { prefer: `wait=${WAIT_SECONDS}` };
    const http = { path: `/v1/operations/${id}/result`, headers, timeoutMs: 1000 * (WAIT_SECONDS + 1) };
    const { sent, status, text } = await this.gateways.sendUntilAnswered(http);
    const observed = observedInResult(status, JSON.parse(text));
    this.record({ type: 'seen', id, sent, ...observed });
    return observed;
  }

  async download(id: string, attempt: number, url: string): Promise<void> {
    const path = new URL(url, `http://localhost/v1/operations/${id}/result`).pathname;
    const { sent, status, text } = await this.gateways.sendUntilAnswered({ path });
    this.record({ type: 'download', id, attempt, sent, status, text: status === 200 ? text : '' });
  }

  /** Reads the stream's next page, from where the last call stopped. */
  async follow(stream: string): Promise<void> {
    this.#cursors.set(stream, await this.readStream(stream, this.#cursors.get(stream) ?? 0));
  }

  /** Reads one page, and returns the `after` for the next page. */
  async readStream(stream: string, after: number): Promise<number> {
    const page = await this.read<OutcomePage<Result>>(`/v1/streams/${stream}?after=${after}&limit=1000`);
    if (page.next !== after || page.outcomes.length > 0) this.record({ type: 'page', stream, after, ...page });
    return page.next;
  }

  async read<Body>(path: string): Promise<Body> {
    const { status, text } = await this.gateways.sendUntilAnswered({ path, timeoutMs: 10_000 });
    if (status !== 200) throw new Error(`GET ${path} was answered ${status}: ${text}`);
    return JSON.parse(text);
  }
}

export function observedIn({ status, attempt, progress, error }: Operation): Observed {
  return { state: status, attempt, progressOf: progress?.done, code: error?.code };
}

function observedInResult(status: number, body: Result & Operation): Observed {
  if (status === 200) return { state: 'succeeded', result: body };
  if (status === 202) return { ...observedIn(body), state: 'live' };
  if (status === 404) return { state: 'gone' };
  if (status !== 424) throw new Error(`A result was answered ${status}: ${JSON.stringify(body)}`);
  return { state: body.error?.code === 'canceled' ? 'canceled' : 'failed', code: body.error?.code };
}
