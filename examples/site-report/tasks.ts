import { task } from 'raincheck';
import { z } from 'zod';
import { analyze } from './analysis.js';
import { logName, readingOptions } from './inputs.js';
import { logsFolder } from './logs-folder.js';
import { analyzeRotated, MOST_LOGS } from './rotated-logs.js';

export { siteReportPart } from './part.js';

const count = z.number().nonnegative();
const file = z.object({ name: z.string(), type: z.string(), size: count, url: z.string() });

export const siteReport = task({
  name: 'site-report',
  input: z.strictObject({
    log: z
      .union([logName, z.array(logName).min(1).max(MOST_LOGS)], 'Give the name of a log, or a list of names')
      .describe('The name of an access log in the logs folder, or a list of rotated logs, in any order.'),
    ...readingOptions,
  }),
  output: z.object({
    requests: count,
    visitors: count,
    bytes: count,
    skippedLines: count,
    notes: z.array(z.string()),
    funnel: z.array(z.object({ step: z.string(), visitors: count })),
    xlsx: file,
    pdf: file,
  }),

  async run({ log, funnel = [], clientField }, ctx) {
    // Reading is most of the work; the last tenth of the bar is left for the two files.
    const reach = (done: number, message: string): void => ctx.progress({ done, total: 100, message });
    const analysis = {
      folder: logsFolder(),
      funnel,
      clientField,
      signal: ctx.signal,
      onProgress: (done: number, total: number) => reach(Math.floor((90 * done) / total), 'reading the log'),
    };
    const report = await (typeof log === 'string' ? analyze({ ...analysis, log }) : analyzeRotated(log, analysis, ctx));

    // The two writers are slow to load, so a handler process starts without them.
    reach(90, 'writing the workbook');
    const { buildWorkbook } = await import('./workbook.js');
    const xlsx = await ctx.file('site-report.xlsx', await buildWorkbook(report));

    reach(95, 'drawing the PDF');
    const { buildPdf } = await import('./pdf.js');
    const pdf = await ctx.file('site-report.pdf', await buildPdf(report));

    reach(100, 'done');
    const { requests, visitors, bytes, skippedLines, notes } = report;
    return { requests, visitors, bytes, skippedLines, notes, funnel: report.funnel, xlsx, pdf };
  },
});
