import { createRequire } from 'node:module';
import { format } from 'node:util';
import type { pino as Pino } from 'pino';
import { type LogStyle, queueOf, setBlocking, styled, styleOf } from './output.js';

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

interface LogMethod {
  (message: string, fields?: object): void;
  (fields: object, message?: string): void;
}

export interface Log {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
  /** A log that adds these fields to every line. */
  child(fields: object, options?: { level: LogLevel }): Log;
}

/** Pino ignores arguments after the message. So fields are moved before it, and other values are formatted into it. */
export function inPinoOrder(values: unknown[]): unknown[] {
  const [message, fields] = values;
  if (typeof message !== 'string' || values.length === 1) return values;
  if (values.length === 2 && fields === undefined) return [message];
  const areFields = values.length === 2 && typeof fields === 'object' && fields !== null && !Array.isArray(fields);
  return areFields && !/%[sjoO]\b/.test(message) ? [fields, message] : [format(...values)];
}

let styleFromWorker: LogStyle | undefined;

/** For a handler process, whose standard output its worker always reads. */
export function logToWorker(style: LogStyle): void {
  styleFromWorker = style;
}

function writeLine(line: string): void {
  if (styleFromWorker === undefined) {
    queueOf('stdout').write(Buffer.from(styled(line, styleOf('stdout'))));
    return;
  }
  // Blocking writes keep a handler's last lines before a crash. It is set each time, since a child program can undo it.
  setBlocking('stdout', true);
  process.stdout.write(styled(line, styleFromWorker));
}

/** Writes to standard output: lines for people on a terminal, and JSON anywhere else. */
export function createLog(level: LogLevel): Log {
  // Loaded here, because most handler processes never log, and start faster without it.
  const pino = createRequire(import.meta.url)('pino') as typeof Pino;
  return pino(
    {
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: pino.stdSerializers.err, error: pino.stdSerializers.err },
      hooks: {
        logMethod(values, write) {
          write.apply(this, inPinoOrder(values) as typeof values);
        },
      },
    },
    { write: writeLine },
  ) as unknown as Log;
}

/** A log that passes each line's own fields through `map`. */
export function mapFields(log: Log, map: (fields: object) => object): Log {
  return (log as unknown as Pino.Logger).child({}, { formatters: { log: map } }) as unknown as Log;
}
