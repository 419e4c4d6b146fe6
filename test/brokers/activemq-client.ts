/** An ActiveMQ client with no Raincheck code: the STOMP library's own `Client`, on a TCP socket. */
import { connect } from 'node:net';
import { Client, type IMessage } from '@stomp/stompjs';
import { onTestFinished } from 'vitest';
import type { ExternalClient } from './messages-suite.js';

/** Connected until the test ends. */
export async function stompClient(port: number) {
  const socket = connect(port, '127.0.0.1').on('error', () => {});
  const wire = {
    url: '',
    readyState: 1,
    onopen: null,
    onerror: null,
    onclose: null,
    onmessage: null,
    send: (data) => void socket.write(Buffer.from(data)),
    close: () => void socket.destroy(),
  };
  socket.on('data', (data) => wire.onmessage({ data })).on('close', () => wire.onclose({}));
  const client = new Client({ webSocketFactory: () => wire, reconnectDelay: 0, heartbeatOutgoing: 0 });
  await new Promise((resolve) => {
    client.onConnect = resolve;
    client.activate();
  });
  const close = () => client.deactivate();
  onTestFinished(close);

  let receipts = 0;
  const confirmed = (act: (receipt: string) => void) =>
    new Promise((resolve) => {
      client.watchForReceipt(`r${++receipts}`, resolve);
      act(`r${receipts}`);
    });
  return {
    close,
    send: (destination: string, body: string | Buffer, headers = {}) =>
      confirmed((receipt) =>
        client.publish({ destination, binaryBody: Buffer.from(body), headers: { ...headers, receipt } }),
      ),
    async read(destination: string, headers = {}) {
      const messages: IMessage[] = [];
      await confirmed((receipt) =>
        client.subscribe(destination, (each) => messages.push(each), { ...headers, receipt }),
      );
      return messages;
    },
    client,
  };
}

export const externalClientAt = (port: () => number): ExternalClient => ({
  async send(namespace, messages) {
    const { send } = await stompClient(port());
    for (const { body, replyTo, correlationId } of messages) {
      await send(`/queue/${namespace}.submit`, body, {
        persistent: 'true',
        ...(replyTo && { 'reply-to': `/queue/${replyTo}` }),
        ...(correlationId && { 'correlation-id': correlationId }),
      });
    }
  },
  async read(name) {
    const messages = [];
    const { client } = await stompClient(port());
    client.subscribe(`/queue/${name}`, ({ body, headers }) =>
      messages.push({ body, correlationId: headers['correlation-id'] }),
    );
    return messages;
  },
});
