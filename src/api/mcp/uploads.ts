/** The argument `_files`. Its refusals are worded here, since the usual ones tell a caller to send multipart/form-data. */
import { INPUT_PART, type Part } from '../../operations/submit/uploads.js';
import { invalid, messageOf, RaincheckError } from '../../protocol/errors.js';
import { formatSize } from '../../protocol/size.js';
import { quote, suggest } from '../../protocol/suggest.js';
import type { AnyTaskOptions } from '../../task/options.js';
import { requireUploads, uploadsOf } from '../../task/uploads.js';
import { membersIn, stringIn } from './read.js';

const MAX_FILES = 100;
const FILES_FORM = 'Pass "_files": {"NAME": {"text": "…"}}, with "base64" in place of "text" for a binary file.';

/** `input` and `files` are JSON text. `limits` has the most bytes of each part that the task takes. */
export function uploadParts(task: string, input: string, files: string, limits: Map<string, number>): Part[] {
  if (!files.startsWith('{')) throw invalid(`"_files" must be an object. ${FILES_FORM}`);
  const names = [...limits.keys()].filter((name) => name !== INPUT_PART);
  const parts = [...membersIn(files, MAX_FILES)].map(([name, file]) => {
    if (names.includes(name)) return filePart(name, file, limits.get(name) as number);
    const fix = names.length > 0 ? suggest(name, names) : 'Leave "_files" out.';
    throw invalid(`Task "${task}" takes no file ${quote(name)}. ${fix}`);
  });
  return [partOf(INPUT_PART, Buffer.from(input)), ...parts];
}

/** Gives the advice for MCP if `error` says that a file is missing. Any other error is returned as it is. */
export function withFilesAdvice(task: AnyTaskOptions, error: unknown): unknown {
  const missing = [...uploadsOf(task)].find(([name]) => refusalWithout(task, name) === messageOf(error));
  if (!missing) return error;
  const [name, { optional }] = missing;
  return invalid(`Task "${task.name}" needs the file "${name}"${optional ? ' with this input' : ''}. ${FILES_FORM}`);
}

/** What a submit is told if it lacks only this file. An error from a checker process has nothing else to know it by. */
function refusalWithout(task: AnyTaskOptions, name: string): string | undefined {
  const others = [...uploadsOf(task).keys()].filter((each) => each !== name);
  try {
    requireUploads(task, others, () => false);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

function filePart(name: string, file: string, maxBytes: number): Part {
  const fields = membersIn(file, 8);
  const [text, base64, fileName, type] = ['text', 'base64', 'name', 'type'].map((each) => stringIn(fields.get(each)));
  if ((text === undefined) === (base64 === undefined))
    throw invalid(`The file ${quote(name)} needs its content, once. ${FILES_FORM}`);
  // Node would skip what it cannot decode, and store a damaged file.
  if (base64 !== undefined && !/^[\w+/-]*={0,2}$/.test(base64.replace(/\s+/g, '')))
    throw invalid(`The "base64" of the file ${quote(name)} is not base64. Encode it again, with no "data:" prefix.`);
  const content = text === undefined ? Buffer.from(base64 as string, 'base64') : Buffer.from(text);
  if (content.length > maxBytes) {
    const cause = `The file ${quote(name)} is past its limit of ${formatSize(maxBytes)}.`;
    throw new RaincheckError('too_large', `${cause} Send a smaller one.`);
  }
  return {
    ...partOf(name, content),
    fileName: fileName || name,
    type: type ?? (text === undefined ? undefined : 'text/plain'),
  };
}

function partOf(name: string, content: Buffer): Part {
  async function* data(): AsyncIterable<Uint8Array> {
    yield content;
  }
  return { name, data: data() };
}
