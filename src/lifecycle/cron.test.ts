import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { latestTick, parseCron } from './cron.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/** Moments at which a zone's clocks change. */
const CHANGES = {
  parisForward: { timezone: 'Europe/Paris', at: Date.parse('2026-03-29T01:00Z') }, // 02:00 becomes 03:00
  parisBack: { timezone: 'Europe/Paris', at: Date.parse('2026-10-25T01:00Z') }, // 03:00 becomes 02:00
  newYorkForward: { timezone: 'America/New_York', at: Date.parse('2026-03-08T07:00Z') }, // 02:00 becomes 03:00
  newYorkBack: { timezone: 'America/New_York', at: Date.parse('2026-11-01T06:00Z') }, // 02:00 becomes 01:00
  santiagoForward: { timezone: 'America/Santiago', at: Date.parse('2025-09-07T04:00Z') }, // 00:00 becomes 01:00
  santiagoBack: { timezone: 'America/Santiago', at: Date.parse('2025-04-06T03:00Z') }, // 00:00 becomes 23:00
  lordHoweForward: { timezone: 'Australia/Lord_Howe', at: Date.parse('2025-10-04T15:30Z') }, // 02:00 becomes 02:30
  lordHoweBack: { timezone: 'Australia/Lord_Howe', at: Date.parse('2025-04-05T15:00Z') }, // 02:00 becomes 01:30
};
type Change = keyof typeof CHANGES;

/** The ticks of a server that starts at `from` and runs to `to`. All times are minutes from the change. */
function ticksAround(change: Change, cron: string, from = -120, to = 120) {
  const { timezone, at } = CHANGES[change];
  const next = parseCron({ cron, timezone });
  const ticks: number[] = [];
  for (let now = at + from * MINUTE; ; ) {
    const tick = next(now);
    expect(tick).toBeGreaterThan(now);
    if (tick > at + to * MINUTE) return ticks;
    ticks.push((tick - at) / MINUTE);
    now = tick;
  }
}

test.each<[Change, string, number[]]>([
  ['parisForward', '30 2 * * *', [0]],
  ['parisForward', '0,20,40 2 * * *', [0]],
  ['parisForward', '0 2,3 * * *', [0]],
  ['parisForward', '30 1-3 * * *', [-30, 0, 30]],
  ['newYorkForward', '30 2 * * *', [0]],
  ['santiagoForward', '0 0 * * *', [0]],
  ['lordHoweForward', '15 2 * * *', [0]],
])('a fixed time that is skipped comes once, at the change: %s, %s', (change, cron, ticks) => {
  expect(ticksAround(change, cron)).toEqual(ticks);
});

test.each<[Change, string, number[]]>([
  ['parisBack', '30 2 * * *', [-30]],
  ['parisBack', '0,30 2,3 * * *', [-60, -30, 60, 90]],
  ['newYorkBack', '30 1 * * *', [-30]],
  ['santiagoBack', '30 23 * * *', [-30]],
  ['lordHoweBack', '45 1 * * *', [-15]],
])('a fixed time that is repeated comes only the first time: %s, %s', (change, cron, ticks) => {
  expect(ticksAround(change, cron)).toEqual(ticks);
});

test.each(Object.keys(CHANGES) as Change[])('a line for every 15 minutes keeps its pace: %s', (change) => {
  expect(ticksAround(change, '*/15 * * * *', -76, 75)).toEqual([-75, -60, -45, -30, -15, 0, 15, 30, 45, 60, 75]);
});

test.each<[Change, string, number[]]>([
  ['parisForward', '30 * * * *', [-90, -30, 30, 90]],
  ['parisBack', '30 * * * *', [-90, -30, 30, 90]],
  ['parisForward', '*/30 2 * * *', []],
  ['parisBack', '*/30 2 * * *', [-60, -30, 0, 30]],
])('a line with a star in its minute or hour follows the clock: %s, %s', (change, cron, ticks) => {
  expect(ticksAround(change, cron)).toEqual(ticks);
});

test('a fixed time is skipped when the change leaves nothing of its day', () => {
  const next = parseCron({ cron: '30 23 * * *', timezone: 'America/Nuuk' });
  expect(next(Date.parse('2025-03-29T12:00Z'))).toBe(Date.parse('2025-03-31T00:30Z'));
});

test('servers that start at different moments agree on the ticks', () => {
  const changes = fc.constantFrom(...(Object.keys(CHANGES) as Change[]));
  const minutes = fc.constantFrom('0', '30', '15,45', '*/20', '*/25', '10-50/20');
  const hours = fc.constantFrom('*', '*/2', '0', '1', '2', '3', '23', '1-3', '0,23');
  const starts = fc.integer({ min: -2 * HOUR, max: 2 * HOUR }).map((ms) => Math.round(ms / 7500) / 8);
  fc.assert(
    fc.property(changes, minutes, hours, starts, (change, minute, hour, start) => {
      const cron = `${minute} ${hour} * * *`;
      expect(ticksAround(change, cron, start)).toEqual(ticksAround(change, cron).filter((tick) => tick > start));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('the zone defaults to UTC, and a sixth field is the seconds', () => {
  const noon = Date.parse('2026-07-01T12:00Z');
  expect(parseCron({ cron: '0 13 * * *' })(noon)).toBe(noon + HOUR);
  expect(parseCron({ cron: '*/10 * * * * *' })(noon + 9999)).toBe(noon + 10_000);
});

test.each([
  [{ cron: '61 * * * *' }, /not a usable cron line/],
  [{ cron: '* * *' }, /not a usable cron line/],
  [{ cron: '' }, /not a usable cron line/],
  [{ cron: '2030-01-01T06:30:00' }, /colon/],
  [{ cron: '0 0 30 2 *' }, /never comes due/],
  [{ cron: '0 0 * * *', timezone: 'Paris' }, /not a time zone/],
])('%j is refused', (schedule, message) => {
  expect(() => parseCron(schedule)).toThrow(message);
});

test('the latest tick of a span is the last that stepping through it finds', () => {
  const lines = fc.constantFrom('0 6 * * *', '*/7 * * * *', '30 2 * * 1', '*/10 59 23 * * *', '0 0 29 2 *');
  const times = fc.integer({ min: -30 * HOUR, max: 30 * HOUR }).map((ms) => CHANGES.parisBack.at + ms - (ms % 500));
  fc.assert(
    fc.property(lines, times, times, (cron, after, now) => {
      const next = parseCron({ cron, timezone: 'Europe/Paris' });
      let expected;
      for (let tick = next(after); tick <= now; tick = next(tick)) expected = tick;
      expect(latestTick(next, after, now)).toBe(expected);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test('the latest of a year of ticks is found in a few steps', () => {
  const next = vi.fn(parseCron({ cron: '* * * * * *' }));
  expect(latestTick(next, 0, 8760 * HOUR + 999)).toBe(8760 * HOUR);
  expect(next.mock.calls.length).toBeLessThan(100);
});
