/** The child task that reads one of several logs. */

import { task } from 'raincheck';
import { z } from 'zod';
import { addUp, type Reading } from './analysis.js';
import { logName, readingOptions } from './inputs.js';
import type { Layout } from './layout.js';
import { logsFolder } from './logs-folder.js';
import { pack } from './packed.js';
import { packTally } from './packed-tally.js';

export interface Part extends Pick<Reading, 'span'> {
  packedSurvey: string;
  /** The layout by which the tally was made. */
  layout: Layout;
  /** Left out if it would not fit. */
  packedTally?: string;
}

export const siteReportPart = task({
  name: 'site-report-part',
  // Its result holds clients' addresses, which whoever asked for the report must not see.
  internal: true,
  input: z.strictObject({
    log: logName,
    ...readingOptions,
    layout: z
      .strictObject({ fields: z.array(z.string().max(10)).max(201), isGiven: z.boolean(), isAmbiguous: z.boolean() })
      .optional(),
    maxBytes: z.int().positive().describe('The size of result that the parent has room for.'),
  }),
  // The result is large, and of no use once the parent has it.
  keepFor: '1m',

  async run({ log, funnel = [], clientField, layout, maxBytes }, ctx): Promise<Part> {
    const onProgress = (done: number, total: number): void => ctx.progress({ done, total });
    const analysis = { folder: logsFolder(), log, funnel, clientField, signal: ctx.signal, onProgress };
    const { tally, survey, span } = await addUp(analysis, layout);
    const part = { packedSurvey: await pack(survey.save()), layout: tally.layout, span };
    const room =
      Math.min(maxBytes, ctx.maxResultBytes) - Buffer.byteLength(JSON.stringify({ ...part, packedTally: '' }));
    return { ...part, packedTally: await packTally(tally.save(), room) };
  },
});
