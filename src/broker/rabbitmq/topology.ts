/** The exchanges and queues of a namespace, and the route to each. */
import type { Channel, Options } from 'amqplib';
import { type Destination, queueNames, workName } from '../broker.js';

/** RabbitMQ 4 drops a message after 20 deliveries unless told otherwise, and 3 has no value for "no limit". */
const QUORUM = { 'x-queue-type': 'quorum', 'x-delivery-limit': 2 ** 31 - 1 };

interface Route {
  exchange: string;
  key: string;
  options: Options.Publish;
}

/** One step at a time, so that each can have its own deadline. */
export function* declarations(channel: Channel, namespace: string, tasks: string[]): Generator<Promise<unknown>> {
  const queue = (name: string, more?: object): Promise<unknown> =>
    channel.assertQueue(name, { durable: true, arguments: { ...QUORUM, ...more } });
  const { submit, outcomes, dead } = queueNames(namespace);
  const work = `${namespace}.work`;

  yield queue(dead);
  // A message that expires or that a policy removes is dead-lettered, and a full queue refuses the producer.
  yield queue(submit, {
    'x-dead-letter-exchange': '',
    'x-dead-letter-routing-key': dead,
    'x-dead-letter-strategy': 'at-least-once',
    'x-overflow': 'reject-publish',
  });
  yield channel.assertExchange(outcomes, 'topic', { durable: true });
  yield queue(outcomes);
  yield channel.bindQueue(outcomes, outcomes, '#');
  yield channel.assertExchange(work, 'direct', { durable: true });
  for (const task of tasks) {
    yield queue(workName(namespace, task));
    yield channel.bindQueue(workName(namespace, task), work, task);
  }
}

/** RabbitMQ confirms a message that reaches no queue, so all but replies are `mandatory`. */
export function routeTo(namespace: string, to: Destination): Route {
  const options = { persistent: true, mandatory: to.kind !== 'reply', contentType: 'application/json' };
  switch (to.kind) {
    case 'work':
      return { exchange: `${namespace}.work`, key: to.task, options };
    case 'outcomes':
      return { exchange: queueNames(namespace).outcomes, key: `${to.task}.${to.status}`, options };
    case 'dead':
      return { exchange: '', key: queueNames(namespace).dead, options };
    case 'reply':
      return { exchange: '', key: to.address.name, options: { ...options, correlationId: to.address.correlationId } };
  }
}
