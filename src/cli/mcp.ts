/**
 * `raincheck mcp`: serves MCP over standard input and output. A tasks file, an addon or a program that one starts can write
 * to descriptor 1 in ways that no patch of `process.stdout` would catch. So the server runs in a child process whose
 * descriptor 1 is standard error, and this process only relays the protocol, on two further pipes.
 */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import type { Command } from 'commander';
import type { Settings, Values } from '../app/setting-kinds.js';
import { CORE_SETTINGS, GATEWAY_SETTINGS, WORK_SETTINGS } from '../app/settings.js';
import { DEFAULT_TENANT, isTenant, TENANT_FORM } from '../operations/caller.js';
import { SetupError } from '../protocol/errors.js';
import { nodeOptions } from '../task/node-flags.js';
import { namedEnvFiles } from './env-file.js';
import { addFlags } from './flags.js';

const { mcpWait, pollLimit, submitLimit, maxRequests } = GATEWAY_SETTINGS;

const MCP_SETTINGS = {
  tenant: {
    placeholder: 'name',
    form: `${TENANT_FORM}, other than "${DEFAULT_TENANT}"`,
    parse: (value: string) => (isTenant(value) && value !== DEFAULT_TENANT ? value : undefined),
    help: 'give the client the rights of this tenant (default: those of an admin)',
  },
  mcpWait,
  pollLimit,
  submitLimit,
  maxRequests,
  ...CORE_SETTINGS,
  ...WORK_SETTINGS,
  // Clients kill a server that has not gone a few seconds after they close its input.
  grace: { ...CORE_SETTINGS.grace, fallback: '1s' },
} satisfies Settings;

/** The child's one message. It is not sent as arguments, where `ps` would show a store's password. */
export interface McpSetup {
  tasksFile: string;
  flags: Values<typeof MCP_SETTINGS>;
}

export function addMcpCommand(program: Command): void {
  const command = program
    .command('mcp')
    .description('serve the tasks as MCP tools over standard input and output, with workers beside them')
    .argument('<tasks-file>', 'a TypeScript or JavaScript file that exports tasks');
  const flags = addFlags(command, MCP_SETTINGS);
  let tasksFile = '';
  // This hook comes before the one that reads `.env`.
  command.hook('preAction', () => {
    tasksFile = resolve(command.args[0] as string);
    const envFiles = namedEnvFiles(command)?.map((file) => resolve(file));
    command.setOptionValue('envFile', envFiles);
    process.chdir(projectFolderOf(tasksFile));
  });
  command.action(async () => process.exit(await relay({ tasksFile, flags: flags() })));
}

/** A client starts its servers in any folder, often `/`. This is the one in which the user would run `serve`. */
function projectFolderOf(tasksFile: string): string {
  if (!statSync(tasksFile, { throwIfNoEntry: false })?.isFile()) {
    const fix = 'Give its absolute path, since a client may start this command in any folder.';
    throw new SetupError(`There is no tasks file at ${tasksFile}. ${fix}`);
  }
  for (let folder = dirname(tasksFile); ; folder = dirname(folder)) {
    if (existsSync(join(folder, 'package.json'))) return folder;
    if (folder === dirname(folder)) return dirname(tasksFile);
  }
}

/** Resolves to the server's exit code, once all of its output has been passed on. */
async function relay(setup: McpSetup): Promise<number> {
  const entry = createRequire(import.meta.url).resolve('#built/cli/mcp-main.js');
  const server = fork(entry, [], { ...nodeOptions(), stdio: ['ignore', 2, 2, 'pipe', 'pipe', 'ipc'] });
  const [requests, answers] = server.stdio.slice(3) as [Writable, Readable];
  server.send(setup, () => undefined);
  process.stdin.pipe(requests.on('error', () => undefined));
  answers.pipe(process.stdout, { end: false });
  // The client has gone.
  process.stdout.on('error', () => {
    answers.resume();
    requests.end();
  });
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => server.kill(signal));
  const [[code]] = await Promise.all([once(server, 'exit'), once(answers, 'close')]);
  await new Promise((written) => process.stdout.write('', written));
  return code ?? 1;
}
