/**
 * Makes stack traces name the lines of the source. Node's own switch for that would read the source maps of every
 * dependency as it loads, and would change the traces of a program that only embeds Raincheck.
 */
import { SourceMap } from 'node:module';

/** By path. Each is parsed when a trace first needs it. */
const maps = new Map<string, string | SourceMap>();

export function mapStackTraces(path: string, sourceMap: string): void {
  // With --enable-source-maps, Node reads the map at the end of the code.
  if (process.sourceMapsEnabled) return;
  if (maps.size === 0) install();
  maps.set(path, sourceMap);
}

function install(): void {
  const format = Error.prepareStackTrace ?? ((error, frames) => [error, ...frames].join('\n    at '));
  Error.prepareStackTrace = (error, frames): unknown => {
    const stack: unknown = format(error, frames);
    if (typeof stack !== 'string') return stack;
    const [message, ...lines] = splitOffFrames(stack, frames.length);
    return [message, ...lines.map((line, index) => inSource(line, frames[index]))].join('\n');
  };
}

/** The message may quote another trace, which has been mapped already. */
function splitOffFrames(stack: string, count: number): string[] {
  const lines = stack.split('\n');
  const frames = lines.splice(Math.max(1, lines.length - count));
  return [lines.join('\n'), ...frames];
}

function inSource(text: string, frame: NodeJS.CallSite | undefined): string {
  const path = frame?.getFileName() ?? '';
  const given = maps.get(path);
  if (!frame || !given) return text;
  const map = typeof given === 'string' ? new SourceMap(JSON.parse(given)) : given;
  maps.set(path, map);
  const [line, column] = [frame.getLineNumber() ?? 1, frame.getColumnNumber() ?? 1];
  const entry = map.findEntry(line - 1, column - 1);
  if (!('originalLine' in entry)) return text;
  const original = `${path}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
  return text.replace(`${path}:${line}:${column}`, () => original);
}
