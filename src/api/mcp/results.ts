/** The results of tools: an operation's outcome, a refusal, or the news that there is no outcome yet. */
import type { OperationRecord, Result } from '../../operations/operations.js';
import { viewError } from '../../operations/read/view.js';
import { RaincheckError } from '../../protocol/errors.js';
import { LazyJson } from '../../protocol/json.js';
import { formatSize } from '../../protocol/size.js';
import type { OperationError } from '../../protocol/wire.js';
import type { Session } from '../session.js';
import type { Call } from './call.js';
import { withResourceLinks } from './files.js';
import type { Meta } from './revisions.js';
import { signalSchema } from './signals.js';
import { describeState } from './task-view.js';
import { CANCEL_TOOL, SIGNAL_TOOL, WAIT_TOOL } from './tool-names.js';
import { schemasOf, taskNamed } from './tools.js';

/** The copy of a result as text goes into a model's context, which more than this would crowd. */
const LONGEST_TEXT = 100_000;
const OPERATION_KEY = 'raincheck/operation';
const ERROR_KEY = 'raincheck/error';

export interface ToolResult {
  content: object[];
  structuredContent?: unknown;
  isError?: boolean;
  _meta?: Meta;
  /** Set if this holds the whole of a stored result. It is for the transport, and is not sent. */
  fetched?: Result;
}

export function textResult(text: string): ToolResult {
  return { content: [{ type: 'text', text }] };
}

/** An error has no `structuredContent`, because clients would check that against the tool's `outputSchema`. */
export function refusalResult({ code, message }: RaincheckError): ToolResult {
  return { ...textResult(message), isError: true, _meta: { [ERROR_KEY]: { code, message } } };
}

/** For an operation that has ended. */
export async function outcomeResult(call: Call, record: OperationRecord): Promise<ToolResult> {
  const { session } = call;
  const fetched = record.status === 'succeeded' ? await session.operations.fetch(session, record.id) : record;
  if (fetched.result !== undefined) return successResult(call, fetched as Result);
  const error = viewError(record.error, session) as OperationError;
  const text = `Operation ${record.id} has no result (${error.code}): ${error.message}`;
  return {
    ...textResult(error.detail === undefined ? text : `${text}\n\n${error.detail}`),
    isError: true,
    _meta: { [OPERATION_KEY]: record.id, [ERROR_KEY]: error },
  };
}

export function pendingResult(session: Session, record: OperationRecord, awaited: string[]): ToolResult {
  const operation = session.view(record);
  const { id, status, progress, eta } = operation;
  const signals = awaited.map((name) => ({ name, schema: signalSchema(session, record, name) }));
  const asks = signals.map(
    ({ name, schema }) =>
      `Call ${SIGNAL_TOOL} with {"id":"${id}","name":"${name}","value":…}, where the value fits ${JSON.stringify(schema)}.`,
  );
  const text = [
    describeState(operation, awaited),
    'There is no result yet. Do not start it again.',
    ...asks,
    asks.length > 0
      ? `To wait on without sending a signal, call ${waitCall(id)}.`
      : `Call ${waitCall(id)} for the result.`,
    `${CANCEL_TOOL} stops it.`,
  ];
  return {
    ...textResult(text.join(' ')),
    structuredContent: { pending: { id, status, progress, eta, signals: asks.length > 0 ? signals : undefined } },
    _meta: { [OPERATION_KEY]: id },
  };
}

/** For a wait that an error cut short. It must not read as a failed call, or a model would start the work again. */
export function interruptedResult({ id, status }: OperationRecord, { code, message }: RaincheckError): ToolResult {
  const state =
    status === 'succeeded' ? 'succeeded, but its result could not be sent' : 'was started, but the wait for it failed';
  // The usual advice for this code is to repeat the request.
  const cause = code === 'internal' ? 'The server failed, and its log says why.' : message;
  const fix = code === 'unknown_operation' ? '' : ` Do not start it again. Call ${waitCall(id)}.`;
  return errorAbout(id, new RaincheckError(code, `Operation ${id} ${state}. ${cause}${fix}`));
}

function tooLargeResult({ id }: Result, bytes: number, maxBytes: number): ToolResult {
  const cause = `Operation ${id} succeeded, but its result has ${formatSize(bytes)}, and a message here holds ${formatSize(maxBytes)}.`;
  const fix = `Do not start it again. Run "raincheck serve" on the same store, and download /v1/operations/${id}/result from it.`;
  return errorAbout(id, new RaincheckError('too_large', `${cause} ${fix}`));
}

function errorAbout(id: string, error: RaincheckError): ToolResult {
  const result = refusalResult(error);
  return { ...result, _meta: { ...result._meta, [OPERATION_KEY]: id } };
}

function waitCall(id: string): string {
  return `${WAIT_TOOL} with {"id":"${id}"}`;
}

async function successResult(call: Call, fetched: Result): Promise<ToolResult> {
  call.reserve?.(fetched.result.length + Math.min(fetched.result.length, LONGEST_TEXT));
  const { json, links } = await withResourceLinks(call.session, fetched.result.trim());
  const bytes = Buffer.byteLength(json);
  if (bytes > (call.maxResultBytes ?? bytes)) return tooLargeResult(fetched, bytes, call.maxResultBytes as number);
  const task = taskNamed(call.session, fetched.task);
  const isWrapped = !json.startsWith('{') || (task !== undefined && schemasOf(task).output.isWrapped);
  return {
    content: [{ type: 'text', text: shortened(json.startsWith('"') ? JSON.parse(json) : json) }, ...links],
    structuredContent: new LazyJson(isWrapped ? `{"result":${json}}` : json),
    _meta: { [OPERATION_KEY]: fetched.id },
    fetched,
  };
}

function shortened(text: string): string {
  if (text.length <= LONGEST_TEXT) return text;
  const start = text.slice(0, LONGEST_TEXT).replace(/[\ud800-\udbff]$/, '');
  return `${start}\n\n[Cut after ${start.length} of ${text.length} characters. The whole result is in structuredContent.]`;
}
