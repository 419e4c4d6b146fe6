import type { Command } from 'commander';
import type { SubmitOptions } from '../../client/rest-client.js';
import { readInput } from './input.js';
import { type Remote, remoteCommand } from './remote.js';
import { showResult } from './result.js';
import { waitForOutcome } from './wait.js';

interface SubmitFlags extends SubmitOptions {
  wait?: boolean;
  key?: string;
}

export function addSubmitCommand(program: Command): void {
  remoteCommand(program, 'submit', 'submit an operation, and print its id', submit)
    .argument('<task>', "the task's name")
    .argument('[input]', 'JSON, @FILE, or - for standard input (default: {})')
    .option('--wait', 'wait for the outcome, and print the result instead')
    .option('--key <key>', 'an idempotency key: submits that share one are one operation (default: random)')
    .option('--sender <name>', 'the sender that numbered this submit')
    .option('--sequence <n>', "this submit's number, from 1")
    .option('--delay <duration>', 'start no sooner than this, such as 30s')
    .option('--priority <n>', 'from -100 to 100, higher first (default: 0)')
    .option('--callback <url>', 'a webhook to call when it ends');
}

async function submit(remote: Remote, task: string, input: string | undefined, flags: SubmitFlags): Promise<void> {
  const operation = await remote.client.submit(task, await readInput(input, 'input'), {
    ...flags,
    idempotencyKey: flags.key,
  });
  const { id } = operation;
  if (flags.wait) {
    // Print the id first, so that an interrupted wait can be resumed with `raincheck result`.
    remote.hint(`Waiting for operation ${id}.`);
    showResult(remote, id, await waitForOutcome(remote.client, id));
  } else {
    remote.print(operation, id);
    remote.hint(`For its result: ${remote.commandLine(`result ${id} --wait`)}`);
  }
}
