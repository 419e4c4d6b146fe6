import { expect, test } from 'vitest';
import { connect } from '../../src/broker/kafka/index.js';
import { SetupError } from '../../src/protocol/errors.js';
import { TASKS } from '../rig/deployment.js';
import { raincheck } from '../rig/process.js';
import type { Certificate } from '../services/certificate.js';
import type { KafkaServer } from '../services/kafka.js';
import { openLink } from './link.js';

export const LOGIN = { user: 'app', password: 'p@ss/w%rd' };

export function testSecurity(server: KafkaServer, certificate: Certificate) {
  const withLogin = (password: string, query = '') =>
    `kafkas://app:${encodeURIComponent(password)}@127.0.0.1:${server.saslPort}?partitions=1&ca=${certificate.ca}${query}`;
  const mutual = (query = '') => `kafkas://127.0.0.1:${server.mutualPort}?partitions=1&ca=${certificate.ca}${query}`;
  const failureOf = (url: string) =>
    connect({ url, namespace: 'secure', tasks: [], gateway: true, onLost() {} }).catch((error) => error);

  test.each([
    ['a password', () => withLogin(LOGIN.password)],
    ['SCRAM', () => withLogin(LOGIN.password, '&sasl=scram-sha-512')],
    ["a client's certificate", () => mutual(`&cert=${certificate.cert}&key=${certificate.key}`)],
  ])('work travels over TLS, with %s', async (_name, url) => {
    await (await openLink(url())).carries();
  });

  test('a wrong password stops the start, and is not printed', async () => {
    const { code, stdout, stderr } = await raincheck(['work', TASKS, '--broker', withLogin('s3cret')]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/Check the user and password/) });
    expect(stdout + stderr).not.toContain('s3cret');
  });

  test.each([
    ['a wrong password for SCRAM', () => withLogin('s3cret', '&sasl=scram-sha-512'), /Check the user and password/],
    ['an unknown authority', () => `kafkas://127.0.0.1:${server.mutualPort}`, /\?ca=PATH/],
    ['no certificate of our own', () => mutual(), /cert=PATH&key=PATH/],
    ['a key that is not one', () => mutual(`&cert=${certificate.cert}&key=${certificate.ca}`), /key=PATH/],
    ['a mechanism that is off', () => withLogin(LOGIN.password, '&sasl=scram-sha-256'), /Name one that it has/],
    ['a password that is not wanted', () => `kafka://app:s3cret@127.0.0.1:${server.port}`, /takes no password/],
    ['more replicas than brokers', () => `${server.url}?replicas=3`, /partitions and replicas/],
  ])('%s is a mistake of set-up', async (_name, url, advice) => {
    const error = await failureOf(url());
    expect(error.message).toMatch(advice);
    expect(error.message).not.toContain('s3cret');
    expect(error).toBeInstanceOf(SetupError);
  });

  test('a missing password or TLS cannot be told from an outage, but is suggested', async () => {
    const urls = [withLogin('').replace('app:@', ''), `kafka://127.0.0.1:${server.saslPort}`];
    for (const url of urls) expect((await failureOf(url)).message).toMatch(/wants kafkas:\/\/ or a password/);
  });
}
