import { type Command, Option } from 'commander';
import type { TokenOptions } from '../../client/rest-client.js';
import { SetupError } from '../../protocol/errors.js';
import type { TokenRequest } from '../../protocol/wire.js';
import { type Remote, remoteCommand } from './remote.js';

export function addTokenCommand(program: Command): void {
  remoteCommand(program, 'token', 'print a short-lived key for a browser', createToken)
    .addOption(new Option('--operation <id>', 'it reads, watches and cancels this operation').conflicts('task'))
    .option('--task <name>', 'it submits this task, and does the same for what it submitted')
    .option('--ttl <duration>', 'how long it works, up to 24h (default: 15m)')
    .option('--tenant <name>', 'as an admin, the tenant that it submits for');
}

async function createToken(remote: Remote, { operation, task, ttl, tenant }: TokenRequest): Promise<void> {
  if (operation === undefined && task === undefined)
    throw new SetupError('A token is for one operation or one task. Give --operation ID or --task NAME.');
  const answer = await remote.client.token({ operation, task, ttl, tenant } as TokenOptions);
  remote.print(answer, answer.token);
  remote.hint(`It expires at ${answer.expiresAt}.`);
}
