import { type Command, Option } from 'commander';
import type { RestClient, SubmitOptions } from '../../client/rest-client.js';
import { RaincheckError, SetupError } from '../../protocol/errors.js';
import type { Operation, Progress } from '../../protocol/wire.js';
import { openBatch } from './batch-file.js';
import { readInput } from './input.js';
import { uploadLine } from './progress-line.js';
import { type Remote, remoteCommand } from './remote.js';
import { showResult } from './result.js';
import { drawStatusLine, eraseStatusLine } from './status-line.js';
import { formOf } from './uploads.js';
import { waitForOutcome } from './wait.js';

const REDRAW_MS = 100;

interface SubmitFlags extends SubmitOptions {
  wait?: boolean;
  key?: string;
  file?: string[];
  batch?: string;
  tag?: string[];
}

export function addSubmitCommand(program: Command): void {
  remoteCommand(program, 'submit', 'submit an operation, and print its id', submit)
    .argument('<task>', "the task's name")
    .argument('[input]', 'JSON, @FILE, or - for standard input (default: {})')
    .option('--file <name=path>', 'a file for the upload of that name; may be repeated', collect)
    .addOption(
      new Option(
        '--batch <file>',
        'run it for each input in JSON Lines or a JSON array; - is standard input',
      ).conflicts('file'),
    )
    .option('--wait', 'wait for the outcome, and print the result instead')
    .option('--key <key>', 'an idempotency key: submits that share one are one operation (default: random)')
    .option('--sender <name>', 'the sender that numbered this submit')
    .option('--sequence <n>', "this submit's number, from 1")
    .option('--delay <duration>', 'start no sooner than this, such as 30s')
    .addOption(new Option('--at <time>', 'start at this time, such as 2027-03-01T09:00:00+01:00').conflicts('delay'))
    .option('--tag <tag>', 'a tag to find it by; may be repeated', collect)
    .option('--priority <n>', 'from -100 to 100, higher first (default: 0)')
    .option('--callback <url>', 'a webhook to call when it ends');
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

async function submit(remote: Remote, task: string, input: string | undefined, flags: SubmitFlags): Promise<void> {
  const operation = await send(remote.client, task, input, flags);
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

async function send(
  client: RestClient,
  task: string,
  input: string | undefined,
  flags: SubmitFlags,
): Promise<Operation> {
  const options = { ...flags, idempotencyKey: flags.key, tags: flags.tag };
  if (flags.batch !== undefined) {
    if (input !== undefined) throw new SetupError('--batch gives the inputs, so leave out the one after the task.');
    return sendBatch(client, task, flags.batch, options);
  }
  const json = await readInput(input, 'input');
  if (!flags.file) return client.submit(task, json, options);
  const form = await formOf(json, flags.file);
  return withBar((onUpload) => client.upload(task, form, { ...options, onUpload }));
}

async function sendBatch(client: RestClient, task: string, path: string, options: SubmitOptions): Promise<Operation> {
  const { lines, isArray } = await openBatch(path);
  try {
    return await withBar((onUpload) => client.batch(task, lines, { ...options, onUpload }));
  } catch (error) {
    if (isArray && error instanceof RaincheckError) error.message = error.message.replace(/^Line /, 'Input ');
    throw error;
  }
}

function withBar(upload: (onUpload: (progress: Progress) => void) => Promise<Operation>): Promise<Operation> {
  let drawnAt = Number.NEGATIVE_INFINITY;
  return upload((progress) => {
    if (performance.now() - drawnAt < REDRAW_MS && progress.done !== progress.total) return;
    drawnAt = performance.now();
    drawStatusLine(uploadLine(progress));
  }).finally(eraseStatusLine);
}
