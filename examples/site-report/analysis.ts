import { isDeepStrictEqual } from 'node:util';
import { TaskError } from 'raincheck';
import { type Layout, Survey } from './layout.js';
import { parseLine } from './log-line.js';
import { readLog, readLogFile, type StoredLog } from './log-reader.js';
import { findLog } from './logs-folder.js';
import type { Report } from './report.js';
import { Tally } from './tally.js';

export interface Analysis {
  folder: string;
  log: string;
  /** If set, it is read instead of a file in the folder, and `log` is only what to call it. */
  upload?: StoredLog;
  funnel: readonly string[];
  /** The field that holds the client's address. By default the log itself shows which. */
  clientField?: string;
  signal: AbortSignal;
  onProgress(done: number, total: number): void;
}

/** What one reading of a file gives. */
export interface Reading {
  tally: Tally;
  /** Empty if the layout was given. */
  survey: Survey;
  /** The times of its earliest and latest requests, if it has any. */
  span?: [number, number];
}

/** Reads a log and adds it up. It is read a second time only if its start was misleading. */
export async function analyze(analysis: Analysis): Promise<Report> {
  const { log } = analysis;
  const { tally, survey } = await addUp(analysis);
  const layout = survey.layout();
  const guessed = tally.report(log);
  if (guessed.requests === 0) throw noRequests([log], guessed);
  survey.check(layout);
  if (isDeepStrictEqual(tally.layout, layout)) return guessed;
  return (await addUp(analysis, layout)).tally.report(log);
}

/** Every reading from the folder goes through here, and so through `findLog`. With no layout, it goes by what the first lines show. */
export async function addUp(analysis: Analysis, layout?: Layout): Promise<Reading> {
  const { folder, log, upload, funnel, clientField, signal, onProgress } = analysis;
  const survey = new Survey(clientField);
  let tally: Tally | undefined;
  let [earliest, latest] = [Infinity, -Infinity];
  const batches = upload ? readLog(upload, log, signal) : readLogFile(await findLog(folder, log), log, signal);
  for await (const { lines, done, total } of batches) {
    const hits = lines.map(parseLine);
    for (const hit of hits) {
      if (!hit) continue;
      if (!layout) survey.add(hit);
      earliest = Math.min(earliest, hit.time);
      latest = Math.max(latest, hit.time);
    }
    tally ??= new Tally(funnel, layout ?? survey.layout());
    for (const hit of hits) tally.add(hit);
    onProgress(done, total);
  }
  tally ??= new Tally(funnel, layout ?? survey.layout());
  return { tally, survey, span: earliest <= latest ? [earliest, latest] : undefined };
}

export function noRequests(logs: string[], { skippedLines }: Report): TaskError {
  const quoted = logs.length === 1 ? JSON.stringify(logs[0]) : `the ${logs.length} logs`;
  if (skippedLines === 0) {
    return new TaskError(
      'empty_log',
      `There is nothing in ${quoted}. If the log was just rotated, use the file before it.`,
    );
  }
  return new TaskError(
    'not_a_log',
    `No line of ${quoted} is a request. Give an access log in the common or combined format, as UTF-8 text or gzip, with lines ` +
      'like: 192.0.2.1 - - [02/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 512',
  );
}
