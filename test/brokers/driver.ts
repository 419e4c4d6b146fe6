import { randomBytes } from 'node:crypto';
import { onTestFinished } from 'vitest';
import type { Connect } from '../../src/broker/broker.js';

export const newNamespace = () => `test-${randomBytes(6).toString('hex')}`;
export const notice = (task = 'a', body: unknown = '{}') => ({ to: { kind: 'work', task }, body: `${body}` }) as const;

/** Returns a function that opens one connection of this driver, with no reconnecting, until the test ends. */
export function driverOpener(connect: Connect, tasks: string[] = []) {
  return async (url: string, namespace = newNamespace(), gateway = true) => {
    const losses: string[] = [];
    const onLost = ({ message }) => losses.push(message);
    const connection = await connect({ url, namespace, tasks, gateway, onLost, onWarning() {} });
    onTestFinished(() => connection.close());
    /** Subscribes to submits or to these tasks. It acknowledges nothing by itself. */
    async function take(from: 'submit' | string[], window: number) {
      const deliveries = [];
      const source = from === 'submit' ? { kind: from } : ({ kind: 'work', tasks: from } as const);
      const subscription = await connection.subscribe({ source, window, receive: (each) => deliveries.push(each) });
      return { subscription, deliveries, heard: () => deliveries.map(({ body }) => Buffer.from(body).toString()) };
    }
    return { ...connection, namespace, losses, take };
  };
}
