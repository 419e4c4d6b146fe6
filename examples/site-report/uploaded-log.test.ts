import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { createTestRaincheck } from 'raincheck/testing';
import { afterAll, expect, it, vi } from 'vitest';
import * as tasks from './tasks.js';

// The workbook stands in for both files: it becomes the whole report that they are drawn from.
vi.mock('./workbook.js', () => ({ buildWorkbook: (report) => JSON.stringify(report) }));
vi.mock('./pdf.js', () => ({ buildPdf: () => '' }));

const SAMPLE = readFileSync(new URL('logs/sample.log', import.meta.url));
const raincheck = await createTestRaincheck({ tasks });
afterAll(() => raincheck.close());

async function reportOn(input, file?) {
  const options = file && { uploads: { file } };
  const { xlsx } = await raincheck.run(tasks.siteReport, { funnel: ['/', '/pricing'], ...input }, options);
  return JSON.parse(String(await raincheck.file(xlsx)));
}

it.each([
  ['plain', SAMPLE],
  ['gzipped', gzipSync(SAMPLE)],
])('gives the same report for a %s upload as for the file in the folder', async (_, data) => {
  expect(await reportOn({}, { name: 'sample.log', data })).toEqual(await reportOn({ log: 'sample.log' }));
});

it.each([
  ['a name and an upload', { log: 'sample.log' }, SAMPLE, 'invalid_log', 'Both'],
  ['a list and an upload', { log: ['sample.log'] }, SAMPLE, 'invalid_log', 'Both'],
  ['an empty upload with the name of a log', {}, { name: 'sample.log', data: '' }, 'empty_log', '"sample.log"'],
  ['one byte', {}, 'x', 'not_a_log', 'No line'],
  ['cut gzip', {}, { name: 'cut.gz', data: gzipSync(SAMPLE).subarray(0, 4000) }, 'damaged_log', '"cut.gz"'],
])('refuses %s', async (_, input, file, code, words) => {
  await expect(reportOn(input, file)).rejects.toMatchObject({
    error: { code, message: expect.stringContaining(words) },
  });
});
