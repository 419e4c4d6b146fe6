import type { Context } from '../../task/context.js';
import { type Log, mapFields } from '../../telemetry/log.js';
import type { Job } from '../messages.js';

/** What every line of an attempt has. A handler's field of such a name goes under `fields`. */
const RESERVED = ['level', 'time', 'pid', 'hostname', 'task', 'id', 'attempt', 'tenant', 'fields'];

/** `ctx.log`. */
export function attemptLog(base: Log, { task, id, attempt, tenant }: Job): Context['log'] {
  const log = withSafeFields(base.child({ task, id, attempt, tenant }), {});
  return Object.assign(log.info.bind(log) as Log['info'], log);
}

/** `bound` is kept here and not in a child of the base, so that its clashes and a line's own share one `fields`. */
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
