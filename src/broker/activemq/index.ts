/** ActiveMQ Classic, over STOMP. The broker makes each queue when it is first named. */
import { type Connect, type Message, queueNames } from '../broker.js';
import { firstToOpen } from '../failover.js';
import { parseAddresses } from './address.js';
import { compositeDestinations, headersFor, queueNamed, workQueue } from './destinations.js';
import { ErrorFrame, Session } from './session.js';
import { StompSubscription } from './subscription.js';

/** The error for a temporary queue whose owner has disconnected is only the queue's name. */
const DELETED_TEMPORARY = /^temp-(queue|topic):\/\//;

export const connect: Connect = async (options) => {
  const { url, namespace, onLost } = options;
  const session = await firstToOpen(parseAddresses(url), options, Session.open);
  session.whenLost(onLost);
  const subscriptions: StompSubscription[] = [];

  async function send({ to, body }: Message, transaction?: string): Promise<void> {
    const headers = { ...headersFor(namespace, to), persistent: 'true', 'content-type': 'application/json' };
    await session.request('SEND', { ...headers, transaction }, body).catch((error: unknown) => {
      if (!(to.kind === 'reply' && error instanceof ErrorFrame && DELETED_TEMPORARY.test(error.message))) throw error;
    });
  }

  /** The broker syncs its disk once for a transaction, and otherwise once for each message. */
  async function sendInTransaction(messages: Message[]): Promise<void> {
    const transaction = session.newId();
    session.send('BEGIN', { transaction });
    await Promise.all([...messages.map((each) => send(each, transaction)), session.request('COMMIT', { transaction })]);
  }

  return {
    publish: (messages) => (messages.length === 1 ? send(messages[0] as Message) : sendInTransaction(messages)),

    async subscribe({ source, window, receive }) {
      const submit = queueNamed(queueNames(namespace).submit);
      const queues = source.kind === 'work' ? source.tasks.map((task) => workQueue(namespace, task)) : [submit];
      const lists = compositeDestinations(queues);
      // If SUBSCRIBE asks for a receipt, the broker starts it paused, and never resumes a list of queues. So probes
      // with no prefetch get the receipts: one shows any refusal, and the next that the real SUBSCRIBEs were read.
      const probes = lists.map((destination) => ({ id: session.newId(), destination, 'activemq.prefetchSize': '0' }));
      await Promise.all(probes.map((probe) => session.request('SUBSCRIBE', { ...probe, ack: 'client-individual' })));
      const subscription = new StompSubscription(session, lists, receive);
      subscriptions.push(subscription);
      subscription.setWindow(window);
      await Promise.all(probes.map(({ id }) => session.request('UNSUBSCRIBE', { id })));
      return subscription;
    },

    close() {
      for (const subscription of subscriptions.splice(0)) subscription.close();
      return session.close();
    },
  };
};
