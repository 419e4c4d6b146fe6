import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { analyze } from './analysis.js';
import { clientOf, Survey } from './layout.js';
import { parseLine } from './log-line.js';

const folder = mkdtempSync(join(tmpdir(), 'site-report-'));
afterAll(() => rmSync(folder, { recursive: true }));

const CLIENTS = ['198.51.100.7', '198.51.100.8', '2001:db8::9', '198.51.100.7'];

/** In a layout, `C` is the client, `B` the same in brackets if it needs them, `N` counts lines, and `T R` is the request. */
const lineOf = (layout, client = '', n = 0) =>
  layout.replace(/\b[CBNTR]\b/g, (letter) => {
    const parts = { T: '[02/Mar/2026:10:00:00 +0000]', R: '"GET /a HTTP/1.1" 200 50', C: client, N: `${n + 1}` };
    return parts[letter] ?? (client.includes(':') ? `[${client}]` : client);
  });
const logOf = (layout, clients = CLIENTS) => clients.map((client, n) => lineOf(layout, client, n));

function clientsIn(lines, given?) {
  const [survey, hits] = [new Survey(given), lines.map(parseLine)];
  for (const hit of hits) survey.add(hit);
  survey.check(survey.layout());
  return hits.map((hit) => clientOf(hit, survey.layout()));
}

function reportOn(lines) {
  writeFileSync(join(folder, 'access.log'), lines.join('\n'));
  return analyze({ folder, log: 'access.log', funnel: [], signal: new AbortController().signal, onProgress() {} });
}

const LAYOUTS = {
  'the client, then the proxy': 'C 10.0.0.N - - T R "-" "ua"',
  'the proxy, then the client': '10.0.0.N C - - T R',
  'a forwarded list, then the proxy': 'C, 203.0.113.N, 10.0.0.8 10.0.0.9 - - T R',
  'a quoted address, then the host': '"C" shop.example - - T R',
  'the address in parentheses': '10.0.0.9 (C) - - T R',
  "nginx's main": '10.0.0.N - - T R "-" "ua" "C"',
  "nginx's main with a list": '10.0.0.9 - - T R "-" "ua" "unknown, 192.168.1.N,C, 203.0.113.N"',
  "nginx's main with real_ip": 'C - - T R "-" "ua" "C"',
  'nginx on a socket': 'unix: - - T R "-" "ua" "C"',
  'labelled fields': '10.0.0.9 - - T R "-" "ua" rt=0.1 up="10.0.1.N:80" xff="C"',
  'a Forwarded header': '10.0.0.9 - - T R "-" "ua" "for=\\"B\\";proto=https"',
  "HAProxy's Forwarded header": '10.0.0.9 - - T R "-" "ua" "proto=https;for=\\"B\\""',
  'a Forwarded header that names the proxy': '10.0.0.9 - - T R "-" "ua" "by=203.0.113.9;for=\\"B\\";host=a.example"',
  "the header's name": '10.0.0.9 - - T R "-" "ua" "X-Forwarded-For: C"',
  'a label in brackets': '10.0.0.9 - - T R "-" "ua" [Client C]',
  'a forwarded list with spaces': '10.0.0.9 - - T R "-" "ua" "C 10.0.0.8"',
  'a bar between the two': '10.0.0.9|C - - T R',
  'a forwarded address with its port': '10.0.0.9 - - T R "-" "ua" "B:50123"',
  'a forwarded address after the time': '10.0.0.9 - - T "C, 10.0.0.8" R',
  'a forwarded address in the common format': '10.0.0.9 - - T R "C"',
  'ingress-nginx': 'C - - T R "-" "ua" 86 0.002 [shop-web-80] [] 203.0.113.N:8080, 10.1.0.N:8080 50 0.002 200 9f1c',
  'an older ingress-nginx': '10.0.0.9 - [C] - - T R "-" "ua" 86 0.002 [shop-web-80] 10.1.0.N:8080 50 0.002 200',
  vhost_combined: 'shop.example:443 C - - T R "-" "ua"',
  'vhost_combined with addresses for names': '203.0.113.N:443 C - - T R "-" "ua"',
  "HAProxy's CLF, through syslog":
    'Mar  2 10:00:00 10.0.0.4 haproxy[71]: C - - T R "" "" 50123 86 "web" "shop" "s1" 0 0 1 1 2 ---- 1 1 0 0 0 0 0 "" ""',
  Traefik: 'C - - T R "-" "-" N "shop@docker" "http://10.1.0.N:80" 2ms',
  'Varnish with no ident': 'C, 127.0.0.1 - T R "-" "ua" hit',
  'a client with its port': 'B:2001 - - T R',
  'a process id after the time': 'C - - T 4711 R',
  'a user name with spaces': 'C - Ada King Lovelace T R',
  'an address in the user agent': 'C - - T R "-" "bot, 203.0.113.N (compatible)"',
  'colour codes': '\x1b[32m C\x1b[0m - - T R',
  'a byte-order mark': '\uFEFFC - - T R',
};

describe('the client of a line', () => {
  it.each(Object.entries(LAYOUTS))('is found given %s', (_, layout) => {
    expect(clientsIn(logOf(layout))).toEqual(CLIENTS);
  });

  it('is never wrong, whoever the clients are', () => {
    const client = fc.oneof(
      fc.nat(3).map((n) => `198.51.100.${n}`),
      fc.nat(3).map((n) => `2001:db8::${n + 1}`),
    );
    fc.assert(
      fc.property(fc.constantFrom(...Object.values(LAYOUTS)), fc.array(client, { minLength: 1 }), (layout, clients) => {
        let found: unknown;
        try {
          found = clientsIn(logOf(layout, clients));
        } catch (error) {
          return void expect(error.code).toBe('ambiguous_log');
        }
        expect(found).toEqual(clients);
      }),
      { seed: 3, numRuns: 300 },
    );
  });

  it.each([
    ['2001:DB8:0:0::1', '2001:db8::1'],
    ['::ffff:192.0.2.1', '192.0.2.1'],
    ['fe80::1%eth0', 'fe80::1'],
    ['Crawler.example.net', 'crawler.example.net'],
  ])('is %s in its usual spelling', (written, client) => {
    expect(clientsIn(logOf('C - - T R', [written]))).toEqual([client]);
  });

  it('is the field that varies, where both are public or both private', () => {
    const staff = ['10.2.0.1', '10.2.0.2', '10.2.0.3'];
    expect(clientsIn(logOf('203.0.113.9 C - - T R'))).toEqual(CLIENTS);
    expect(clientsIn(logOf('C 203.0.113.9 - - T R'))).toEqual(CLIENTS);
    expect(clientsIn(logOf('10.0.0.9 - - T R "-" "ua" "C"', staff))).toEqual(staff);
  });

  it('is a forwarded address whose port is low, if that keeps changing', () => {
    const lines = CLIENTS.map((client, n) => lineOf(`10.0.0.9 - - T R "-" "ua" "B:${5000 + n}"`, client));
    expect(clientsIn(lines)).toEqual(CLIENTS);
  });

  it('is the other address where nothing was forwarded, and nobody where there is none', () => {
    const clients = [...CLIENTS, '-'];
    expect(clientsIn(logOf('10.0.0.9 - - T R "-" "ua" "C"', clients))).toEqual([...CLIENTS, '10.0.0.9']);
    expect(clientsIn(logOf('"C" shop.example - - T R', clients))).toEqual([...CLIENTS, undefined]);
  });

  it('is the one that connected, where only a few requests claim to be forwarded', () => {
    const direct = Array.from({ length: 40 }, (_, n) => `198.51.100.${n}`);
    const claiming = [...logOf('C - - T R "-" "ua" "203.0.113.N"', direct.slice(0, 3))];
    const lines = [...logOf('C - - T R "-" "ua" "-"', direct), ...claiming];
    expect(clientsIn(lines)).toEqual([...direct, ...direct.slice(0, 3)]);
  });

  it.each([
    ['a CDN', '203.0.113.N - - T R "-" "ua" "C"', CLIENTS, 'after:3'],
    ['private proxies and clients', 'C 10.0.0.N - - T R', ['10.2.0.1', '10.2.0.2'], 'before:1'],
    ['private clients of a public server', '203.0.113.9 C - - T R', ['10.2.0.1', '10.2.0.2', '10.2.0.3'], 'before:2'],
    ['host names beside one address', '203.0.113.9 C - - T R', ['a.example', 'b.example'], 'before:2'],
  ])('has to be named for %s', (_, layout, clients, field) => {
    const lines = logOf(layout, clients);
    expect(() => clientsIn(lines)).toThrow(new RegExp(`"${field}" \\(${clients[0]}.*"clientField"`));
    expect(clientsIn(lines, field)).toEqual(clients);
    expect(() => clientsIn(lines, 'after:9')).toThrow(/No line has an address in the field "after:9"/);
  });
});

describe('a report', () => {
  it('follows a layout that changes late in the log, and says which field it read', async () => {
    const probes = Array.from({ length: 5000 }, () => lineOf('10.0.0.9 - - T R "-" "probe"'));
    expect(await reportOn([...probes, ...logOf(LAYOUTS["nginx's main"])])).toMatchObject({
      requests: 5004,
      visitors: 4,
      notes: [expect.stringContaining('after:3')],
    });
  });

  it('says when it may have counted a proxy, or found no client', async () => {
    expect(await reportOn(logOf('C - - T R', ['10.0.0.9', '-']))).toMatchObject({
      requests: 2,
      visitors: 1,
      notes: [expect.stringContaining('no client address'), expect.stringContaining('X-Forwarded-For')],
    });
  });
});
