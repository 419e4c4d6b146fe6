import { once } from 'node:events';
import { connect } from 'node:net';
import { onTestFinished } from 'vitest';

/** Writes a request that fetch would refuse or normalise. The socket is returned unread, and closes with the test. */
export async function openRequest(url: string, lines: string[], body: string | Uint8Array = '') {
  const { hostname, port } = new URL(url);
  const socket = connect(Number(port), hostname).pause();
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  socket.on('error', () => {});
  socket.write(`${lines.join('\r\n')}\r\n\r\n`);
  await new Promise<void>((resolve, reject) => socket.write(body, (error) => (error ? reject(error) : resolve())));
  return socket;
}

/** Reads nothing until all of the request is written, as the simplest clients do. */
export async function rawRequest(url: string, lines: string[], body?: string | Uint8Array) {
  const socket = await openRequest(url, [...lines, 'Connection: close'], body);
  const text = Buffer.concat(await socket.toArray()).toString();
  return { status: Number(text.split(' ')[1]), body: JSON.parse(text.slice(text.indexOf('\r\n\r\n'))) };
}
