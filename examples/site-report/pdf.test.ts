import { inflateSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { parseLine } from './log-line.js';
import { buildPdf } from './pdf.js';
import { Tally } from './tally.js';

/** The lines of text in the PDF, which PDFKit writes as runs of hex inside compressed streams. */
async function printed(funnel, ...targets) {
  const tally = new Tally(funnel, { fields: ['before:1'] });
  for (const target of targets)
    tally.add(parseLine(`192.0.2.1 - - [02/Mar/2026:10:00:00 +0000] "GET ${target} HTTP/1.1" 200 750`));
  const pdf = (await buildPdf(tally.report('access.log'))).toString('latin1');
  const streams = [...pdf.matchAll(/\nstream\n(.*?)\nendstream/gs)];
  const drawing = streams.map(([, body]) => inflateSync(Buffer.from(body, 'latin1'))).join('');
  return [...drawing.matchAll(/\[(.*)\] TJ/g)].map(([, runs]) =>
    Buffer.from(runs.match(/(?<=<)\w+/g).join(''), 'hex').toString('latin1'),
  );
}

it('prints every section, with its figures', async () => {
  const sections = ['Traffic by day', 'Funnel', 'Statuses', 'Top pages', 'Top referrers'];
  const figures = ['2 March 2026  ·  access.log', '1.5 kB', '200  OK', '/a', '50.0%'];
  expect(await printed(['/a'], '/a', '/b')).toEqual(expect.arrayContaining([...sections, ...figures]));
});

it('percent-encodes what its font cannot draw', async () => {
  expect(await printed([], '/café/я')).toContain('/café/%D1%8F');
});

it('shortens a long URL in the middle', async () => {
  expect(await printed([], `/start${'x'.repeat(500)}end`)).toContainEqual(
    expect.stringMatching(/^\/startx+\x85x+end$/),
  );
});

it('draws a funnel that nobody entered', async () => {
  const lines = await printed(['/x', '/y'], '/');
  expect(lines).toEqual(expect.arrayContaining(['2.  /y', '0.0%']));
  expect(lines.join()).not.toContain('NaN');
});
