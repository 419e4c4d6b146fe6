/** Starts the built command line. The lab uses this file too, so it must not import vitest. */
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Defer, type ProgramOptions, startProgram } from '../services/program.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const CLI = join(ROOT, 'dist/cli/main.js');
const READY = { serve: /listening on (http:\/\/[\w.:[\]]+)/, work: /working/ };

/**
 * With only these AWS variables set, the SDK's credential chain finds no keys and makes no requests. By default it
 * would read the user's own credential files, and then call EC2's metadata address.
 */
export const NO_AWS_ACCOUNT = {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: join(ROOT, 'test/rig/empty-aws-config'),
  AWS_SHARED_CREDENTIALS_FILE: join(ROOT, 'test/rig/empty-aws-config'),
};

export interface RaincheckOptions extends ProgramOptions {
  /** The script to run. Default: this checkout's build. */
  cli?: string;
  nodeFlags?: string[];
  stdin?: string | Uint8Array;
}

export function startRaincheck(args: string[], defer: Defer, options: RaincheckOptions) {
  const { cli = CLI, nodeFlags = [], stdin, ...spawning } = options;
  // A variable in the user's shell could otherwise point the process at a real store or bucket.
  const inherited = Object.entries(process.env).filter(([name]) => !/^(RAINCHECK|AWS)_/.test(name));
  const env = { ...Object.fromEntries(inherited), ...NO_AWS_ACCOUNT, ...options.env };
  const program = startProgram(process.execPath, [...nodeFlags, cli, ...args], defer, { ...spawning, env });
  program.stdin.end(stdin);
  /** Waits until `serve` or `work` is ready. For `serve`, it resolves to the URL. */
  const ready = async () => (await program.printed(READY[args[0]]))[1];
  return { ...program, ready };
}
