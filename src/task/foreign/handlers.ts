/** Handlers whose work is done in another language. Each loads its code on first use, so that imports stay fast. */
import { SetupError } from '../../protocol/errors.js';
import { parseHttpUrl } from '../../protocol/http-url.js';
import { refuseUnknownNames } from '../../protocol/suggest.js';
import type { Context } from '../context.js';
import type { CommandOptions } from './run-command.js';

/** `Result` is not checked at run time. To have it checked, give the task an `output` schema. */
export type ForeignHandler<Result> = (input: unknown, ctx: Context) => Promise<Result>;

export interface HttpOptions {
  /** Sent with every call. */
  headers?: Record<string, string>;
}

/** Runs a program for each attempt, with no shell: the input is JSON on its stdin, and the result JSON on its stdout. */
export function command<Result = unknown>(
  program: string,
  args: readonly string[] = [],
  options: CommandOptions = {},
): ForeignHandler<Result> {
  const isWord = (word: unknown): boolean => typeof word === 'string' && !word.includes('\0');
  if (!program || !isWord(program) || !Array.isArray(args) || !args.every(isWord))
    throw new SetupError("command takes a program and an array of strings, as in command('python3', ['report.py']).");
  refuseUnknownNames(options, ['cwd', 'env'], (message) => new SetupError(`command: ${message}`));
  return async (input, ctx) =>
    (await import('./run-command.js')).runCommand({ program, args, ...options }, input, ctx) as Result;
}

/** Posts the input as JSON for each attempt. The response's JSON is the result. */
export function http<Result = unknown>(url: string | URL, options: HttpOptions = {}): ForeignHandler<Result> {
  const target = parseHttpUrl(String(url));
  // The message omits the URL, which may contain a password.
  if (!target)
    throw new SetupError("http takes an http:// or https:// URL, as in http('http://localhost:8000/report').");
  refuseUnknownNames(options, ['headers'], (message) => new SetupError(`http: ${message}`));
  const { headers = {} } = options;
  for (const [name, value] of Object.entries(headers)) {
    if (!/^[\w-]+$/.test(name) || typeof value !== 'string' || !/^[ -~]*$/.test(value))
      throw new SetupError(`http: the header ${JSON.stringify(name)} needs a plain name, and one line of ASCII text.`);
  }
  return async (input, ctx) => (await import('./run-http.js')).runHttp(target, headers, input, ctx) as Result;
}
