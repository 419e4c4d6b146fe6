import { expect, it } from 'vitest';
import { parseLine } from './log-line.js';
import { Tally } from './tally.js';
import { sheetsOf } from './workbook.js';

function sheets(funnel, ...targets) {
  const tally = new Tally(funnel, { fields: ['before:1'] });
  for (const target of targets) {
    tally.add(parseLine(`192.0.2.1 - - [02/Mar/2026:10:00:00 +0000] "GET ${target} HTTP/1.1" 200 1 "${target}" "-"`));
  }
  return Object.fromEntries(sheetsOf(tally.report('a\x07.log')).map(({ sheet, data }) => [sheet, data]));
}

it.each(['Top pages', 'Referrers'])('keeps a URL that begins with = as text in %s', (name) => {
  expect(sheets([], '=1+1')[name][1][0]).toMatchObject({ type: String, format: '@', value: '=1+1' });
});

it('keeps any script, and spells out what a workbook cannot hold', () => {
  const { Summary, 'Top pages': pages } = sheets([], '/цены/価格\x01_x0041_');
  expect(pages[1][0].value).toBe('/цены/価格%01_x005F_x0041_');
  expect(Summary[1][1].value).toBe('a%07.log');
});

it('leaves the share of nobody blank', () => {
  const [, , last] = sheets(['/x', '/y'], '/').Funnel;
  expect(last.map(({ value }) => value)).toEqual(['/y', 0, undefined, undefined]);
});
