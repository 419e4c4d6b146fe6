import type { Command } from 'commander';
import { RECONNECT_PAUSE_MS, sleep } from '../../client/sleep.js';
import type { LogLine } from '../../protocol/wire.js';
import { type Remote, remoteCommand } from './remote.js';
import { printable } from './text.js';

export function addLogsCommand(program: Command): void {
  remoteCommand(program, 'logs <id>', "print an operation's stored log lines, as an admin", logs).option(
    '--follow',
    'go on until the operation ends',
  );
}

async function logs(remote: Remote, id: string, { follow }: { follow?: boolean }): Promise<void> {
  for (let after = 0; ; await sleep(RECONNECT_PAUSE_MS)) {
    const page = await remote.client.logs(id, { after, wait: follow });
    for (const line of page.logs) remote.print(line, lineText(line));
    after = page.next;
    if (follow && !page.done) continue;
    if (after === 0) remote.hint('No log lines found.');
    return;
  }
}

function lineText({ time, level, attempt, message, fields }: LogLine): string {
  const details = Object.keys(fields).length > 0 ? `  ${JSON.stringify(fields)}` : '';
  return printable(`${time}  ${level.padEnd(5)}  attempt ${attempt}  ${message}${details}`);
}
