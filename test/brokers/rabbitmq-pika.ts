/** Python's pika, as a client with no Raincheck code in it. */
import { expect } from 'vitest';
import { untilTestEnds } from '../rig/process.js';
import { findProgram, startProgram } from '../services/program.js';
import { followLines } from './messages-suite.js';

/** Debian's own, since that is the one that its pika is installed for. */
export const PYTHON = '/usr/bin/python3';
export const findPika = () =>
  findProgram('pika', 'pika', ['/usr/lib/python3/dist-packages'], 'apt-get install python3-pika');

const OPEN = `
import base64, json, sys, pika
url, queue = sys.argv[1:]
connection = pika.BlockingConnection(pika.URLParameters(url))
channel = connection.channel()
`;

const SEND = `${OPEN}
channel.confirm_delivery()
for message in json.load(sys.stdin):
    fields = {name: base64.b64decode(value) for name, value in message.items()}
    body = fields.pop("body")
    channel.basic_publish("", queue, body, pika.BasicProperties(delivery_mode=2, **fields), mandatory=True)
connection.close()
`;

const READ = `${OPEN}
if queue.startswith("replies-"):
    channel.queue_declare(queue, exclusive=True)
print("reading", file=sys.stderr, flush=True)
for _, properties, body in channel.consume(queue, auto_ack=True):
    print(json.dumps({"body": body.decode(), "correlationId": properties.correlation_id}), flush=True)
`;

const base64 = (value?: string | Buffer) => (value === undefined ? undefined : Buffer.from(value).toString('base64'));

export function pikaAt(url: () => string) {
  const python = (script: string, queue: string) => startProgram(PYTHON, ['-c', script, url(), queue], untilTestEnds);
  return {
    async send(namespace: string, messages) {
      const fields = messages.map(({ body, replyTo, correlationId, messageId, expiration }) => ({
        body: base64(body),
        reply_to: base64(replyTo),
        correlation_id: base64(correlationId),
        message_id: base64(messageId),
        expiration: base64(expiration),
      }));
      const sender = python(SEND, `${namespace}.submit`);
      sender.stdin.end(JSON.stringify(fields));
      expect(await sender.closed).toMatchObject({ code: 0, stderr: '' });
    },

    async read(name: string) {
      const reader = python(READ, name);
      await reader.printed(/reading/);
      return followLines(reader);
    },
  };
}
