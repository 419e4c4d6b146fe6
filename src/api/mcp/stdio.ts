/** MCP over a pair of streams, one message a line. */
import type { Writable } from 'node:stream';
import { RaincheckError } from '../../protocol/errors.js';
import { linesOf } from '../../protocol/lines.js';
import { Reservation } from '../quotas.js';
import type { Session } from '../session.js';
import { type Channel, objectParam } from './call.js';
import { takeResponse } from './core-tasks.js';
import { answerRequest } from './dispatch.js';
import { type Message, READ_MESSAGE } from './read.js';
import { isObject } from './revisions.js';
import { writeError } from './write.js';

/** Far past `--max-body`, because a large request must be read to learn the id under which to refuse it. */
const LONGEST_LINE = 2 ** 28;
const BLANKS = [0x09, 0x0d, 0x20];

/** Where nothing listens, the base of a file's URL. A client reads such a URL as a resource. */
export const STDIO_BASE_URL = 'raincheck://local';

export class StdioServer {
  /** The requests under way, by the JSON text of their ids. */
  readonly #requests = new Map<string, AbortController>();
  readonly #underWay = new Set<Promise<void>>();
  #lacksForms = false;

  constructor(
    private readonly session: Session,
    private readonly output: Writable,
  ) {
    // A client that has gone closes the input too, which ends the serving.
    output.on('error', () => undefined);
  }

  /** Resolves when the input ends. Some requests may still be under way. */
  async serve(input: AsyncIterable<Uint8Array>): Promise<void> {
    const { operations, gateway, tenant } = this.session;
    for await (const body of linesOf(input, refuseLongLine)) {
      if (body.every((byte) => BLANKS.includes(byte))) continue;
      try {
        this.#take(await operations.checkers.read(tenant, READ_MESSAGE, { body }));
      } catch (error) {
        await this.#write(writeError(undefined, gateway.toPublicError(error)));
      }
    }
  }

  /** Resolves once every request so far has been answered. */
  async answered(): Promise<void> {
    await Promise.all(this.#underWay);
  }

  #take(message: Message): void {
    const { id, method, params } = message;
    if (method === 'initialize') this.#lacksForms = !showsForms(objectParam(message, 'capabilities').elicitation);
    if (method === 'notifications/cancelled') this.#requests.get(params.get('requestId') ?? '')?.abort();
    if (id === undefined) return;
    const work = method === undefined ? this.#takeResponse(message) : this.#answer(id, message);
    this.#underWay.add(work);
    void work.then(() => this.#underWay.delete(work));
  }

  /** A response has no answer, so only the log can say why it was refused. */
  async #takeResponse(message: Message): Promise<void> {
    const { gateway, operations } = this.session;
    await takeResponse(this.#channel(new AbortController().signal), message).catch((error: unknown) => {
      operations.log.warn(`The answer to a form was refused. ${gateway.toPublicError(error).message}`);
    });
  }

  async #answer(id: string, message: Message): Promise<void> {
    const { gateway, operations } = this.session;
    const slot = new Reservation(gateway.quotas.requests);
    const canceled = new AbortController();
    this.#requests.set(id, canceled);
    const send = async (text: string | undefined): Promise<boolean> =>
      text !== undefined && !canceled.signal.aborted && this.#write(text);
    try {
      slot.growTo(1);
      const messages = answerRequest(this.#channel(canceled.signal), message);
      let next = await messages.next();
      for (; !next.done; next = await messages.next()) await send(next.value);
      const { text, fetched } = next.value;
      if ((await send(text)) && fetched) operations.delivered(fetched);
    } catch (error) {
      await send(writeError(id, gateway.toPublicError(error)));
    } finally {
      slot.release();
      if (this.#requests.get(id) === canceled) this.#requests.delete(id);
    }
  }

  #channel(abandoned: AbortSignal): Channel {
    return { session: this.session, abandoned, lacksForms: this.#lacksForms };
  }

  /** Resolves to whether the line was written. */
  #write(line: string): Promise<boolean> {
    return new Promise((resolve) => this.output.write(`${line}\n`, (error) => resolve(!error)));
  }
}

/** A client that names no mode means forms. */
function showsForms(elicitation: unknown): boolean {
  return isObject(elicitation) && (elicitation.form !== undefined || elicitation.url === undefined);
}

function refuseLongLine(bytes: number): void {
  if (bytes <= LONGEST_LINE) return;
  throw new RaincheckError(
    'too_large',
    `A line of input is past ${LONGEST_LINE} bytes. End each message with a line feed.`,
  );
}
