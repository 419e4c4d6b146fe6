/** Turns a tool's arguments into a submit. The input is stored as the text that was sent. */
import type { ServedTask } from '../../backend/catalog.js';
import type { Accepted } from '../../operations/operations.js';
import type { SubmitOptions } from '../../operations/submit/submission.js';
import { INPUT_PART, type Part } from '../../operations/submit/uploads.js';
import { invalid, RaincheckError } from '../../protocol/errors.js';
import { LazyJson, refuseLarge } from '../../protocol/json.js';
import { quote } from '../../protocol/suggest.js';
import { Reservation } from '../quotas.js';
import type { Session } from '../session.js';
import type { Call } from './call.js';
import { membersIn, stringIn, type ToolArguments } from './read.js';
import { schemasOf } from './tools.js';

const KEY_IN_META = 'raincheck/idempotencyKey';
const MAX_FILES = 100;
const FILES_FORM = 'Pass "_files": {"NAME": {"text": "…"}}, with "base64" in place of "text" for a binary file.';

export async function submitTool(call: Call, task: ServedTask, given: ToolArguments): Promise<Accepted> {
  const { session } = call;
  const input = inputOf(task, given);
  const options = optionsOf(call, task, given);
  refuseLarge(input + (given._files ?? ''), session.gateway.options.maxBodyBytes);
  try {
    if (given._files === undefined) return await session.submit(task.name, new LazyJson(input), options);
    return await submitWithFiles(session, task, options, [partOf(INPUT_PART, input), ...filesIn(given._files)]);
  } catch (error) {
    // The usual advice about a missing file is for REST, and a model could not follow it.
    const cause = error instanceof RaincheckError && /^Task \S+ needs the file "[^"]+"[^.]*\./.exec(error.message)?.[0];
    throw cause ? invalid(`${cause} ${FILES_FORM}`) : error;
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
  const given = meta[KEY_IN_META] ?? (_idempotencyKey === undefined ? undefined : (stringIn(_idempotencyKey) ?? null));
  if (typeof given !== 'string' && (given !== undefined || task.policy.guarantee === 'exactly-once')) {
    const cause = given === undefined ? `Task "${task.name}" is exactly-once` : 'An idempotency key is a string';
    throw invalid(`${cause}. Pass "_idempotencyKey": a new UUID for new work, or the same one to repeat a call.`);
  }
  const traceparent = typeof meta.traceparent === 'string' ? meta.traceparent : undefined;
  return { idempotencyKey: given, traceparent };
}

async function submitWithFiles(
  session: Session,
  task: ServedTask,
  options: SubmitOptions,
  parts: Part[],
): Promise<Accepted> {
  const { uploads } = session.operations;
  session.countSubmit();
  const buffers = new Reservation(session.gateway.quotas.streams, session.tenant);
  buffers.growTo(uploads.bufferBytes);
  return uploads.submit(session, task.name, options, () => parts).finally(() => buffers.release());
}

function filesIn(json: string): Part[] {
  if (!json.startsWith('{')) throw invalid(`"_files" must be an object. ${FILES_FORM}`);
  return [...membersIn(json, MAX_FILES)].map(([name, file]) => {
    const fields = membersIn(file, 8);
    const [text, base64, fileName, type] = ['text', 'base64', 'name', 'type'].map((each) => stringIn(fields.get(each)));
    if ((text === undefined) === (base64 === undefined))
      throw invalid(`The file ${quote(name)} needs its content, once. ${FILES_FORM}`);
    // Node would skip what it cannot decode, and store a damaged file.
    if (base64 !== undefined && !/^[\w+/-]*={0,2}$/.test(base64.replace(/\s+/g, '')))
      throw invalid(`The "base64" of the file ${quote(name)} is not base64. Encode it again, with no "data:" prefix.`);
    const content = text ?? Buffer.from(base64 as string, 'base64');
    return {
      ...partOf(name, content),
      fileName: fileName || name,
      type: type ?? (text === undefined ? undefined : 'text/plain'),
    };
  });
}

function partOf(name: string, content: string | Buffer): Part {
  async function* data(): AsyncIterable<Uint8Array> {
    yield typeof content === 'string' ? Buffer.from(content) : content;
  }
  return { name, data: data() };
}
