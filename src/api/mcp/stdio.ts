/** MCP over a pair of streams, one message a line. */
import type { Writable } from 'node:stream';
import { RaincheckError } from '../../protocol/errors.js';
import { linesOf } from '../../protocol/lines.js';
import { formatSize } from '../../protocol/size.js';
import { Reservation } from '../quotas.js';
import type { Session } from '../session.js';
import { type Channel, OPEN_STREAM, objectParam } from './call.js';
import { answerRequest } from './dispatch.js';
import { takeResponse } from './form-requests.js';
import { type Message, READ_MESSAGE } from './read.js';
import { showsForms } from './revisions.js';
import { writeError } from './write.js';

/** Far past `--max-body`, because a large request must be read to learn the id under which to refuse it. */
const LONGEST_INPUT_LINE = 2 ** 28;
/** The official clients close the connection once they hold 10 MiB, which may include the start of the next line. */
const LONGEST_OUTPUT_LINE = 10 * 2 ** 20 - 2 ** 17;
/** Leaves room in a line for the result's links, and for its copy as text. */
const MAX_RESULT_BYTES = 9 * 2 ** 20;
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
    const send = async (text: string): Promise<boolean> => !canceled.signal.aborted && this.#write(text);
    try {
      slot.growTo(1);
      if (message.method === 'initialize') this.#lacksForms = !showsForms(objectParam(message, 'capabilities'));
      const messages = answerRequest(this.#channel(canceled.signal), message);
      let next = await messages.next();
      for (; !next.done; next = await messages.next()) if (next.value !== OPEN_STREAM) await send(next.value);
      const { text, fetched } = next.value;
      refuseLongAnswer(text);
      if ((await send(text)) && fetched) operations.delivered(fetched);
    } catch (error) {
      await send(writeError(id, gateway.toPublicError(error)));
    } finally {
      slot.release();
      if (this.#requests.get(id) === canceled) this.#requests.delete(id);
    }
  }

  #channel(abandoned: AbortSignal): Channel {
    return { session: this.session, abandoned, lacksForms: this.#lacksForms, maxResultBytes: MAX_RESULT_BYTES };
  }

  /** Resolves to whether the line was written. */
  #write(line: string): Promise<boolean> {
    if (Buffer.byteLength(line) > LONGEST_OUTPUT_LINE) return Promise.resolve(false);
    return new Promise((resolve) => this.output.write(`${line}\n`, (error) => resolve(!error)));
  }
}

function refuseLongAnswer(line: string): void {
  const bytes = Buffer.byteLength(line);
  if (bytes <= LONGEST_OUTPUT_LINE) return;
  const cause = `The answer has ${formatSize(bytes)}, which is more than clients read from standard output.`;
  throw new RaincheckError('too_large', `${cause} Run "raincheck serve" on the same store, and ask over HTTP.`);
}

function refuseLongLine(bytes: number): void {
  if (bytes <= LONGEST_INPUT_LINE) return;
  throw new RaincheckError(
    'too_large',
    `A line of input is past ${LONGEST_INPUT_LINE} bytes. End each message with a line feed.`,
  );
}
