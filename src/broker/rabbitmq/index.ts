/** RabbitMQ. It blocks a publisher's socket when it is low on memory or disk, so consumers have their own sockets. */
import { type Connect, type Connection, sourceNames } from '../broker.js';
import { firstToOpen } from '../failover.js';
import { hostAndPort } from '../server-url.js';
import { parseAddresses } from './address.js';
import { Publisher } from './publisher.js';
import { Replier } from './replier.js';
import { setupFailure } from './setup-failure.js';
import { Sockets } from './sockets.js';
import { RabbitSubscription } from './subscription.js';
import { declarations } from './topology.js';

export const connect: Connect = async (options) => {
  const { url, namespace, tasks, onLost } = options;
  // A node that is cut off from its cluster can take a login and then hang, so the race includes the declarations.
  const { sockets, connection } = await firstToOpen(parseAddresses(url), options, async (address, cancel) => {
    const sockets = new Sockets(address);
    cancel.onabort = () => void sockets.close();
    try {
      return { sockets, connection: await open(sockets, new Replier(address, namespace), namespace, tasks) };
    } catch (error) {
      await sockets.close();
      throw setupFailure(error, hostAndPort(address));
    }
  });
  sockets.whenLost(onLost);
  return connection;
};

async function open(sockets: Sockets, replier: Replier, namespace: string, tasks: string[]): Promise<Connection> {
  const publisher = await Publisher.open(sockets, namespace, 'publisher');
  for (const step of declarations(publisher.channel, namespace, tasks)) await sockets.withDeadline(step);

  return {
    async publish(messages) {
      sockets.throwIfEnded();
      await Promise.all([
        publisher.publish(messages.filter(({ to }) => to.kind !== 'reply')),
        replier.publish(messages.filter(({ to }) => to.kind === 'reply')),
      ]);
    },
    async subscribe(consumer) {
      const own = await sockets.connectAs(`${namespace} ${consumer.source.kind} consumer`);
      const queues = sourceNames(namespace, consumer.source);
      const subscription = new RabbitSubscription(sockets, await sockets.track(own.createChannel()), queues, consumer);
      await subscription.start();
      return subscription;
    },
    async close() {
      await Promise.all([sockets.close(), replier.close()]);
    },
  };
}
