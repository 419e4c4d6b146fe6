import { logLine } from '../../output/log-line.js';
import type { LogLine } from '../../protocol/wire.js';
import type { Context } from '../../task/context.js';
import { type Log, mapFields } from '../../telemetry/log.js';
import { LogLines } from './log-lines.js';
import type { Run } from './run.js';

/** The fields that Raincheck puts on every line. A handler's field with one of these names goes under `fields`. */
const RESERVED = ['level', 'time', 'pid', 'hostname', 'task', 'id', 'attempt', 'tenant', 'fields'];

/** `ctx.log`. */
export function attemptLog(run: Run): Context['log'] {
  const { task, id, attempt, tenant } = run.job;
  const log = withSafeFields(run, run.resources.log.child({ task, id, attempt, tenant }), {});
  return Object.assign(log.info.bind(log) as Log['info'], log);
}

/** `bound` is merged here, not in a child logger, so reserved names from it and from a line share one `fields`. */
function withSafeFields(run: Run, log: Log, bound: object): Log {
  const lines = mapFields(log, (fields) => nestReserved({ ...bound, ...fields }));
  const method =
    (level: LogLine['level']) =>
    (...values: unknown[]): void => {
      store(run, level, bound, values);
      Reflect.apply(lines[level], lines, values);
    };
  return {
    debug: method('debug'),
    info: method('info'),
    warn: method('warn'),
    error: method('error'),
    child: (fields, options) => withSafeFields(run, options ? log.child({}, options) : log, { ...bound, ...fields }),
  };
}

/** `--log-level` hides nothing here but debug lines, which would otherwise push out the rest, and cost every handler. */
function store(run: Run, level: LogLine['level'], bound: object, values: unknown[]): void {
  if (run.ended || (level === 'debug' && run.resources.setup.logLevel !== 'debug')) return;
  run.logLines ??= new LogLines(run.channel, run.job.key);
  run.logLines.add(logLine(level, run.job.attempt, bound, values));
}

function nestReserved(given: object): object {
  const entries = Object.entries(given);
  const clashing = entries.filter(([name]) => RESERVED.includes(name));
  if (clashing.length === 0) return given;
  const others = entries.filter(([name]) => !RESERVED.includes(name));
  return { ...Object.fromEntries(others), fields: Object.fromEntries(clashing) };
}
