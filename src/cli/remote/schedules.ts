import { type Command, Option } from 'commander';
import type { ScheduleFilter, TenantOption } from '../../client/rest-client.js';
import { messageOf, SetupError } from '../../protocol/errors.js';
import { decodeText } from '../../protocol/json.js';
import type { Schedule, ScheduleRequest } from '../../protocol/wire.js';
import { readInput } from './input.js';
import { addPagingFlags, hintAfterPage } from './list.js';
import { type Remote, remoteCommand } from './remote.js';
import { printable, shorten, table } from './text.js';

const INPUT_WIDTH = 40;

type PutFlags = TenantOption & Pick<ScheduleRequest, 'timezone' | 'missed'>;

export function addScheduleCommands(program: Command): void {
  const schedules = program.command('schedules').description('list, put or delete the schedules made at run time');
  addPagingFlags(remoteCommand(schedules, 'list', 'list schedules, with their next ticks', list, { isDefault: true }));
  remoteCommand(schedules, 'put', 'make a schedule, or replace the one of that name', put)
    .argument('<name>', "the schedule's name")
    .argument('<task>', "the task's name")
    .argument('<cron>', 'five fields in quotes, such as "30 6 * * *", or six with the seconds first')
    .argument('[input]', 'JSON, @FILE, or - for standard input (default: {})')
    .option('--timezone <zone>', 'an IANA name, such as Europe/Paris (default: UTC)')
    .addOption(
      new Option('--missed <rule>', 'for late ticks: run the latest, or skip them').choices(['latest', 'skip']),
    );
  remoteCommand(schedules, 'delete <name>', 'delete a schedule', remove);
  for (const command of schedules.commands) command.option('--tenant <name>', "as an admin, this tenant's schedules");
}

async function list(remote: Remote, filter: ScheduleFilter): Promise<void> {
  const page = await remote.client.listSchedules(filter);
  remote.print(page, scheduleTable(page.schedules));
  hintAfterPage(remote, page.schedules, page.next, 'schedules');
}

async function put(
  remote: Remote,
  name: string,
  task: string,
  cron: string,
  input: string | undefined,
  { timezone, missed, tenant }: PutFlags,
): Promise<void> {
  // The input is spliced in as text, since parsing it would round big integers before the server saw them.
  const fields = JSON.stringify({ task, cron, timezone, missed }).slice(0, -1);
  const schedule = await remote.client.putSchedule(name, `${fields},"input":${await inputText(input)}}`, { tenant });
  remote.print(schedule, scheduleTable([schedule]));
}

async function inputText(argument: string | undefined): Promise<string> {
  const bytes = await readInput(argument, 'input');
  try {
    const text = bytes ? decodeText(bytes) : '{}';
    JSON.parse(text);
    return text;
  } catch (error) {
    throw new SetupError(`The input is not JSON (${printable(messageOf(error))}). Correct it.`);
  }
}

async function remove(remote: Remote, name: string, { tenant }: TenantOption): Promise<void> {
  await remote.client.deleteSchedule(name, { tenant });
  remote.print({ name, deleted: true }, `Deleted schedule ${name}.`);
}

function scheduleTable(schedules: readonly Schedule[]): string {
  const rows = schedules.map(({ name, task, cron, timezone, next, input }) => {
    return [name, task, cron, timezone, next ?? 'never', shorten(JSON.stringify(input), INPUT_WIDTH)];
  });
  return rows.length === 0 ? '' : table([['NAME', 'TASK', 'CRON', 'TIMEZONE', 'NEXT', 'INPUT'], ...rows]);
}
