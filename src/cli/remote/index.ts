import type { Command } from 'commander';
import { addDeadCommand } from './dead.js';
import { addListCommand } from './list.js';
import { addLogsCommand } from './logs.js';
import { addOperationCommands } from './operation.js';
import { addOutputCommand } from './output.js';
import { addResultCommand } from './result.js';
import { addScheduleCommands } from './schedules.js';
import { addStatsCommands } from './stats.js';
import { addSubmitCommand } from './submit.js';
import { addTokenCommand } from './token.js';

/** Adds the commands that talk to a running server. */
export function addRemoteCommands(program: Command): void {
  addSubmitCommand(program);
  addResultCommand(program);
  addOutputCommand(program);
  addLogsCommand(program);
  addOperationCommands(program);
  addListCommand(program);
  addDeadCommand(program);
  addScheduleCommands(program);
  addTokenCommand(program);
  addStatsCommands(program);
}
