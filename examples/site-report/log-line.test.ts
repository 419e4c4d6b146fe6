import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseLine } from './log-line.js';

const STAMP = '[02/Mar/2026:10:00:00 +0000]';
const ending = (rest) => parseLine(`192.0.2.1 - - ${STAMP} ${rest}`);
const at = (stamp) => parseLine(`192.0.2.1 - - [${stamp}] "GET / HTTP/1.1" 200 1`);

describe('parseLine', () => {
  it.each([
    ['"GET /a HTTP/1.1" 304 -', { target: '/a', status: 304, bytes: 0, referrer: undefined }],
    ['"-" 408 - "-" "-"', { target: undefined, status: 408, referrer: undefined }],
    ['"" 400 0 "" ""', { target: undefined, status: 400, referrer: undefined }],
    ['"\\x16\\x03\\x01" 400 157 "-" "-"', { target: undefined, bytes: 157 }],
    ['4711 "GET /a HTTP/1.1" 200 5', { target: '/a', status: 200, bytes: 5 }],
    ['4711 "-" 408 0 "-" "-"', { target: undefined, status: 408, bytes: 0 }],
    ['"shop.example" 443 "GET /a HTTP/1.1" 200 5', { target: '/a', bytes: 5 }],
    ['"<BADREQ>" -1 0 "" ""', { status: 0, bytes: 0 }],
    ['"GET /a HTTP/1.1" - - "-" "-"', { target: '/a', status: 0 }],
    ['"GET /old" 200 5', { target: '/old' }],
    ['"GET /a b HTTP/1.1" 400 5', { target: '/a b' }],
    ['"GET http://example.com/a?b HTTP/1.1" 200 5', { target: '/a?b' }],
    ['"GET /\\" 200 999 x HTTP/1.1" 404 5 "/\\"r\\"" "-"', { target: '/" 200 999 x', bytes: 5, referrer: '/"r"' }],
    ['"GET /a\\\\" 404 5', { target: '/a\\', status: 404 }],
    ['"GET / HTTP/1.1" 200 5 "https://a.example/" "curl" "203.0.113.9" rt=0.1', { referrer: 'https://a.example/' }],
    ['"GET / HTTP/1.1" 200 5 "https://a.example/" "Mozi', { referrer: 'https://a.example/' }],
    ['"GET / HTTP/1.1" 200 5 "https://a.exa', { bytes: 5, referrer: undefined }],
  ])('reads %s', (rest, expected) => {
    expect(ending(rest)).toMatchObject(expected);
  });

  it.each(['"GET /a HT', '"GET / HTTP/1.1" 20', '"GET / HTTP/1.1" 200', '"GET / HTTP/1.1" 200 1,024'])(
    'skips %s',
    (rest) => expect(ending(rest)).toBeUndefined(),
  );

  it('applies the offset to the time, and keeps the day of the server', () => {
    expect(at('01/Mar/2026:23:30:00 -0330')).toMatchObject({ day: '2026-03-01', time: Date.UTC(2026, 2, 2, 3) });
  });

  it.each(['31/Feb/2026:10:00:00 +0000', '01/Foo/2026:10:00:00 +0000', '01/Mar/2026:25:00:00 +0000'])(
    'skips the impossible time %s',
    (stamp) => expect(at(stamp)).toBeUndefined(),
  );

  const quote = (text) => `"${text.replace(/["\\]/g, '\\$&')}"`;
  const requests = fc.record({
    address: fc.ipV4(),
    time: fc.integer({ min: 0, max: 4e9 }).map((seconds) => seconds * 1000),
    target: fc.string().map((path) => `/${path}`),
    status: fc.integer({ min: 100, max: 599 }),
    bytes: fc.nat(),
    referrer: fc.string().map((path) => `https://example.com/${path}`),
  });
  const lineOf = ({ address, time, target, status, bytes, referrer }) => {
    const [, date, month, year, clock] = new Date(time).toUTCString().split(' ');
    const request = quote(`GET ${target} HTTP/1.1`);
    return `${address} - - [${date}/${month}/${year}:${clock} +0000] ${request} ${status} ${bytes} ${quote(referrer)} "ua"`;
  };

  const withAddress = (hit) => hit && { ...hit, address: hit.host.address.ip };

  it('reads back what a server wrote', () => {
    fc.assert(
      fc.property(requests, (request) => {
        fc.pre(!`${request.target}${request.referrer}`.includes('%'));
        expect(withAddress(parseLine(lineOf(request)))).toMatchObject(request);
      }),
      { seed: 1, numRuns: 1000 },
    );
  });

  it('either skips a line cut at any point, or gets its client, time and status right', () => {
    fc.assert(
      fc.property(requests, fc.nat(160), (request, length) => {
        const hit = withAddress(parseLine(lineOf(request).slice(0, length)));
        return !hit || ['address', 'time', 'status'].every((field) => hit[field] === request[field]);
      }),
      { seed: 2, numRuns: 1000 },
    );
  });
});
