/** Converts pages of output and of logs to their messages. */
import type { LogsRead } from '../../operations/read/logs.js';
import type { OutputRead } from '../../operations/read/output.js';
import type { LogLine } from '../../protocol/wire.js';
import { timestamp } from './operation.js';
import { toWellFormed } from './status.js';
import { valueIfCarried } from './value.js';

export function toOutputMessage({ reset, values, next, done }: OutputRead): object {
  const output = values.map(({ position, text }) => ({ position, value: valueIfCarried(JSON.parse(text)) }));
  return { reset: reset && { keep: reset.keep }, output, next, done };
}

export function toLogsMessage({ lines, next, done }: LogsRead): object {
  return { logs: lines.map((line) => toLineMessage(JSON.parse(line))), next, done };
}

function toLineMessage({ time, level, message, attempt, fields }: LogLine): object {
  return {
    time: timestamp(time),
    level,
    message: toWellFormed(message),
    attempt,
    fields: valueIfCarried(fields)?.structValue,
  };
}
