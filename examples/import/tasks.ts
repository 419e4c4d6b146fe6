import { type FileLink, task } from 'raincheck';
import { z } from 'zod';
import { addContacts, type Contact, contactIn, ignoredColumns } from './contacts.js';
import type { Layout } from './layout.js';
import { type Part, planParts } from './plan.js';
import { rejectedHeader, rejectedLine } from './rejected-rows.js';
import { readRows } from './rows.js';

export const importContacts = task({
  name: 'import',
  input: z.strictObject({}),
  uploads: { csv: '200mb' },

  async run(_input, ctx) {
    const { csv } = ctx.uploads;
    // The whole file is checked first, so one that cannot be read imports nothing.
    const { layout, parts } = await ctx.step('plan', () =>
      planParts(
        (range) => ctx.open(csv, range),
        (done) => ctx.progress({ done, total: csv.size, message: 'Checking the file' }),
      ),
    );

    const inputs = parts.map((part) => ({ csv, layout, ...part }));
    const results = await ctx.map('parts', importPart, inputs, { concurrency: 4 });

    async function* allRejectedRows(): AsyncGenerator<string | Uint8Array> {
      yield rejectedHeader(layout);
      for (const { rejectedRows } of results) if (rejectedRows) yield* await ctx.open(rejectedRows);
    }
    const rejected = results.reduce((sum, part) => sum + part.rejected, 0);
    return {
      imported: results.reduce((sum, part) => sum + part.imported, 0),
      rejected,
      ignoredColumns: ignoredColumns(layout.header),
      rejectedRows: rejected > 0 ? await ctx.file('rejected-rows.csv', allRejectedRows()) : undefined,
    };
  },
});

export const importPart = task({
  name: 'import-part',
  internal: true,
  guarantee: 'exactly-once',

  async run({ csv, layout, range, rowsBefore }: Part & { csv: FileLink; layout: Layout }, ctx) {
    const contacts: Contact[] = [];
    const lines: string[] = [];
    for await (const row of readRows(await ctx.open(csv, range), layout.separator, rowsBefore)) {
      const { contact, reason } = contactIn(row.cells, layout.header);
      if (contact) contacts.push(contact);
      else lines.push(rejectedLine(row, reason, layout));
    }
    const rejectedRows = lines.length > 0 ? await ctx.file('rejected.csv', lines.join('')) : undefined;

    // The contacts commit together with this result, so a part that runs again cannot add them twice.
    return ctx.transaction((db) => {
      addContacts(db, ctx.tenant, contacts);
      return { imported: contacts.length, rejected: lines.length, rejectedRows };
    });
  },
});
