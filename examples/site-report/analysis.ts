import { isDeepStrictEqual } from 'node:util';
import { TaskError } from 'raincheck';
import { type Layout, Survey } from './layout.js';
import { parseLine } from './log-line.js';
import { readLog } from './log-reader.js';
import { findLog } from './logs-folder.js';
import type { Report } from './report.js';
import { Tally } from './tally.js';

export interface Analysis {
  folder: string;
  log: string;
  funnel: readonly string[];
  /** The field that holds the client's address. By default the log itself shows which. */
  clientField?: string;
  signal: AbortSignal;
  onProgress(done: number, total: number): void;
}

/** Reads a log from the folder and adds it up. It is read a second time only if its start was misleading. */
export async function analyze(analysis: Analysis): Promise<Report> {
  const { folder, log, clientField } = analysis;
  const path = await findLog(folder, log);
  const survey = new Survey(clientField);
  const first = await addUp(path, analysis, survey);
  const layout = survey.layout();
  const guessed = first.report(log);
  if (guessed.requests === 0) throw noRequests(guessed);
  survey.check(layout);
  if (isDeepStrictEqual(first.layout, layout)) return guessed;
  return (await addUp(path, analysis, survey, layout)).report(log);
}

/** With no layout, it surveys the log, and goes by what the first lines show. */
async function addUp(path: string, analysis: Analysis, survey: Survey, layout?: Layout): Promise<Tally> {
  const { funnel, signal, onProgress } = analysis;
  let tally: Tally | undefined;
  for await (const { lines, done, total } of readLog(path, signal)) {
    const hits = lines.map(parseLine);
    if (!layout) for (const hit of hits) if (hit) survey.add(hit);
    tally ??= new Tally(funnel, layout ?? survey.layout());
    for (const hit of hits) tally.add(hit);
    onProgress(done, total);
  }
  return tally ?? new Tally(funnel, survey.layout());
}

function noRequests({ log, skippedLines }: Report): TaskError {
  const quoted = JSON.stringify(log);
  if (skippedLines === 0) {
    return new TaskError('empty_log', `${quoted} is empty. If it was just rotated, name the file before it.`);
  }
  return new TaskError(
    'not_a_log',
    `No line of ${quoted} is a request. Give an access log in the common or combined format, as UTF-8 text or gzip, with lines ` +
      'like: 192.0.2.1 - - [02/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 512',
  );
}
