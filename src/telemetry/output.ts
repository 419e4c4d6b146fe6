/** This process's standard output and error, written so that no reader can hold up its work or its exit. */
import { fstatSync, writeSync } from 'node:fs';
import { hostname } from 'node:os';
import { messageOf } from '../protocol/errors.js';
import { LineBuffer, OutputQueue } from './output-queue.js';
import { pretty } from './pretty.js';

export const STREAMS = ['stdout', 'stderr'] as const;
export type StreamName = (typeof STREAMS)[number];

/** How log lines are written: as JSON, or for people. */
export type LogStyle = 'json' | 'plain' | 'colors';

const DESCRIPTORS = { stdout: 1, stderr: 2 };
const TITLES = { stdout: 'standard output', stderr: 'standard error' };
/** How long an exit waits for readers to take the queued lines. */
const EXIT_MS = 1000;

let queues: Record<StreamName, OutputQueue> | undefined;
let captured = false;

export function styleOf(name: StreamName): LogStyle {
  if (!process[name].isTTY) return 'json';
  return process[name].hasColors() ? 'colors' : 'plain';
}

export function styled(jsonLine: string, style: LogStyle): string {
  return style === 'json' ? jsonLine : pretty(jsonLine, style === 'colors');
}

export function queueOf(name: StreamName): OutputQueue {
  if (!queues) {
    const stdout = openQueue('stdout');
    // After 2>&1 they need one queue, or a line of one could land inside a long line of the other.
    queues = { stdout, stderr: !replacedWrite('stderr') && areOneFile() ? stdout : openQueue('stderr') };
    process.on('exit', drain);
  }
  return queues[name];
}

/** Routes writes to `process.stdout` and `process.stderr`, such as `console`'s, through the queues too. */
export function captureOutput(applies: () => boolean = () => true): void {
  if (captured) return;
  captured = true;
  for (const name of STREAMS) {
    const stream = process[name];
    const queue = queueOf(name);
    const lines = new LineBuffer((whole) => queue.write(whole));
    const write = stream.write.bind(stream) as (...values: unknown[]) => boolean;
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      if (!applies()) return write(chunk, ...rest);
      const encoding = typeof rest[0] === 'string' ? (rest[0] as BufferEncoding) : undefined;
      lines.write(typeof chunk === 'string' ? Buffer.from(chunk, encoding) : Buffer.from(chunk));
      const done = rest.at(-1);
      if (typeof done === 'function') process.nextTick(done, null);
      return true;
    };
    process.prependListener('exit', () => lines.end());
  }
}

/** Node has no public call for this. A file has no handle, and never waits for a reader. */
export function setBlocking(name: StreamName, blocking: boolean): void {
  (process[name] as { _handle?: { setBlocking?(blocking: boolean): void } })._handle?.setBlocking?.(blocking);
}

function openQueue(name: StreamName): OutputQueue {
  const replaced = replacedWrite(name);
  return new OutputQueue({
    write(bytes) {
      // The program's own write is under way, and may have stopped within a line.
      if (process[name].writableLength > 0) return 0;
      // Each time, since any process that inherits the descriptor can change it.
      setBlocking(name, false);
      if (replaced) {
        replaced(bytes.toString());
        return bytes.length;
      }
      try {
        return writeSync(DESCRIPTORS[name], bytes);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return 0;
        throw error;
      }
    },
    notice: (dropped) => droppedLine(name, dropped, name),
    failed(error) {
      const message = `Cannot write to ${TITLES[name]} (${messageOf(error)}). Work goes on, and its lines are dropped.`;
      writeToOther(name, (other) => warning(message, {}, other));
    },
  });
}

/** pm2's cluster mode collects a program's output by replacing this method, and never reads the descriptor. */
function replacedWrite(name: StreamName): ((text: string) => unknown) | undefined {
  const stream = process[name];
  return Object.hasOwn(stream, 'write') ? stream.write.bind(stream) : undefined;
}

function areOneFile(): boolean {
  const [out, error] = STREAMS.map((name) => fstatSync(DESCRIPTORS[name], { bigint: true }));
  return out?.ino !== 0n && out?.ino === error?.ino && out?.dev === error?.dev;
}

/** No timer fires during an exit, so this blocks while it waits. */
function drain(): void {
  const pause = new Int32Array(new SharedArrayBuffer(4));
  const all = STREAMS.map(queueOf);
  for (const until = performance.now() + EXIT_MS; performance.now() < until; Atomics.wait(pause, 0, 0, 1)) {
    for (const queue of all) queue.flush();
    if (all.every((queue) => queue.queuedBytes === 0)) break;
  }
  for (const name of STREAMS) {
    const { unwritten } = queueOf(name);
    if (unwritten > 0) writeToOther(name, (other) => droppedLine(name, unwritten, other));
  }
}

function writeToOther(name: StreamName, lineFor: (other: StreamName) => string): void {
  const other = name === 'stdout' ? 'stderr' : 'stdout';
  if (queueOf(other) === queueOf(name)) return;
  queueOf(other).write(Buffer.from(lineFor(other)));
}

function droppedLine(name: StreamName, dropped: number, to: StreamName): string {
  const count = dropped === 1 ? '1 line' : `${dropped} lines`;
  return warning(`Dropped ${count}, because ${TITLES[name]} was not being read.`, { dropped }, to);
}

function warning(msg: string, fields: object, to: StreamName): string {
  const time = new Date().toISOString();
  const line = { level: 'warn', time, pid: process.pid, hostname: hostname(), ...fields, msg };
  return styled(`${JSON.stringify(line)}\n`, styleOf(to));
}
