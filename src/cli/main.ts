#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { toggle } from '../app/setting-kinds.js';
import {
  CORE_SETTINGS,
  LISTEN_SETTINGS,
  METRICS_SETTINGS,
  REMOTE_SETTINGS,
  STORE_SETTINGS,
  WORK_SETTINGS,
} from '../app/settings.js';
import { RaincheckError, SetupError } from '../protocol/errors.js';
import { addEnvFile, namedEnvFiles } from './env-file.js';
import { EXIT_HELP, exitCodeOf } from './exit-codes.js';
import { addFlags } from './flags.js';
import { addMcpCommand } from './mcp.js';
import { addRemoteCommands } from './remote/index.js';
import { addReplayCommand } from './replay.js';

const { version, description } = createRequire(import.meta.url)('../../package.json') as Record<string, string>;
const program = new Command('raincheck').description(`${description}`).version(`${version}`);
const TASKS_FILE_HELP = 'a TypeScript or JavaScript file that exports tasks; optional with --upstream';

program.addHelpText('after', EXIT_HELP);
program
  .command('init')
  .description('write a first tasks file')
  .argument('[file]', 'where to write it', 'tasks.ts')
  .action(async (file: string) => (await import('./init.js')).init(file));

// `serve` and `work` import the server only when they run, so that the client commands start quickly. They call
// `process.exit`, because a tasks file may have left timers or connections open.
const serve = program
  .command('serve')
  .description('serve the API, with workers beside it')
  .argument('[tasks-file]', TASKS_FILE_HELP);
const serveFlags = addFlags(serve, {
  ...LISTEN_SETTINGS,
  ...CORE_SETTINGS,
  ...WORK_SETTINGS,
  watch: { ...toggle, help: 'restart when .env or code beside the tasks file changes, for development' },
});
serve.action(async (file: string | undefined) => {
  const flags = serveFlags();
  if (flags.watch && file !== undefined)
    await (await import('./watch.js')).serveAndWatch(file, flags.logLevel, namedEnvFiles(serve));
  else await (await import('./serve.js')).serve(file, flags);
  process.exit(0);
});

const work = program
  .command('work')
  .description('run workers alone, against a shared store or through a gateway')
  .argument('[tasks-file]', TASKS_FILE_HELP);
const workFlags = addFlags(work, { ...REMOTE_SETTINGS, ...CORE_SETTINGS, ...WORK_SETTINGS, ...METRICS_SETTINGS });
work.action(async (file: string | undefined) => {
  const flags = workFlags();
  const typed = work.opts();
  // A typed --store wins over a URL in a variable.
  const isRemote = flags.workerUrl !== undefined && ('url' in typed || !('store' in typed));
  if (isRemote) await (await import('./work-remotely.js')).workRemotely(file, flags, Object.keys(typed));
  else await (await import('./serve.js')).work(file, flags);
  process.exit(0);
});

const migrate = program.command('migrate').description("create or upgrade the store's schema, and do nothing else");
const migrateFlags = addFlags(migrate, STORE_SETTINGS);
migrate.action(async () => (await import('./migrate.js')).migrate(migrateFlags()));

addMcpCommand(program);
addReplayCommand(program);
addRemoteCommands(program);
for (const command of program.commands) if (command.name() !== 'init') addEnvFile(command);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof RaincheckError || error instanceof SetupError)) throw error;
  process.stderr.write(`${error.message}\n`, () => process.exit(exitCodeOf(error)));
}
