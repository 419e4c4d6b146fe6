/** `replay`: lists the submits that the broker still holds, or sends them again. */
import { isUtf8 } from 'node:buffer';
import type { Command } from 'commander';
import { type Settings, toggle, type Values } from '../app/setting-kinds.js';
import { CORE_SETTINGS } from '../app/settings.js';
import type { RetainedSubmit } from '../broker/broker.js';
import { replaySubmits } from '../broker/open.js';
import { SetupError } from '../protocol/errors.js';
import { addFlags } from './flags.js';
import { printable, printableJson, shorten } from './remote/text.js';
import { parseStart } from './replay-start.js';

const SETTINGS = {
  broker: { ...CORE_SETTINGS.broker, help: 'kafka://…' },
  namespace: CORE_SETTINGS.namespace,
  json: { ...toggle, help: 'print one line of JSON' },
} satisfies Settings;

interface ReplayFlags {
  from: string;
  run?: boolean;
}

/** An output format, in parts. Output is written page by page, because the history may not fit in memory. */
interface Format {
  head: string;
  item(submit: RetainedSubmit): string;
  separator: string;
  tail: string;
  empty: string;
}

const MESSAGE_WIDTH = 100;
const row = (partition: unknown, offset: unknown, time: string, message: string): string =>
  `${`${partition}`.padEnd(9)}  ${`${offset}`.padEnd(10)}  ${time.padEnd(24)}  ${message}\n`;

const AS_TABLE: Format = {
  head: row('PARTITION', 'OFFSET', 'TIME', 'MESSAGE'),
  item({ partition, offset, time, body }) {
    const start = body.toString('utf8', 0, 4 * (MESSAGE_WIDTH + 1));
    return row(partition, offset, time.toISOString(), printable(shorten(start, MESSAGE_WIDTH)));
  },
  separator: '',
  tail: '',
  empty: '',
};

const AS_JSON: Format = {
  head: '{"submits":[',
  item: ({ body, ...place }) =>
    printableJson({ ...place, ...(isUtf8(body) ? { body: body.toString() } : { base64: body.toString('base64') }) }),
  separator: ',',
  tail: ']}\n',
  empty: '{"submits":[]}\n',
};

export function addReplayCommand(program: Command): void {
  // These two flags have no environment variables, so nothing runs again unless the command line says so.
  const command = program
    .command('replay')
    .description("list the submits in Kafka's past, or submit them again")
    .requiredOption('--from <start>', 'an offset, a time such as 2026-01-05T10:00:00Z, or how long ago, such as 2h')
    .option('--run', 'submit them again');
  const flags = addFlags(command, SETTINGS);
  command.addHelpText('after', 'The exceptions are --from and --run.');
  command.action((replayFlags: ReplayFlags) => replay(replayFlags, flags()));
}

async function replay(
  { from, run = false }: ReplayFlags,
  { broker, namespace, json }: Values<typeof SETTINGS>,
): Promise<void> {
  const start = parseStart(from.trim(), Date.now());
  if (broker === undefined) throw new SetupError('A replay reads from Kafka. Give it --broker kafka://HOST:PORT.');
  const format = json ? AS_JSON : AS_TABLE;
  // A closed pipe, as from `head`, ends a listing but must not interrupt --run.
  process.stdout.on('error', () => run || process.exit());
  let count = 0;
  let last: RetainedSubmit | undefined;
  try {
    for await (const page of replaySubmits({ url: broker, namespace, from: start, run })) {
      process.stdout.write(page.map((each) => (count++ ? format.separator : format.head) + format.item(each)).join(''));
      last = page.at(-1) ?? last;
    }
  } catch (error) {
    if (run && last && error instanceof SetupError) {
      error.message += ` Those up to offset ${last.offset} were sent again, and the next few may have been.`;
    }
    throw error;
  }
  process.stdout.write(count > 0 ? format.tail : format.empty);
  if (!json) console.error(summary(count, run));
}

function summary(count: number, run: boolean): string {
  if (count === 0) return 'No submits found.';
  if (!run) return `Found ${count}. To submit them again, add --run.`;
  return `Sent ${count} again. One whose key, sender number or identity is still known will not run twice.`;
}
