import { connect } from 'node:net';
import { BROKERS } from './servers.mjs';

/** The messages in flight. Raincheck keeps the same number of notices in a broker for each task. */
const WINDOW = 500;

/** Measures ActiveMQ with no store and no handler: the upper limit for a queue that sends a message for each job. */
export const bareActivemq = {
  name: 'activemq-bare',
  measures: ['drain'],
  describe: () =>
    `one stompjs client that sends persistent messages with receipts, ${WINDOW} at a time, and acknowledges each.`,
  async open(sandbox, { backlog }) {
    const client = await connectTo(await BROKERS.activemq(sandbox), sandbox);
    const fill = async (count) => ({ length: count });
    await carry(client, '/queue/warm-up', backlog);
    return { fill, drain: ({ length }) => carry(client, '/queue/measured', length) };
  },
};

async function connectTo({ port }, sandbox) {
  const { Client } = await import('@stomp/stompjs');
  const socket = connect({ host: '127.0.0.1', port, noDelay: true });
  sandbox.defer(() => socket.destroy());
  const asWebSocket = { readyState: 0, send: (frame) => socket.write(frame), close: () => socket.end() };
  socket
    .on('connect', () => asWebSocket.onopen())
    .on('data', (bytes) => asWebSocket.onmessage({ data: bytes.toString() }));
  const client = new Client({ webSocketFactory: () => asWebSocket, heartbeatIncoming: 0, heartbeatOutgoing: 0 });
  await new Promise((resolve) => {
    client.onConnect = resolve;
    client.activate();
  });
  asWebSocket.readyState = 1;
  return client;
}

/** Resolves to the milliseconds from the first send until every message is both confirmed and received. */
function carry(client, destination, count) {
  const began = performance.now();
  const received = new Set();
  let [sent, confirmed] = [0, 0];
  return new Promise((resolve) => {
    const finish = () => received.size === count && confirmed === count && resolve(performance.now() - began);
    const send = () => {
      const receipt = `${destination} ${sent++}`;
      client.watchForReceipt(receipt, () => finish(confirmed++));
      client.publish({ destination, body: receipt, headers: { persistent: 'true', receipt } });
    };
    const receive = (message) => {
      received.add(message.body);
      message.ack();
      if (sent < count) send();
      finish();
    };
    client.subscribe(destination, receive, { ack: 'client-individual', 'activemq.prefetchSize': '256' });
    while (sent < Math.min(WINDOW, count)) send();
  });
}
