/** The methods of `raincheck.v1.Tasks` and `google.longrunning.Operations`. They only translate. */
import type { OperationRecord } from '../../operations/operations.js';
import type { ListFilter } from '../../operations/read/listing.js';
import { Deadline } from '../../operations/read/waiters.js';
import { invalid, RaincheckError } from '../../protocol/errors.js';
import { type Json, LazyJson } from '../../protocol/json.js';
import { quote } from '../../protocol/suggest.js';
import { hasEnded } from '../../protocol/wire.js';
import { Reservation, SMALL_BYTES } from '../quotas.js';
import { MAX_WAIT_S, type Session } from '../session.js';
import { dateOf, idOf, toLongRunning } from './operation.js';
import { toLogsMessage, toOutputMessage } from './output.js';
import { READ_REQUEST, type Request } from './read.js';
import { toStepMessage } from './step.js';

/** A wait ends this long before the caller's deadline, so that its answer arrives in time. */
const DEADLINE_MARGIN_MS = 200;

export interface Call {
  session: Session;
  /** In milliseconds since 1970. */
  deadline: number;
  /** Aborted when the caller cancels or disconnects. */
  signal: AbortSignal;
}

export type Unary = (request: Request, call: Call) => Promise<object>;

export const submit = withPayload('Submit', async (request, input, call) => {
  const { operation } = await call.session.submit(request.task ?? '', input, {
    idempotencyKey: request.idempotency_key || undefined,
    sender: request.sender || undefined,
    sequence: request.sequence || undefined,
    delay: request.delay || undefined,
    at: request.at && dateOf(request.at),
    tags: request.tags?.length ? request.tags : undefined,
    priority: request.priority || undefined,
    callback: request.callback || undefined,
  });
  return withResult(operation, call);
});

/** Leaves the result out. Whoever signals is seldom whoever waits, so this must not start `keepAfterFetch`. */
export const sendSignal = withPayload('Signal', async (request, value, { session }) =>
  toLongRunning(await session.signal(idOf(request), request.signal ?? '', value)),
);

/** The method that this returns takes its request as bytes, because a large one is decoded in a checker process. */
function withPayload(
  method: 'Submit' | 'Signal',
  answer: (request: Request, payload: Json, call: Call) => Promise<object>,
): (body: Buffer, call: Call) => Promise<object> {
  return async (body, call) => {
    const { gateway, operations, tenant } = call.session;
    const maxBytes = gateway.options.maxBodyBytes;
    const reservation = new Reservation(gateway.quotas.bodies, tenant);
    if (body.length > SMALL_BYTES) reservation.growTo(body.length);
    try {
      const { request, json } = await operations.checkers.read(tenant, READ_REQUEST, { method, body, maxBytes });
      return await answer(request, new LazyJson(json, true), call);
    } finally {
      reservation.release();
    }
  };
}

export const TASKS: Record<string, Unary> = {
  Retry: async (request, { session }) =>
    toLongRunning(session.view(await session.operations.retry(session, idOf(request), { fresh: request.fresh }))),

  async ListSteps(request, { session }) {
    const query = { limit: request.page_size || undefined, cursor: request.page_token || undefined };
    const { steps, next } = await session.operations.steps(session, idOf(request), query);
    return { steps: steps.map(toStepMessage), next_page_token: next ?? undefined };
  },

  async ReadOutput(request, call) {
    return toOutputMessage(await call.session.output(idOf(request), request.after, deadlineOf(request.timeout, call)));
  },

  async ListLogs(request, call) {
    const { session } = call;
    const deadline = deadlineOf(request.timeout, call);
    return toLogsMessage(await session.operations.logs(session, idOf(request), request.after, deadline));
  },
};

export const OPERATIONS: Record<string, Unary> = {
  GetOperation(request, call) {
    call.session.countPoll(idOf(request));
    return readOperation(idOf(request), call);
  },

  WaitOperation(request, call) {
    call.session.countPoll(idOf(request));
    return readOperation(idOf(request), call, deadlineOf(request.timeout ?? { seconds: MAX_WAIT_S }, call));
  },

  /** Leaves results out, because a page could otherwise be a thousand times the size of the largest result. */
  async ListOperations({ filter = '', page_size, page_token }, { session }) {
    const query = { ...parseFilter(filter), limit: page_size || undefined, cursor: page_token || undefined };
    const { operations, next } = await session.list(query);
    return { operations: operations.map((operation) => toLongRunning(operation)), next_page_token: next ?? undefined };
  },

  async CancelOperation(request, { session }) {
    await session.operations.cancel(session, idOf(request));
    return {};
  },

  async DeleteOperation(request, { session }) {
    await session.operations.delete(session, idOf(request));
    return {};
  },
};

export async function* watch(request: Request, call: Call): AsyncGenerator<object> {
  const { session, signal } = call;
  session.countPoll(idOf(request));
  for await (const record of session.operations.watch(session, idOf(request), signal)) {
    yield await withResult(record, call);
    if (hasEnded(record.status)) return;
  }
  throw new RaincheckError('unavailable', 'This server is shutting down. Watch again, through another.');
}

/** Unset for a call that does not wait. */
function deadlineOf(timeout: Request['timeout'], call: Call): Deadline | undefined {
  const askedMs = (timeout?.seconds ?? 0) * 1000 + (timeout?.nanos ?? 0) / 1e6;
  if (askedMs <= 0) return undefined;
  const leftMs = call.deadline - Date.now() - DEADLINE_MARGIN_MS;
  const deadline = new Deadline(Math.min(askedMs, MAX_WAIT_S * 1000, leftMs));
  call.signal.addEventListener('abort', () => deadline.abandon());
  return deadline;
}

async function withResult(record: OperationRecord, call: Call): Promise<object> {
  return record.status === 'succeeded' ? readOperation(record.id, call) : toLongRunning(call.session.view(record));
}

async function readOperation(id: string, { session, signal }: Call, deadline?: Deadline): Promise<object> {
  const record = await session.operations.get(session, id, deadline, { result: true });
  const { result } = record;
  const answer = toLongRunning(session.view(record), result);
  // gRPC does not confirm delivery, so the result counts as fetched unless the caller has already gone.
  if (result !== undefined && !signal.aborted) session.operations.delivered({ ...record, result });
  return answer;
}

export function parseFilter(text: string): ListFilter {
  const filter: Record<string, string> = {};
  const term =
    /\s*(?:AND\s+)?(task|status|code|tenant|tag|parent|since|until)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s"]+))\s*/y;
  while (term.lastIndex < text.trimEnd().length) {
    const [, name, quoted, bare] = term.exec(text) ?? [];
    if (name === undefined || name in filter) {
      const fix =
        'Give task, status, code, tenant, tag, parent, since or until once each, as in: task=report AND status=failed';
      throw invalid(`The filter ${quote(text)} cannot be read. ${fix}`);
    }
    const value = quoted?.replace(/\\(["\\])/g, '$1') ?? (bare as string);
    filter[name] = name === 'parent' ? idOf({ name: value }) : value;
  }
  return filter;
}
