/**
 * Builds back ends' URLs from known parts, which the parsers must give back. A password, even a mistyped one, must not
 * reach an error, the log or the name of a host. Nothing connects, and no name is looked up.
 */
import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import fc from 'fast-check';
import { storeName } from '#built/app/store-name.js';
import { parseAddresses as activemq } from '#built/broker/activemq/address.js';
import { parseAddress as kafka } from '#built/broker/kafka/address.js';
import { brokerAt } from '#built/broker/open.js';
import { parseAddresses as rabbitmq } from '#built/broker/rabbitmq/address.js';
import { parseEndpoint as zeromq } from '#built/broker/zeromq/address.js';
import { parseAddress as redis } from '#built/connections/redis/address.js';
import { readLocation } from '#built/files/s3/location.js';
import { storeAt } from '#built/store/open.js';
import { addressOf } from '#built/store/postgres/address.js';
import { linearTime, outcomeOf } from '../checks.mjs';
import { anyOf, damaged, joined } from '../damage.mjs';

const TOKENS = [...':/?#@,&=%[]()+. a1', '://', '%40', '%zz'];
/** Each run of letters in a password is this. No other part of a URL has these letters. */
const SECRET = 'QXJ';

const server = ({ host, port }, user, password) => ({ host, port, user, password });
function redisServers(url) {
  const { endpoints, username, password } = redis(url, []);
  return endpoints.map((endpoint) => server(endpoint, username, password));
}

/** `read` gives a list of servers. `ends` are paths and queries that the back end takes. */
const BACK_ENDS = {
  postgres: {
    ends: ['', '/db', '/db?sslmode=disable&connect_timeout=5', '?application_name=a'],
    read: (url) => addressOf(url, {}).hosts.map(({ config }) => server(config(), config().user, config().password)),
  },
  redis: { ends: ['', '/', '/2'], most: 1, read: redisServers },
  'rediss+sentinel': { ends: ['/primary', '/primary/1?sentinelUsername=a'], read: redisServers },
  'redis+cluster': { ends: ['', '/0'], read: redisServers },
  amqp: {
    ends: ['', '/', '/%2F'],
    read: (url) => rabbitmq(url).map((each) => server(each, each.options.username, each.options.password)),
  },
  kafkas: {
    ends: ['', '?sasl=scram-sha-256&partitions=3'],
    read(url) {
      const { brokers, security } = kafka(url);
      return brokers.map((each) => server(each, security.sasl?.username, security.sasl?.password));
    },
  },
  activemq: { ends: ['', '/'], read: activemqServers },
  'failover:(stomp+ssl': { ends: [')'], read: activemqServers },
};

function activemqServers(url) {
  return activemq(url).map((each) => server(each, each.login?.login, each.login?.passcode));
}

/** These take no password. */
const OTHERS = {
  zmq: { ends: ['', '/'], read: (url) => [zeromq(url)] },
  s3: {
    ends: ['', '/a/b', '/a?region=eu-west-1', '?endpoint=http://a.invalid'],
    read: (url) => [readLocation(url, {})],
  },
};
const ALL = { ...BACK_ENDS, ...OTHERS };

const host = fc.record({
  host: anyOf('a.invalid', 'db_1.a-b.invalid', '192.0.2.1', '2001:db8::1'),
  port: fc.integer({ min: 1, max: 65_535 }),
});
const piece = anyOf(SECRET, SECRET, SECRET, ...TOKENS, '1234', 'é', '\u{1f327}', 'password=');
const password = joined(fc.string({ unit: piece, maxLength: 3 }), SECRET, fc.string({ unit: piece, maxLength: 3 }));
const partsFor = (backEnds) =>
  anyOf(...Object.keys(backEnds)).chain((scheme) =>
    fc.record({
      scheme: fc.constant(scheme),
      user: anyOf('app', 'a@b.invalid', 'é:'),
      password,
      hosts: fc.array(host, { minLength: 1, maxLength: backEnds[scheme].most ?? 3 }),
      end: anyOf(...backEnds[scheme].ends),
    }),
  );

function urlOf({ scheme, user, password, hosts, end }, write = encodeURIComponent) {
  const places = hosts.map(({ host, port }) => `${host.includes(':') ? `[${host}]` : host}:${port}`);
  return `${scheme}://${encodeURIComponent(user)}:${write(password)}@${places}${end}`;
}

function checkWellFormed(parts) {
  const expected = parts.hosts.map((each) => server(each, parts.user, parts.password));
  assert.deepEqual(ALL[parts.scheme].read(urlOf(parts)), expected);
  return true;
}

/** Resolves to the servers, if the URL is read, and to all that a user could be shown of it. */
async function shownOf(scheme, url) {
  const { value, refusal } = await outcomeOf(() => ALL[scheme].read(url));
  const others = [await outcomeOf(() => void storeAt(url)), await outcomeOf(() => void brokerAt(url))];
  const places = value?.map(({ user, password, ...place }) => place);
  const errors = [refusal, ...others.map((other) => other.refusal)].map((error) => [error?.message, error?.cause]);
  return { value, shown: inspect([errors, places, storeName(url)]) };
}

/** The usual mistake is a password that was not percent-encoded. */
async function checkUnescaped(parts) {
  const { value, shown } = await shownOf(parts.scheme, urlOf(parts, String));
  assert.doesNotMatch(shown, new RegExp(SECRET, 'i'));
  if (value)
    assert.deepEqual(
      value.map(({ host, port }) => ({ host, port })),
      structuredClone(parts.hosts),
    );
  return value !== undefined;
}

async function checkDamaged([scheme, url]) {
  const { value, shown } = await shownOf(scheme, url);
  // Unless it is between :// and @, a password cannot be told from a scheme, a host or a path.
  if (/^[^QXJ]*:\/\/.*@[^QXJ]*$/s.test(url)) assert.doesNotMatch(shown, /QX|XJ/);
  for (const { port = 1 } of value ?? []) assert.ok(Number.isInteger(port) && port >= 1 && port <= 65_535);
  return value !== undefined;
}

export function urls() {
  const withoutLogin = (parts) => urlOf(parts).replace(/\/\/[^@]*@/, '//');
  const broken = partsFor(ALL).chain((parts) =>
    fc.tuple(fc.constant(parts.scheme), damaged(anyOf(urlOf(parts), withoutLogin(parts)), TOKENS)),
  );
  function readAny(url) {
    storeName(url);
    return ALL[Object.keys(ALL).find((scheme) => url.startsWith(`${scheme}:`))]?.read(url);
  }
  return {
    'a URL gives back its hosts and login': [partsFor(BACK_ENDS), checkWellFormed],
    'an unescaped password is never shown, and changes no host': [partsFor(ALL), checkUnescaped],
    'a damaged URL is read or clearly refused': [broken, checkDamaged],
    'linear time': linearTime(
      partsFor(ALL).map((parts) => urlOf(parts)),
      TOKENS,
      readAny,
    ),
  };
}
