import { type Command, Option } from 'commander';
import type { ListFilter } from '../../client/rest-client.js';
import { type OperationList, STATUSES } from '../../protocol/wire.js';
import { type Remote, remoteCommand } from './remote.js';
import { operationTable } from './views.js';

export function addListCommand(program: Command): void {
  const command = remoteCommand(program, 'list', 'list operations, newest first', list)
    .option('--task <name>', 'only those of this task')
    .addOption(new Option('--status <status>', 'only those with this status').choices(STATUSES));
  addPagingFlags(command);
}

async function list(remote: Remote, filter: ListFilter): Promise<void> {
  const page = await remote.client.list(filter);
  remote.print(page, operationTable(page.operations));
  hintAfterPage(remote, page, 'operations');
}

export function addPagingFlags(command: Command): void {
  command
    .option('--limit <n>', 'how many to list at most')
    .option('--cursor <cursor>', 'go on from where an earlier list stopped');
}

export function hintAfterPage(remote: Remote, { operations, next }: OperationList, noun: string): void {
  if (next) remote.hint(`For more, repeat this with --cursor ${next}`);
  else if (operations.length === 0) remote.hint(`No ${noun} found.`);
}
