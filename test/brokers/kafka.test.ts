import { describe } from 'vitest';
import { describeBroker } from '../../src/broker/conformance.js';
import { forSuite } from '../rig/suite.js';
import { findOpenssl, newCertificate } from '../services/certificate.js';
import { findKafka, findKcat, startKafka } from '../services/kafka.js';
import { testCluster } from './kafka-cluster.js';
import { kcatAt } from './kafka-kcat.js';
import { testReplay } from './kafka-replay.js';
import { LOGIN, testSecurity } from './kafka-security.js';
import { testTopics } from './kafka-topics.js';
import { testVersions } from './kafka-versions.js';
import { testMessages } from './messages-suite.js';
import { testSharing } from './work-suite.js';

describe.skipIf(!findKafka() || !findKcat() || !findOpenssl())('Kafka', () => {
  const certificate = forSuite(newCertificate);
  const server = forSuite((defer) => startKafka(defer, { secure: { certificate, ...LOGIN } }));
  const url = () => `${server.url}?partitions=4`;
  const kcat = kcatAt(() => server.port);

  describeBroker('conformance', { url, sharesWork: true, keeps: true });
  describe('messages', () => testMessages(url, kcat));
  describe('replay', () => testReplay(url, kcat));
  describe('security', () => testSecurity(server, certificate));
  describe('topics', () => testTopics(server, kcat));
  describe('versions', () => testVersions(url));
  describe('work', () => testSharing({ url }));
  // Last, since it takes the place of the single node.
  describe('a cluster of three', { timeout: 180_000 }, () => testCluster(server));
});
