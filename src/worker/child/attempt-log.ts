import type { Context } from '../../task/context.js';
import { type Log, mapFields } from '../../telemetry/log.js';
import type { Job } from '../messages.js';

/** The fields that Raincheck puts on every line. A handler's field with one of these names goes under `fields`. */
const RESERVED = ['level', 'time', 'pid', 'hostname', 'task', 'id', 'attempt', 'tenant', 'fields'];

/** `ctx.log`. */
export function attemptLog(base: Log, { task, id, attempt, tenant }: Job): Context['log'] {
  const log = withSafeFields(base.child({ task, id, attempt, tenant }), {});
  return Object.assign(log.info.bind(log) as Log['info'], log);
}

/** `bound` is merged here, not in a child logger, so reserved names from it and from a line share one `fields`. */
function withSafeFields(log: Log, bound: object): Log {
  const lines = mapFields(log, (fields) => nestReserved({ ...bound, ...fields }));
  return {
    debug: lines.debug.bind(lines),
    info: lines.info.bind(lines),
    warn: lines.warn.bind(lines),
    error: lines.error.bind(lines),
    child: (fields, options) => withSafeFields(options ? log.child({}, options) : log, { ...bound, ...fields }),
  };
}

function nestReserved(given: object): object {
  const entries = Object.entries(given);
  const clashing = entries.filter(([name]) => RESERVED.includes(name));
  if (clashing.length === 0) return given;
  const others = entries.filter(([name]) => !RESERVED.includes(name));
  return { ...Object.fromEntries(others), fields: Object.fromEntries(clashing) };
}
