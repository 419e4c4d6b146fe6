import type { Command } from 'commander';
import { RECONNECT_PAUSE_MS, sleep } from '../../client/sleep.js';
import { hasEnded, type OutputPage } from '../../protocol/wire.js';
import { type Remote, remoteCommand } from './remote.js';
import { printableJson } from './text.js';

export function addOutputCommand(program: Command): void {
  remoteCommand(program, 'output <id>', 'print what an operation emitted, one JSON value a line', output).option(
    '--follow',
    'go on until the operation ends',
  );
}

async function output(remote: Remote, id: string, { follow }: { follow?: boolean }): Promise<void> {
  const { client } = remote;
  for (let after = 0; ; ) {
    const page = await client.output(id, { after, wait: follow });
    show(remote, page);
    if (page.done) return;
    if (page.next === after) {
      // An ended operation has more to read until a page says `done`.
      if (!follow && !hasEnded((await client.get(id)).status))
        return remote.hint('The operation has not ended. Add --follow to wait for more.');
      await sleep(RECONNECT_PAUSE_MS);
    }
    after = page.next;
  }
}

function show(remote: Remote, { reset, output }: OutputPage): void {
  if (reset) {
    remote.print({ type: 'reset', ...reset }, '');
    remote.hint(`Reset: output was withdrawn. Of the values so far, keep the first ${reset.keep} and drop the rest.`);
  }
  for (const each of output) remote.print({ type: 'output', ...each }, printableJson(each.value));
}
