/** One connection to each kind of broker, as another service would open it, with no Raincheck code. */
import { once } from 'node:events';
import { connect } from 'node:net';
import { Consumer, Producer } from '@platformatic/kafka';
import { Client } from '@stomp/stompjs';
import amqp from 'amqplib';
import type { Defer } from '../../../../test/services/program.js';

export interface Listener {
  /** The message is acknowledged once this returns. */
  onOutcome(text: string): void;
  onLost(): void;
}

/** Resolves when the broker has confirmed the submit. */
export type Publish = (text: string) => Promise<unknown>;
export type Connect = (host: string, listener: Listener, defer: Defer) => Promise<Publish>;

const rabbitmq: Connect = async (host, { onOutcome, onLost }, defer) => {
  const connection = await amqp.connect(`amqp://${host}?heartbeat=2`, { timeout: 3000 });
  connection.on('error', onLost).on('close', onLost);
  defer(() => connection.close());
  const channel = await connection.createConfirmChannel();
  channel.on('error', onLost).on('close', onLost);
  await channel.checkQueue('raincheck.submit');
  await channel.prefetch(500);
  await channel.consume('raincheck.outcomes', (message) => {
    if (!message) return onLost();
    onOutcome(message.content.toString());
    channel.ack(message);
  });
  return (text) =>
    new Promise((resolve, reject) => {
      const confirmed = (error: unknown) => (error ? reject(error) : resolve(undefined));
      channel.sendToQueue('raincheck.submit', Buffer.from(text), { persistent: true }, confirmed);
    });
};

const kafka: Connect = async (host, { onOutcome, onLost }, defer) => {
  const options = { clientId: 'lab', bootstrapBrokers: [host], retries: 2, retryDelay: 200 };
  const producer = new Producer({ ...options, acks: -1 });
  // A new group reads from the start, so a lost offset or a wiped broker hides nothing.
  const consumer = new Consumer({ ...options, groupId: `lab-${crypto.randomUUID()}` });
  defer(() => Promise.all([producer.close(), consumer.close(true)]));
  for (const client of [producer, consumer]) client.on('error', onLost);
  const stream = await consumer.consume({
    topics: ['raincheck.outcomes'],
    mode: 'earliest',
    autocommit: false,
    maxWaitTime: 200,
  });
  stream.on('data', ({ value }) => onOutcome(value.toString())).on('error', onLost);
  return (text) => producer.send({ messages: [{ topic: 'raincheck.submit', value: Buffer.from(text) }] });
};

const activemq: Connect = async (host, { onOutcome, onLost }, defer) => {
  const socket = connect(Number(host.split(':')[1]), '127.0.0.1')
    .on('error', onLost)
    .on('close', onLost);
  defer(() => socket.destroy());
  await once(socket, 'connect');
  const wire = {
    readyState: 1,
    send: (data) => socket.write(Buffer.from(data)),
    close: () => socket.destroy(),
    onmessage: null,
  };
  socket.on('data', (data) => wire.onmessage({ data }));
  const client = new Client({
    webSocketFactory: () => wire,
    reconnectDelay: 0,
    heartbeatIncoming: 0,
    heartbeatOutgoing: 0,
  });
  await new Promise((resolve) => Object.assign(client, { onConnect: resolve }).activate());
  client.subscribe(
    '/queue/raincheck.outcomes',
    (message) => {
      onOutcome(message.body);
      message.ack();
    },
    { ack: 'client-individual', 'activemq.prefetchSize': '500' },
  );
  return (body) =>
    new Promise((resolve) => {
      const receipt = crypto.randomUUID();
      client.watchForReceipt(receipt, resolve);
      client.publish({ destination: '/queue/raincheck.submit', body, headers: { persistent: 'true', receipt } });
    });
};

export const CLIENTS: Record<string, Connect> = { amqp: rabbitmq, kafka, activemq };
