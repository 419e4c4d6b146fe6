/** Several logs, each read by a child, and merged into the report that their lines would give in one file. */
import { isDeepStrictEqual } from 'node:util';
import { type Context, TaskError } from 'raincheck';
import { type Analysis, addUp, noRequests } from './analysis.js';
import { type Layout, Survey } from './layout.js';
import { findLog } from './logs-folder.js';
import { unpack } from './packed.js';
import { type Part, siteReportPart } from './part.js';
import type { Report } from './report.js';
import { Tally } from './tally.js';

/** A year of daily logs, and some to spare. */
export const MOST_LOGS = 400;
/** An operation may store 64 MB, and there may be two maps. */
const BYTES_PER_MAP = 28 * 2 ** 20;
/** A reader holds a whole file's tally in memory, and keeps a core busy. */
const READERS = 4;

type LogPart = Part & { log: string };

export async function analyzeRotated(logs: string[], analysis: Omit<Analysis, 'log'>, ctx: Context): Promise<Report> {
  const { folder, funnel, clientField } = analysis;
  await ctx.step('check names', () => checkNames(folder, logs));

  async function read(step: string, names: string[], layout?: Layout): Promise<LogPart[]> {
    const maxBytes = Math.floor(BYTES_PER_MAP / names.length);
    const inputs = names.map((log) => ({ log, funnel: [...funnel], clientField, layout, maxBytes }));
    const parts = await ctx.map(step, siteReportPart, inputs, { concurrency: READERS });
    return parts.map((part, at) => ({ ...part, log: names[at] as string }));
  }

  const parts = (await read('read', logs)).sort(oldestFirst);

  // Only all the lines together show which field is the client's. A child that guessed otherwise reads its file again.
  const survey = new Survey(clientField);
  for (const part of parts) survey.merge(await unpack(part.packedSurvey));
  const layout = survey.layout();
  if (parts.some(({ span }) => span)) survey.check(layout);
  const misread = parts.filter((part) => part.span && part.packedTally && !isDeepStrictEqual(part.layout, layout));
  const misreadLogs = misread.map(({ log }) => log);
  const reread = misread.length > 0 ? await read('read again', misreadLogs, layout) : [];

  const tally = new Tally(funnel, layout);
  for (const part of parts) {
    const { log, packedTally } = reread.find(({ log }) => log === part.log) ?? part;
    // A tally that was too large for a child's result is made here instead.
    tally.merge(packedTally ? await unpack(packedTally) : (await addUp({ ...analysis, log }, layout)).tally.save());
  }

  const others = logs.length > 1 ? ` and ${logs.length - 1} more` : '';
  const report = tally.report(`${logs[0]}${others}`);
  if (report.requests === 0) throw noRequests(logs, report);
  return report;
}

/** Fails before any child starts. Each child checks its own name again. */
async function checkNames(folder: string, logs: string[]): Promise<void> {
  const names = new Map<string, string>();
  for (const log of logs) {
    const path = await findLog(folder, log);
    if (names.has(path)) {
      const both = `${JSON.stringify(names.get(path))} and ${JSON.stringify(log)}`;
      throw new TaskError('invalid_log', `${both} are the same file, which would count twice. Leave one out.`);
    }
    names.set(path, log);
  }
}

/** The funnel takes requests of the same second in the order of their lines, and a rotation can fall within a second. */
function oldestFirst({ span: one = [0, 0] }: Part, { span: other = [0, 0] }: Part): number {
  return one[0] - other[0] || one[1] - other[1];
}
