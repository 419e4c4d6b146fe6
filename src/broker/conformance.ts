/** The contract that every broker keeps, beyond what the seam's types can say. */
import { randomBytes } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { Consumer, Delivery, Message } from './broker.js';
import { brokerAt, loadDriver } from './open.js';

export interface Backend {
  /** Asked once for each test. */
  url(): string | Promise<string>;
  /** False where every subscriber hears every message, with no window. */
  sharesWork: boolean;
  /** True where unacknowledged messages are kept for the next consumer. */
  keeps: boolean;
}

/** Every kind of character that a task's name can have, in names that must not collide. */
const TASKS = ['report', 'Mail:v1.2-a_b', 'Mail_v1.2-a_b', 'report.monthly'];
const notice = (text: unknown, task = 'report'): Message => ({
  to: { kind: 'work', task },
  body: JSON.stringify(text),
});
const numbers = (count: number): number[] => Array.from({ length: count }, (_, index) => index);
const read = ({ body }: Delivery): unknown => JSON.parse(Buffer.from(body).toString());

async function openSite(backend: Backend) {
  const url = await backend.url();
  const connect = await loadDriver(brokerAt(url));
  const namespace = `Test-${randomBytes(6).toString('hex')}`;
  const losses: Error[] = [];
  async function open(gateway = false) {
    const onLost = (error: Error) => losses.push(error);
    const connection = await connect({ url, namespace, tasks: TASKS, gateway, onLost, onWarning() {} });
    onTestFinished(() => connection.close());
    return connection;
  }
  const gateway = await open(true);

  /** `acks` acknowledges each delivery as it comes. */
  async function worker({ tasks = ['report'], window = 100, acks = false } = {}) {
    const connection = await open();
    const deliveries: Delivery[] = [];
    const receive: Consumer['receive'] = (delivery) => {
      deliveries.push(delivery);
      if (acks) delivery.ack();
    };
    const subscription = await connection.subscribe({ source: { kind: 'work', tasks }, window, receive });
    const heard = () => deliveries.map(read);
    return {
      connection,
      subscription,
      deliveries,
      heard,
      hears: (count: number) => expect.poll(heard).toHaveLength(count),
    };
  }
  return { gateway, worker, losses };
}

export function describeBroker(name: string, backend: Backend): void {
  describe(name, () => {
    test("carries each task's notices to its own workers, from a gateway or a worker", async () => {
      const { gateway, worker, losses } = await openSite(backend);
      const first = await worker({ tasks: TASKS.slice(0, 2) });
      const second = await worker({ tasks: TASKS.slice(2) });
      await gateway.publish(TASKS.map((task) => notice(task, task)));
      await second.connection.publish([notice('é\u{1f327}\0')]);
      await Promise.all([first.hears(3), second.hears(2)]);
      expect(first.heard().toSorted()).toEqual([...TASKS.slice(0, 2), 'é\u{1f327}\0'].toSorted());
      expect(second.heard().toSorted()).toEqual(TASKS.slice(2).toSorted());
      await first.connection.close();
      expect(losses).toEqual([]);
    });

    test('carries many publishes that are in flight at once', async () => {
      const { gateway, worker } = await openSite(backend);
      const { hears, heard } = await worker({ window: 16, acks: true });
      await Promise.all(numbers(20).map((batch) => gateway.publish(numbers(20).map((n) => notice(batch * 20 + n)))));
      await hears(400);
      expect(new Set(heard()).size).toBe(400);
    });

    test.runIf(backend.sharesWork)('keeps to a window, as acknowledgements free it and as it is changed', async () => {
      const { gateway, worker } = await openSite(backend);
      const { hears, deliveries, subscription } = await worker({ window: 2 });
      await gateway.publish(numbers(20).map((n) => notice(n)));
      await hears(2);
      deliveries[1]?.ack();
      await hears(3);
      subscription.setWindow(8);
      await expect.poll(() => deliveries.length).toBeGreaterThanOrEqual(9);
      expect(deliveries.length).toBeLessThanOrEqual(11);
    });

    test.runIf(backend.sharesWork)('shares the notices among workers', async () => {
      const { gateway, worker } = await openSite(backend);
      const workers = [await worker({ acks: true }), await worker({ acks: true })];
      let sent = 0;
      await expect
        .poll(async () => {
          await gateway.publish([notice(sent++)]);
          return workers.every(({ deliveries }) => deliveries.length > 0);
        })
        .toBe(true);
      await expect.poll(() => new Set(workers.flatMap(({ heard }) => heard())).size).toBe(sent);
    });

    test.runIf(backend.keeps)('keeps what came before any worker, and what was never acknowledged', async () => {
      const { gateway, worker } = await openSite(backend);
      await gateway.publish([notice('done'), notice('dropped')]);
      const first = await worker();
      await first.hears(2);
      first.subscription.setWindow(0);
      first.deliveries.find((delivery) => read(delivery) === 'done')?.ack();
      await first.connection.close();
      const second = await worker();
      await gateway.publish([notice('new')]);
      await expect.poll(() => second.heard().toSorted()).toEqual(['dropped', 'new']);
    });
  });
}
