import type { Command } from 'commander';
import type { ResultAnswer } from '../../client/rest-client.js';
import { EXIT_FAILED, EXIT_PENDING } from '../exit-codes.js';
import { type Remote, remoteCommand } from './remote.js';
import { printableJson } from './text.js';
import { errorText, statusText } from './views.js';
import { waitForOutcome } from './wait.js';

export function addResultCommand(program: Command): void {
  const exitHelp = `Exits with ${EXIT_FAILED} if it failed or was canceled, and ${EXIT_PENDING} if it is pending.`;
  remoteCommand(program, 'result <id>', "print an operation's result", result)
    .option('--wait', 'wait for the outcome')
    .addHelpText('after', exitHelp);
}

async function result(remote: Remote, id: string, { wait }: { wait?: boolean }): Promise<void> {
  showResult(remote, id, wait ? await waitForOutcome(remote.client, id) : await remote.client.result(id));
}

export function showResult(remote: Remote, id: string, answer: ResultAnswer): void {
  if (answer.kind === 'result') {
    remote.print(answer.result, printableJson(answer.result, 2));
  } else if (answer.kind === 'error') {
    remote.fail(`Operation ${id} ended with ${errorText(answer.error)}`, EXIT_FAILED);
  } else {
    const state = statusText(answer.operation);
    remote.fail(`Operation ${id} has no result yet: it is ${state}. Add --wait to wait for it.`, EXIT_PENDING);
  }
}
