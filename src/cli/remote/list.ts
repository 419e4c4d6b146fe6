import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ListFilter } from '../../client/rest-client.js';
import { STATUSES } from '../../protocol/wire.js';
import { type Remote, remoteCommand } from './remote.js';
import { operationTable } from './views.js';

export function addListCommand(program: Command): void {
  const command = remoteCommand(program, 'list', 'list operations, newest first', list)
    .option('--task <name>', 'only those of this task')
    .addOption(new Option('--status <status>', 'only those with this status').choices(STATUSES))
    .option('--tenant <name>', 'only those of this tenant, as an admin')
    .option('--tag <tag>', 'only those with this tag', onlyOne)
    .option('--parent <id>', 'only the children of this operation or batch')
    .option('--since <time>', 'only those created then or later: an ISO time with its offset, or a date in UTC')
    .option('--until <time>', 'only those created before then');
  addPagingFlags(command);
}

/** `submit` takes several, so a second one here would be taken to narrow the list. */
function onlyOne(tag: string, earlier: string | undefined): string {
  if (earlier === undefined) return tag;
  throw new InvalidArgumentError('A list is filtered by one tag.');
}

async function list(remote: Remote, filter: ListFilter): Promise<void> {
  const page = await remote.client.list(filter);
  remote.print(page, operationTable(page.operations));
  hintAfterPage(remote, page.operations, page.next, 'operations');
}

export function addPagingFlags(command: Command): void {
  command
    .option('--limit <n>', 'how many to list at most')
    .option('--cursor <cursor>', 'go on from where an earlier list stopped');
}

export function hintAfterPage(remote: Remote, items: readonly unknown[], next: string | null, noun: string): void {
  if (next) remote.hint(`For more, repeat this with --cursor ${next}`);
  else if (items.length === 0) remote.hint(`No ${noun} found.`);
}
