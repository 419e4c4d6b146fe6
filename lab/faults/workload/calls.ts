/** Calls Raincheck's API as one tenant, and records each response in the history. */
import type { Operation, OutcomePage } from '../../../src/protocol/wire.js';
import type { Event, Mistake, Observed, Recorder, Result, Submitted } from '../history.js';
import { ADMIN, keyOf } from '../settings.js';
import type { Answer, Gateways, HttpRequest } from './gateways.js';

const WAIT_SECONDS = 3;

export interface Request {
  task: string;
  /** `n` identifies the request, and `key` names its stream. The handlers in `instrumented/` read the other fields. */
  input: { n: number; key?: string; gate?: string; [behaviour: string]: unknown };
  key?: string;
  sender?: { name: string; number: number };
  headers?: Record<string, string>;
  bad?: Mistake;
  /** For an upload or a batch: what it changes in the HTTP request. */
  http?: Partial<HttpRequest>;
  digest?: string;
}

/** What all the callers have done so far. */
export class Progress {
  /** The operations that are known to exist. It leaves out children that no caller has heard of. */
  operations = 0;
  /** The ids that submits were answered with. */
  readonly ids = new Set<string>();
  /** Each stream, as `{task}/{key}/{tenant}`, and where its reader has got to. */
  readonly cursors = new Map<string, number>();
  /** What callers have put off until all work has ended. */
  readonly afterDrain: (() => Promise<void>)[] = [];
}

export class Calls {
  readonly authorization: string;

  constructor(
    readonly gateways: Gateways,
    readonly record: Recorder,
    readonly progress = new Progress(),
    readonly tenant = ADMIN,
  ) {
    this.authorization = `Bearer ${keyOf(tenant)}`;
  }

  as(tenant: string): Calls {
    return new Calls(this.gateways, this.record, this.progress, tenant);
  }

  send(request: HttpRequest): Promise<Answer> {
    return this.gateways.send(this.#signed(request));
  }

  sendUntilAnswered(request: HttpRequest, onAnswer?: (answer: Answer) => void): Promise<Answer> {
    return this.gateways.sendUntilAnswered(this.#signed(request), onAnswer);
  }

  /** What the history keeps of a request. */
  describe({ task, input, sender, headers, bad, digest }: Request): Submitted {
    const { tenant, progress } = this;
    const stream = input.key && `${task}/${input.key}/${tenant}`;
    if (stream && !progress.cursors.has(stream)) progress.cursors.set(stream, 0);
    const callsBack = headers?.['raincheck-callback'] === undefined ? undefined : true;
    return { n: input.n, task, tenant, stream, number: sender?.number, bad, gate: input.gate, digest, callsBack };
  }

  /** Submits, and resends until there is a definite response if that is safe. Returns the id if it was accepted. */
  async submit(request: Request): Promise<string | undefined> {
    const { task, input, key, sender, headers } = request;
    const { progress } = this;
    const described = this.describe(request);
    const http = {
      method: 'POST',
      path: `/v1/tasks/${task}`,
      body: input,
      ...request.http,
      headers: {
        ...headers,
        ...(key && { 'idempotency-key': key }),
        ...(sender && { 'raincheck-sender': sender.name, 'raincheck-sequence': String(sender.number) }),
      },
    };
    const onAnswer = ({ sent, status, id }: Answer): string | undefined => {
      const given = status === 202 ? id : undefined;
      this.record({ type: 'submit', ...described, sent, status, id: given });
      if (given && !progress.ids.has(given)) progress.operations++;
      if (given) progress.ids.add(given);
      return given;
    };
    if (!key && !sender && task !== 'shared') return onAnswer(await this.send(http));
    const { status, id } = await this.sendUntilAnswered(http, onAnswer);
    return status === 202 ? id : undefined;
  }

  /** Sends the call only once, since a repeat could take effect twice. Resolves to the HTTP status. */
  async act(verb: 'cancel' | 'retry' | 'delete', id: string): Promise<number> {
    const path = `/v1/operations/${id}`;
    const http = verb === 'delete' ? { method: 'DELETE', path } : { method: 'POST', path: `${path}/${verb}` };
    const { sent, status, text } = await this.send(http);
    this.record({ type: 'action', verb, id, sent, status });
    if (status === 200) this.record({ type: 'seen', id, sent, ...observedIn(JSON.parse(text)) });
    return status;
  }

  async signal(id: string, value: string): Promise<void> {
    const path = `/v1/operations/${id}/signals/go`;
    const { sent, status } = await this.sendUntilAnswered({ method: 'POST', path, body: value });
    this.record({ type: 'signal', id, value, sent, status });
  }

  async look(id: string): Promise<void> {
    const { sent, status, text } = await this.send({ path: `/v1/operations/${id}` });
    if (status === 200) this.record({ type: 'seen', id, sent, ...observedIn(JSON.parse(text)) });
    if (status === 404) this.record({ type: 'seen', id, sent, state: 'gone' });
  }

  /** Waits for the operation's outcome, for up to `turns` times `WAIT_SECONDS`. */
  async outcome(id: string, turns = 1): Promise<Observed> {
    const headers = { prefer: `wait=${WAIT_SECONDS}` };
    const http = { path: `/v1/operations/${id}/result`, headers, timeoutMs: 1000 * (WAIT_SECONDS + 1) };
    const { sent, status, text } = await this.sendUntilAnswered(http);
    const observed = observedInResult(status, JSON.parse(text));
    this.record({ type: 'seen', id, sent, ...observed });
    return observed.state === 'live' && turns > 1 ? this.outcome(id, turns - 1) : observed;
  }

  async download({ id, attempt, url, step }: Pick<Event<'file'>, 'id' | 'attempt' | 'url' | 'step'>): Promise<void> {
    const { sent, status, text } = await this.fetchFile(url);
    this.record({ type: 'download', id, attempt, step, sent, status, text: status === 200 ? text : '' });
  }

  /** Follows a redirect to S3. */
  async fetchFile(url: string): Promise<Answer> {
    const path = url.slice(url.indexOf('/v1/files/'));
    const answer = await this.gateways.sendUntilAnswered({ path });
    if (!answer.location) return answer;
    return { ...(await this.gateways.sendUntilAnswered({ path: answer.location })), sent: answer.sent };
  }

  /** Reads the stream's next page, from where the last call stopped. */
  async follow(stream: string): Promise<void> {
    const { cursors } = this.progress;
    cursors.set(stream, await this.readStream(stream, cursors.get(stream) ?? 0));
  }

  /** Reads one page as the stream's own tenant, and returns the `after` for the next page. */
  async readStream(stream: string, after: number): Promise<number> {
    const [task, key, tenant] = stream.split('/');
    const page = await this.as(tenant).read<OutcomePage<Result>>(
      `/v1/streams/${task}/${key}?after=${after}&limit=1000`,
    );
    if (page.next !== after || page.outcomes.length > 0) this.record({ type: 'page', stream, after, ...page });
    return page.next;
  }

  async read<Body>(path: string): Promise<Body> {
    const { status, text } = await this.sendUntilAnswered({ path, timeoutMs: 10_000 });
    if (status !== 200) throw new Error(`GET ${path} was answered ${status}: ${text}`);
    return JSON.parse(text);
  }

  #signed(request: HttpRequest): HttpRequest {
    return { ...request, headers: { authorization: this.authorization, ...request.headers } };
  }
}

/** Only a one-shot handler's progress names its attempt. That of a map or a batch has a total. */
export function observedIn({ status, attempt, progress, error }: Operation): Observed {
  return {
    state: status,
    attempt,
    progressOf: progress?.total === undefined ? progress?.done : undefined,
    code: error?.code,
  };
}

function observedInResult(status: number, body: Result & Operation): Observed {
  if (status === 200) return { state: 'succeeded', result: body };
  if (status === 202) return { ...observedIn(body), state: 'live' };
  if (status === 404) return { state: 'gone' };
  if (status !== 424) throw new Error(`A result was answered ${status}: ${JSON.stringify(body)}`);
  return { state: body.error?.code === 'canceled' ? 'canceled' : 'failed', code: body.error?.code };
}
