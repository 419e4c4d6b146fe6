import type { Command } from 'commander';
import { remoteCommand } from './remote.js';
import { operationView } from './views.js';

/** These commands print the operation's state after the call. */
const STATUS_COMMANDS = [
  { name: 'status', method: 'get', description: "show an operation's status" },
  { name: 'cancel', method: 'cancel', description: 'cancel a queued or running operation' },
  { name: 'retry', method: 'retry', description: 'run a failed or canceled operation again, with fresh retries' },
] as const;

export function addOperationCommands(program: Command): void {
  for (const { name, method, description } of STATUS_COMMANDS) {
    remoteCommand(program, `${name} <id>`, description, async (remote, id: string) => {
      const operation = await remote.client[method](id);
      remote.print(operation, operationView(operation));
    });
  }

  remoteCommand(program, 'delete <id>', 'delete an ended operation, with its files', async (remote, id: string) => {
    await remote.client.delete(id);
    remote.print({ id, deleted: true }, `Deleted operation ${id}.`);
  });
}
