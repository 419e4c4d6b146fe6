import type { Command } from 'commander';
import type { RetryOptions } from '../../client/rest-client.js';
import type { Operation } from '../../protocol/wire.js';
import { readInput } from './input.js';
import { type Remote, remoteCommand } from './remote.js';
import { operationView, stepTable } from './views.js';

export function addOperationCommands(program: Command): void {
  remoteCommand(program, 'status <id>', "show an operation's status", status);
  remoteCommand(program, 'steps <id>', "list an operation's steps, as an admin", steps);
  remoteCommand(program, 'signal', 'send a signal to an operation', signal)
    .argument('<id>', "the operation's id")
    .argument('<name>', "the signal's name")
    .argument('[value]', 'JSON, @FILE, or - for standard input (default: {})');
  remoteCommand(program, 'cancel <id>', 'cancel a queued or running operation', cancel);
  remoteCommand(program, 'retry <id>', 'run a failed or canceled operation again, with all its retries', retry).option(
    '--fresh',
    'forget its steps and signals, and start from the top',
  );
  remoteCommand(program, 'delete <id>', 'delete an ended operation, with its files', remove);
}

async function status(remote: Remote, id: string): Promise<void> {
  show(remote, await remote.client.get(id));
}

async function steps(remote: Remote, id: string): Promise<void> {
  const all = await remote.client.steps(id);
  remote.print({ steps: all }, stepTable(all));
  if (all.length === 0) remote.hint('No steps found.');
}

async function signal(remote: Remote, id: string, name: string, value: string | undefined): Promise<void> {
  show(remote, await remote.client.signal(id, name, await readInput(value, 'value')));
}

async function cancel(remote: Remote, id: string): Promise<void> {
  show(remote, await remote.client.cancel(id));
}

async function retry(remote: Remote, id: string, { fresh }: RetryOptions): Promise<void> {
  show(remote, await remote.client.retry(id, { fresh }));
}

async function remove(remote: Remote, id: string): Promise<void> {
  await remote.client.delete(id);
  remote.print({ id, deleted: true }, `Deleted operation ${id}.`);
}

function show(remote: Remote, operation: Operation): void {
  remote.print(operation, operationView(operation));
}
