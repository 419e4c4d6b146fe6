import { randomUUID } from 'node:crypto';
import { expect, onTestFinished } from 'vitest';
import { Link } from '../../src/broker/link.js';
import { newNamespace } from './driver.js';

/** A `Link`, which reconnects, subscribed to the task `a`. It runs in the test's own process. */
export async function openLink(url: string, namespace = newNamespace()) {
  const lines = { info: [], warn: [], error: [] };
  const log = Object.fromEntries(Object.entries(lines).map(([level, list]) => [level, (line) => list.push(line)]));
  const link = await Link.open({ url, namespace, tasks: ['a'], gateway: true }, log);
  onTestFinished(() => link.close());
  const heard: string[] = [];
  await link.subscribe({
    source: { kind: 'work', tasks: ['a'] },
    window: 10,
    receive({ body, ack }) {
      heard.push(Buffer.from(body).toString());
      ack();
    },
  });
  const notify = (...bodies: string[]) =>
    link.publish(bodies.map((body) => ({ to: { kind: 'work', task: 'a' }, body })));

  /** Resolves once a new notice has been published and received. Like the relay, it retries a failed publish. */
  async function carries() {
    const body = randomUUID();
    await expect.poll(() => notify(body), { timeout: 90_000 }).toBeUndefined();
    await expect.poll(() => heard).toContain(body);
  }
  return { link, namespace, lines, heard, notify, carries };
}
