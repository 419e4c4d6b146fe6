import { describe, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/broker/activemq/index.js';
import { BROKER_TIMEOUT_MS } from '../../src/broker/broker.js';
import { TASKS } from '../rig/deployment.js';
import { raincheck } from '../rig/process.js';
import { forSuite } from '../rig/suite.js';
import { findActivemq, startActivemq } from '../services/activemq.js';
import { findOpenssl, newCertificate } from '../services/certificate.js';
import { freePorts } from '../services/program.js';
import { driverOpener, notice } from './driver.js';
import { testHostLists } from './hosts-suite.js';
import { useSkippableTimers } from './skippable-timers.js';

const openDriver = driverOpener(connect);
const PASSWORD = 'a:b\\n/é@';
const rights = 'read="users" write="users" admin="users"';
const plugins = `
  <simpleAuthenticationPlugin><users>
    <authenticationUser username="me" password="${PASSWORD}" groups="users"/>
  </users></simpleAuthenticationPlugin>
  <authorizationPlugin><map><authorizationMap><authorizationEntries>
    <authorizationEntry queue="raincheck.>" ${rights}/>
    <authorizationEntry topic="ActiveMQ.Advisory.>" ${rights}/>
  </authorizationEntries></authorizationMap></map></authorizationPlugin>`;

describe.skipIf(!findActivemq() || !findOpenssl())('ActiveMQ, with users and TLS', () => {
  const certificate = forSuite(newCertificate);
  const server = forSuite((defer) => startActivemq(defer, { plugins, certificate }));
  const url = (scheme = 'activemq', port = server.port) =>
    `${scheme}://me:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}`;

  test('carries notices over TLS, with the rights that the manual lists', async () => {
    const driver = await openDriver(`${url('activemqs', server.tlsPort)}?ca=${certificate.ca}`, 'raincheck');
    const { heard } = await driver.take(['a', 'b'], 5);
    await driver.publish([notice('a', 1), notice('b', 2)]);
    await expect.poll(() => heard().toSorted()).toEqual(['1', '2']);
  });

  test('a certificate that is not trusted, or a key that is not one, is a mistake of set-up', async () => {
    for (const query of ['', `?ca=${certificate.ca}&key=${certificate.ca}`]) {
      await expect(openDriver(url('activemqs', server.tlsPort) + query)).rejects.toMatchObject({
        name: 'SetupError',
        message: expect.stringMatching(/^TLS to ActiveMQ at \S+ failed/),
      });
    }
  });

  test('a refused login stops the start, and is not printed', async () => {
    const broker = `failover:(stomp://me:s3cret@127.0.0.1:${await freePorts(1)},stomp://127.0.0.1:${server.port})`;
    const { code, stdout, stderr } = await raincheck(['work', TASKS, '--broker', broker]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/Check the user and password/) });
    expect(stdout + stderr).not.toContain('s3cret');
    for (const login of ['s3cret@', '']) {
      await expect(openDriver(`activemq://${login}127.0.0.1:${server.port}`)).rejects.toMatchObject({
        name: 'SetupError',
        message: `ActiveMQ at 127.0.0.1:${server.port} refused the login. Check the user and password in --broker.`,
      });
    }
  });

  describe('a list of hosts', () =>
    testHostLists(() => ({
      ...server,
      plain: (hosts) => `activemq://me:${encodeURIComponent(PASSWORD)}@${hosts}`,
      secure: (hosts) => `activemqs://me:${encodeURIComponent(PASSWORD)}@${hosts}?ca=${certificate.ca}`,
    })));

  test('a queue without rights fails its publish alone, or its subscription', async () => {
    const driver = await openDriver(url(), 'forbidden');
    await expect(driver.publish([notice('a', 1)])).rejects.toThrow(/not authorized/);
    await driver.publish([{ to: { kind: 'reply', address: { name: 'raincheck.replies' } }, body: '{}' }]);
    expect(driver.losses).toEqual([]);
    await expect(driver.take(['a'], 1)).rejects.toThrow(/not authorized/);
  });

  test('a frozen broker is a loss, whether idle, publishing or connecting, and closing does not hang', async () => {
    const skip = useSkippableTimers();
    const [idle, busy, leaving] = await Promise.all([1, 2, 3].map(() => openDriver(url(), 'raincheck')));
    server.freeze();
    onTestFinished(server.thaw);
    await Promise.all([
      expect(busy.publish([notice('c', 1)])).rejects.toThrow(/no answer/),
      expect(openDriver(url())).rejects.toMatchObject({ name: 'Error', message: expect.stringMatching(/no answer/) }),
      leaving.close(),
      skip(BROKER_TIMEOUT_MS),
    ]);
    await expect.poll(() => [idle, busy, leaving].map(({ losses }) => losses.length)).toEqual([1, 1, 0]);
  });
});
