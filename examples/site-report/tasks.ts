import { task } from 'raincheck';
import { z } from 'zod';
import { analyze } from './analysis.js';
import { MOST_STEPS } from './funnel.js';
import { logsFolder } from './logs-folder.js';

const count = z.number().nonnegative();
const file = z.object({ name: z.string(), type: z.string(), size: count, url: z.string() });
const pathPrefix = z.string().max(1000).startsWith('/', 'A step is a path prefix, such as "/pricing".');

export const siteReport = task({
  name: 'site-report',
  input: z.strictObject({
    log: z.string().min(1).max(1000).describe('The name of an access log in the logs folder.'),
    funnel: z.array(pathPrefix).max(MOST_STEPS).optional().describe('Path prefixes, in the order of a visit.'),
    clientField: z
      .string()
      .regex(/^(before|after):[1-9]\d{0,2}$/, 'Name a field as "before:1" or "after:3".')
      .optional()
      .describe("The field that holds the client's address, for a log that does not show which."),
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
    const report = await analyze({
      folder: logsFolder(),
      log,
      funnel,
      clientField,
      signal: ctx.signal,
      onProgress: (done, total) => reach(Math.floor((90 * done) / total), 'reading the log'),
    });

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
