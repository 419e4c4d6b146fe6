import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { createTestRaincheck } from 'raincheck/testing';
import { afterAll, expect, it, onTestFinished, vi } from 'vitest';
import { sampleLog } from './sample/sample-log.js';
import * as tasks from './tasks.js';

// The workbook stands in for both files: it becomes the whole report that they are drawn from.
vi.mock('./workbook.js', () => ({ buildWorkbook: (report) => JSON.stringify(report) }));
vi.mock('./pdf.js', () => ({ buildPdf: () => '' }));

const scratch = mkdtempSync(join(tmpdir(), 'site-report-'));
const folder = join(scratch, 'logs');
mkdirSync(folder);
vi.stubEnv('SITE_REPORT_LOGS', folder);
afterAll(() => rmSync(scratch, { recursive: true }));

const SAMPLE = sampleLog().trimEnd().split('\n');
const funnel = ['/', '/pricing', '/signup'];
const line = (client, second, path, rest = '') =>
  `${client} - - [02/Mar/2026:10:00:0${second} +0000] "GET ${path} HTTP/1.1" 200 1${rest}`;

async function open(options = {}) {
  const raincheck = await createTestRaincheck({ tasks, ...options });
  onTestFinished(() => raincheck.close());
  return raincheck;
}

/** Takes the lines of each file, oldest first, and returns the names, newest first. */
function rotate(files) {
  return files.toReversed().map((lines, age) => {
    const text = lines.map((each) => `${each}\n`).join('');
    const name = ['access.log', 'access.log.1'][age] ?? `access.log.${age}.gz`;
    writeFileSync(join(folder, name), age > 1 ? gzipSync(text) : text);
    return name;
  });
}

/** Checks that the files give the report of their lines in one file. */
async function compare(files, options = {}) {
  const raincheck = await open(options);
  async function reportOn(log) {
    const { id } = await raincheck.submit(tasks.siteReport, { log, funnel });
    await raincheck.finish(id);
    const { xlsx } = await raincheck.result(id);
    return { report: JSON.parse(String(await raincheck.file(xlsx))), steps: await raincheck.steps(id) };
  }
  writeFileSync(join(folder, 'whole.log'), files.flat().join('\n'));
  const whole = await reportOn('whole.log');
  const { report, steps } = await reportOn(rotate(files));
  expect(report).toEqual({ ...whole.report, log: `access.log and ${files.length - 1} more` });
  const children = await raincheck.list({ task: 'site-report-part' });
  const parts = await Promise.all(children.map(({ id }) => raincheck.result(id)));
  return { report, parts, maps: steps.filter(({ kind }) => kind === 'map').map(({ total }) => total) };
}

it('merges the sample, with an empty file and unreadable lines, though it crashes after each step', async () => {
  const files = [SAMPLE.slice(0, 333), ['noise', ...SAMPLE.slice(333, 700)], [...SAMPLE.slice(700), 'noise'], []];
  const { report, parts, maps } = await compare(files, { crashAfterEachStep: true });
  expect(report).toMatchObject({ requests: 990, visitors: 297, skippedLines: 2 });
  expect(maps).toEqual([4]);
  expect(parts.filter(({ packedTally }) => packedTally)).toHaveLength(4);
});

it('follows a visit through a rotation within one second', async () => {
  const { report } = await compare([
    [line('192.0.2.1', 0, '/'), line('192.0.2.1', 1, '/pricing')],
    [line('192.0.2.2', 1, '/'), line('192.0.2.1', 1, '/signup')],
  ]);
  expect(report.days).toMatchObject([{ requests: 4, visitors: 2 }]);
  expect(report.funnel.map(({ visitors }) => visitors)).toEqual([2, 1, 1]);
});

it("finds the client's field from all the files, and reads again one that looked otherwise", async () => {
  const proxied = (client, second) => line('203.0.113.9', second, '/', ` "-" "ua" "${client}"`);
  const { report, maps } = await compare([
    [proxied('192.0.2.1', 0), proxied('192.0.2.2', 1), proxied('192.0.2.3', 2)],
    [proxied('192.0.2.1', 3)],
  ]);
  expect(report.visitors).toBe(3);
  expect(maps).toEqual([2, 1]);
});

it('stays exact when a tally is too large for a result', async () => {
  const { parts } = await compare([SAMPLE.slice(0, 5), SAMPLE.slice(5, 985), SAMPLE.slice(985)], { maxBody: '4kb' });
  expect(parts.filter(({ packedTally }) => !packedTally)).toHaveLength(1);
});

writeFileSync(join(scratch, 'private.log'), SAMPLE[0]);
symlinkSync(join(scratch, 'private.log'), join(folder, 'out.log'));
symlinkSync('good.log', join(folder, 'current.log'));
writeFileSync(join(folder, 'good.log'), SAMPLE[0]);
writeFileSync(join(folder, 'cut.gz'), gzipSync(SAMPLE.join('\n')).subarray(0, 4000));
for (const name of ['empty.log', 'empty.log.1']) writeFileSync(join(folder, name), '');

it.each([
  [['good.log', '../private.log'], 'invalid_log', '"../private.log"'],
  [['good.log', 'out.log'], 'unknown_log', '"out.log"'],
  [['good.log', 'current.log'], 'invalid_log', 'the same file'],
  [['good.log', 'cut.gz'], 'damaged_log', '"cut.gz"'],
  [['empty.log', 'empty.log.1'], 'empty_log', 'the 2 logs'],
])('refuses %j', async (log, code, words) => {
  await expect((await open()).run(tasks.siteReport, { log })).rejects.toMatchObject({
    error: { code, message: expect.stringContaining(words) },
  });
});

it.each([
  ['../private.log', 'invalid_log'],
  ['out.log', 'unknown_log'],
])('refuses %s to an admin who submits the child task itself', async (log, code) => {
  const running = (await open()).run(tasks.siteReportPart, { log, maxBytes: 10_000 });
  await expect(running).rejects.toMatchObject({ error: { code } });
});
