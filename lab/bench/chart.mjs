import { summarize } from '../statistics.mjs';
import { figure, unitOf } from './report.mjs';

const WIDTH = 720;
const ROW = 20;
const BARS_FROM = 150;
const BARS_WIDTH = 480;

/** Draws an SVG with a group of bars for each measure, best first. A bar shows the median, and its line the range. */
export function drawChart(standings) {
  const shapes = [];
  let y = 0;
  for (const { measure, rates } of standings) {
    const bars = [...rates].map(([name, own]) => ({ name, ...summarize(own) }));
    bars.sort((a, b) => (measure.unit ? a.median - b.median : b.median - a.median));
    const scale = BARS_WIDTH / Math.max(...bars.map(({ max }) => max));
    y += 1.6 * ROW;
    shapes.push(`<text x="10" y="${y}" font-weight="bold">${measure.title}</text>`);
    for (const bar of bars) {
      y += ROW;
      shapes.push(drawBar(bar, measure, y, (value) => Math.round(BARS_FROM + value * scale)));
    }
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${y + ROW}" width="${WIDTH}" font-family="sans-serif" font-size="13">
<title>Raincheck beside its peers</title>
<rect width="100%" height="100%" fill="#fff"/>
${shapes.join('\n')}
</svg>
`;
}

function drawBar({ name, median, min, max }, measure, y, xOf) {
  const fill = name.startsWith('raincheck') ? '#3b82f6' : '#c4c9d1';
  return [
    `<text x="${BARS_FROM - 8}" y="${y}" text-anchor="end">${name}</text>`,
    `<rect x="${BARS_FROM}" y="${y - 12}" width="${xOf(median) - BARS_FROM}" height="15" fill="${fill}"/>`,
    `<path d="M${xOf(min)} ${y - 4.5}H${xOf(max)}" stroke="#111"/>`,
    `<text x="${xOf(max) + 6}" y="${y}">${figure(median, measure)}${unitOf(measure)}</text>`,
  ].join('');
}
