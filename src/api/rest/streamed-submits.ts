/** The submits whose bodies stream to the files: one with uploads, and a batch. */
import type { Readable } from 'node:stream';
import type { Accepted } from '../../operations/operations.js';
import { type BatchSource, listedInputs } from '../../operations/submit/batches.js';
import type { SubmitOptions } from '../../operations/submit/submission.js';
import { INPUT_PART, type Part } from '../../operations/submit/uploads.js';
import { invalid, RaincheckError } from '../../protocol/errors.js';
import { decodeText, type Json, LazyJson } from '../../protocol/json.js';
import { itemsOf } from '../../protocol/json-parts.js';
import { linesOf } from '../../protocol/lines.js';
import { formatSize } from '../../protocol/size.js';
import { quote } from '../../protocol/suggest.js';
import type { Exchange } from '../http/exchange.js';
import { PART_HEADER_BYTES, partsOf } from '../http/multipart.js';
import { hasJsonType, refuseCompressed } from '../http/request.js';
import { Reservation, SMALL_BYTES } from '../quotas.js';
import type { Session } from '../session.js';

const MULTIPART = /^multipart\/form-data\s*(;|$)/i;
const JSON_LINES = /^application\/(x-)?(ndjson|jsonl|json-?lines)\s*(;|$)/i;
/** What the streams between the socket and the files hold. */
const PIPE_BYTES = 256 * 1024;

/** Throws for a body of the wrong kind for its task. An unknown task is left to the checks of a plain submit. */
export function hasUploads({ request: { headers } }: Exchange, session: Session, task: string): boolean {
  const type = headers['content-type'];
  if (type === undefined || hasJsonType(headers)) return false;
  const found = session.operations.catalog.offeredTo(session).find(({ name }) => name === task);
  const [part] = Object.keys(found?.options.uploads ?? {});
  if (!found || MULTIPART.test(type) === (part !== undefined)) return part !== undefined;
  throw new RaincheckError(
    'unsupported_type',
    part === undefined
      ? `Task "${task}" takes no files, and so no multipart/form-data. Send JSON with "Content-Type: application/json" (in curl, use --json), or give the task "uploads".`
      : `Task "${task}" takes its files as multipart/form-data, not as ${quote(type)}. In curl, use -F ${part}=@FILE.`,
  );
}

export function submitUploads(
  exchange: Exchange,
  session: Session,
  task: string,
  options: SubmitOptions,
): Promise<Accepted> {
  const { request, upload } = exchange;
  async function* open(limits: Map<string, number>): AsyncIterable<Part> {
    const most = [...limits.values()].reduce((sum, limit) => sum + limit + PART_HEADER_BYTES, PART_HEADER_BYTES);
    const tooLarge = (): RaincheckError => {
      const each = [...limits].map(([name, limit]) => `"${name}" ${formatSize(limit)}`).join(', ');
      return new RaincheckError('too_large', `The body is past the limits of its parts: ${each}. Send smaller ones.`);
    };
    for await (const part of partsOf(request.headers, upload.stream(most, tooLarge), limits.size))
      yield part.name === INPUT_PART ? { ...part, data: reserving(exchange, part.data) } : part;
  }
  return withBuffers(exchange, session, () => session.operations.uploads.submit(session, task, options, open));
}

export function submitBatch(
  exchange: Exchange,
  session: Session,
  task: string,
  options: SubmitOptions,
): Promise<Accepted> {
  const { headers } = exchange.request;
  const { maxBodyBytes, maxFileBytes } = exchange.gateway.options;
  let body: Readable | undefined;
  async function open(): Promise<BatchSource> {
    if (JSON_LINES.test(headers['content-type'] ?? '')) {
      body = exchange.upload.stream(
        maxFileBytes,
        () => batchTooLarge(`${maxFileBytes} bytes (--max-file)`, 'Split it into several.'),
        { exact: true },
      );
      return inputsByLine(exchange, body);
    }
    if (!hasJsonType(headers)) {
      const cause = `A batch's Content-Type cannot be ${quote(headers['content-type'] ?? '')}.`;
      throw new RaincheckError(
        'unsupported_type',
        `${cause} Send JSON Lines as application/x-ndjson, or an array as application/json.`,
      );
    }
    const bytes = await exchange.upload.read(maxBodyBytes).catch((error: RaincheckError) => {
      throw error.code === 'too_large'
        ? batchTooLarge(`${maxBodyBytes} bytes for an array`, 'Send JSON Lines, as application/x-ndjson.')
        : error;
    });
    return listedInputs(itemsOf(decodeText(bytes), notAnArray), (text) => new LazyJson(text));
  }
  return withBuffers(exchange, session, () => session.operations.batches.submit(session, task, options, open)).finally(
    () => body?.destroy(),
  );
}

function inputsByLine(exchange: Exchange, body: Readable): BatchSource {
  const { maxBodyBytes } = exchange.gateway.options;
  const hold = (bytes: number): void => {
    if (bytes > maxBodyBytes)
      throw new RaincheckError(
        'too_large',
        `It is past the limit of ${maxBodyBytes} bytes. Put each input on a line of its own, or raise --max-body.`,
      );
    if (bytes > SMALL_BYTES) exchange.upload.reservation.growTo(bytes);
  };
  let number = 1;
  async function* inputs(): AsyncIterable<Json> {
    for await (const line of linesOf(body, hold)) {
      hold(line.length);
      const text = decodeText(line).trim();
      if (text !== '') yield new LazyJson(text);
      number++;
    }
  }
  return { inputs: inputs(), where: () => `Line ${number}` };
}

async function withBuffers(exchange: Exchange, session: Session, submit: () => Promise<Accepted>): Promise<Accepted> {
  const { headers } = exchange.request;
  refuseCompressed(headers);
  const buffers = new Reservation(exchange.gateway.quotas.streams, session.tenant);
  const most = PIPE_BYTES + session.operations.uploads.bufferBytes;
  buffers.growTo(Math.min(most, Number(headers['content-length'] ?? most)));
  return submit().finally(() => buffers.release());
}

async function* reserving({ upload }: Exchange, data: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  let size = 0;
  for await (const chunk of data) {
    size += chunk.length;
    if (size > SMALL_BYTES) upload.reservation.growTo(size);
    yield chunk;
  }
}

function notAnArray(): RaincheckError {
  return invalid(
    'A batch in JSON is one array of inputs. For one input on each line, send it as application/x-ndjson.',
  );
}

function batchTooLarge(limit: string, fix: string): RaincheckError {
  return new RaincheckError('too_large', `The batch is past the limit of ${limit}. ${fix}`);
}
