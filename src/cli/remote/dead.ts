import { type Command, Option } from 'commander';
import type { DeadLetterFilter, ListFilter } from '../../client/rest-client.js';
import { RaincheckError, SetupError } from '../../protocol/errors.js';
import { addPagingFlags, hintAfterPage } from './list.js';
import { type Remote, remoteCommand } from './remote.js';
import { deadLetterTable, deadLetterView } from './views.js';

interface DeadFlags extends Omit<ListFilter, 'status'> {
  retry?: boolean;
  purge?: boolean;
  all?: boolean;
}

const FLAGS_WITHOUT_ID = ['task', 'code', 'retry', 'purge', 'all', 'limit', 'cursor'] as const;

export function addDeadCommand(program: Command): void {
  // --retry and --purge act on every match, so they refuse --limit and --cursor, which would not narrow them.
  const command = remoteCommand(program, 'dead', 'list, inspect, retry or purge dead letters (failed operations)', dead)
    .argument('[id]', 'inspect this one: its input, error and attempts')
    .option('--task <name>', 'only those of this task')
    .option('--code <code>', 'only those with this error code')
    .addOption(new Option('--retry', 'run every match again').conflicts(['purge', 'limit', 'cursor']))
    .addOption(new Option('--purge', 'delete every match').conflicts(['limit', 'cursor']))
    .addOption(new Option('--all', 'let --retry or --purge take every dead letter').conflicts(['task', 'code']));
  addPagingFlags(command);
}

async function dead(remote: Remote, id: string | undefined, flags: DeadFlags): Promise<void> {
  if (id !== undefined) return inspect(remote, id, flags);
  if (flags.retry || flags.purge) return actInBulk(remote, flags.retry ? 'retry' : 'purge', flags);
  const page = await remote.client.list({ ...flags, status: 'failed' });
  remote.print(page, deadLetterTable(page.operations));
  hintAfterPage(remote, page.operations, page.next, 'dead letters');
}

async function inspect(remote: Remote, id: string, flags: DeadFlags): Promise<void> {
  const stray = FLAGS_WITHOUT_ID.find((name) => flags[name] !== undefined);
  if (stray) {
    const fix = 'To act on one, use "raincheck retry" or "raincheck delete".';
    throw new SetupError(`--${stray} does not go with an id. ${fix}`);
  }
  const operation = await remote.client.get(id, { withInput: true });
  if (operation.status !== 'failed') {
    const cause = `Operation ${id} is not a dead letter: its status is ${operation.status}.`;
    throw new RaincheckError('conflict', `${cause} See it with "${remote.commandLine(`status ${id}`)}".`);
  }
  const attempts = await remote.client.attempts(id);
  remote.print({ ...operation, attempts }, deadLetterView(operation, attempts));
}

async function actInBulk(remote: Remote, action: 'retry' | 'purge', flags: DeadFlags): Promise<void> {
  const { count } = await remote.client.actOnDeadLetters(action, bulkFilter(action, flags));
  const verb = action === 'retry' ? 'Retried' : 'Purged';
  remote.print({ count }, `${verb} ${count} dead letter${count === 1 ? '' : 's'}.`);
}

function bulkFilter(action: string, { task, code, all }: DeadFlags): DeadLetterFilter {
  if (all) return { all };
  // An unset shell variable must not widen a purge.
  if (task === '' || code === '') throw new SetupError('--task and --code cannot be empty.');
  if (task || code) return { task, code };
  throw new SetupError(`--${action} needs --task or --code, or --all to ${action} every dead letter.`);
}
