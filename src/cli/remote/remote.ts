import type { Command, CommandOptions } from 'commander';
import { RestClient } from '../../client/rest-client.js';
import { RaincheckError } from '../../protocol/errors.js';
import { serverUrl } from './server-url.js';
import { printable, printableJson } from './text.js';

/** Long enough for a server to restart. */
const RETRY_FOR_MS = 15_000;

/** Declares a client command. `action` receives the server that the flags name, then the arguments, then the flags. */
export function remoteCommand<Args extends unknown[]>(
  program: Command,
  usage: string,
  description: string,
  action: (remote: Remote, ...args: Args) => Promise<void>,
  options?: CommandOptions,
): Command {
  const command = program
    .command(usage, options)
    .description(description)
    .option('--url <url>', 'the server (default: the local one, env: RAINCHECK_URL)')
    .option('--json', 'print one line of JSON (env: RAINCHECK_JSON)')
    .addHelpText('after', '\nIf the server needs an API key, set RAINCHECK_KEY.');
  return command.action(async (...args) => {
    try {
      await action(new Remote(command.opts()), ...(args as Args));
    } catch (error) {
      // The server's message may quote a caller's text, which could hold terminal escapes.
      if (error instanceof RaincheckError) error.message = printable(error.message);
      throw error;
    }
  });
}

/** A command's server and its output. Stdout carries only the answer, so that it can be piped. */
export class Remote {
  readonly client: RestClient;
  readonly #json: boolean;
  readonly #urlFlag: string;

  constructor(flags: { url?: string; json?: boolean }) {
    const url = serverUrl(flags.url, process.env);
    const key = process.env.RAINCHECK_KEY?.trim();
    this.client = new RestClient({ url, key, retryFor: RETRY_FOR_MS, failFast: true });
    this.#json = flags.json ?? /^(1|true)$/i.test(process.env.RAINCHECK_JSON ?? '');
    this.#urlFlag = flags.url === undefined ? '' : ` --url ${url}`;
  }

  /** Prints `value` with --json, and otherwise `readable`, unless that is empty. */
  print(value: unknown, readable: string): void {
    const text = this.#json ? printableJson(value) : readable;
    if (text) console.log(text);
  }

  hint(text: string): void {
    if (!this.#json) console.error(printable(text));
  }

  fail(text: string, exitCode: number): void {
    console.error(printable(text));
    process.exitCode = exitCode;
  }

  /** A command to suggest, which reaches the same server as this one did. */
  commandLine(words: string): string {
    return `raincheck ${words}${this.#urlFlag}`;
  }
}
