import { describe } from 'vitest';
import { forSuite } from '../rig/suite.js';
import { findRabbitmq4, startRabbitmq } from '../services/rabbitmq.js';
import { findPika } from './rabbitmq-pika.js';
import { testRabbitmq } from './rabbitmq-suite.js';

const program = findRabbitmq4();

describe.skipIf(!program || !findPika())('RabbitMQ 4', () => {
  testRabbitmq(forSuite((defer) => startRabbitmq(defer, { program }), 120_000));
});
