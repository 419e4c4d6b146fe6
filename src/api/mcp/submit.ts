/** Turns a tool's arguments into a submit. The input is stored as the text that was sent. */
import type { ServedTask } from '../../backend/catalog.js';
import type { Accepted } from '../../operations/operations.js';
import type { SubmitOptions } from '../../operations/submit/submission.js';
import { invalid } from '../../protocol/errors.js';
import { LazyJson, refuseLarge } from '../../protocol/json.js';
import { Reservation } from '../quotas.js';
import type { Session } from '../session.js';
import type { Call } from './call.js';
import { membersIn, stringIn, type ToolArguments } from './read.js';
import { schemasOf } from './tools.js';
import { uploadParts, withFilesAdvice } from './uploads.js';

const KEY_IN_META = 'raincheck/idempotencyKey';
const KEY_FORM = 'Pass "_idempotencyKey": a new UUID for new work, or the same one to repeat a call.';

export async function submitTool(call: Call, task: ServedTask, given: ToolArguments): Promise<Accepted> {
  const { session } = call;
  const input = inputOf(task, given);
  const options = optionsOf(call, task, given);
  refuseLarge(input + (given._files ?? ''), session.gateway.options.maxBodyBytes);
  try {
    if (given._files === undefined) return await session.submit(task.name, new LazyJson(input), options);
    return await submitWithFiles(session, task, options, input, given._files);
  } catch (error) {
    throw withFilesAdvice(task.options, error);
  }
}

function inputOf(task: ServedTask, { rest, _input }: ToolArguments): string {
  if (_input !== undefined) {
    if (rest === '{}') return _input;
    throw invalid('"_input" is the whole input, so it takes no other arguments. Pass one or the other.');
  }
  if (!schemasOf(task).input.isWrapped) return rest;
  const members = membersIn(rest, 2);
  const input = members.get('input');
  if (input !== undefined && members.size === 1) return input;
  throw invalid(`Task "${task.name}" takes its whole input as the one argument "input". Pass {"input": …}.`);
}

function optionsOf({ meta }: Call, task: ServedTask, { _idempotencyKey }: ToolArguments): SubmitOptions {
  const idempotencyKey = keyOf(meta[KEY_IN_META], _idempotencyKey);
  if (idempotencyKey === undefined && task.policy.guarantee === 'exactly-once')
    throw invalid(`Task "${task.name}" is exactly-once. ${KEY_FORM}`);
  const traceparent = typeof meta.traceparent === 'string' ? meta.traceparent : undefined;
  return { idempotencyKey, traceparent };
}

/** The key in `_meta` comes first. `argument` is JSON text. */
function keyOf(inMeta: unknown, argument: string | undefined): string | undefined {
  if ((inMeta ?? argument) === undefined) return undefined;
  const key = inMeta ?? stringIn(argument);
  if (typeof key === 'string') return key;
  throw invalid(`An idempotency key is a string. ${KEY_FORM}`);
}

async function submitWithFiles(
  session: Session,
  task: ServedTask,
  options: SubmitOptions,
  input: string,
  files: string,
): Promise<Accepted> {
  const { uploads } = session.operations;
  session.countSubmit();
  const buffers = new Reservation(session.gateway.quotas.streams, session.tenant);
  buffers.growTo(uploads.bufferBytes);
  return uploads
    .submit(session, task.name, options, (limits) => uploadParts(task.name, input, files, limits))
    .finally(() => buffers.release());
}
