/** A deployment of `order-tasks.ts`, and what a test can see of its handlers. */

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { type DeploymentOptions, deployment } from '../rig/deployment.js';
import { ROOT } from '../rig/process.js';
import { newLatch } from '../worker/probes.js';

export async function orderSite(options?: DeploymentOptions) {
  const site = await deployment({ tasks: join(ROOT, 'test/order/order-tasks.ts'), ...options });
  /** The starts and ends of these operations, in the order in which they came. */
  const journal = (ids: string[]) =>
    readFileSync(join(site.folder, 'journal'), { encoding: 'utf8', flag: 'a+' })
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter(({ id }) => ids.includes(id));
  const starts = (ids: string[]) => journal(ids).filter(({ event }) => event === 'start');
  return {
    ...site,
    starts,
    startOrder: (ids: string[]) => starts(ids).map(({ label }) => label),
    started: (ids: string[], count = ids.length) => expect.poll(() => starts(ids).length).toBe(count),
    mostAtOnce(ids: string[]) {
      let running = 0;
      return Math.max(...journal(ids).map(({ event }) => (event === 'start' ? ++running : --running)));
    },
    newLatch: () => newLatch(site.folder),
  };
}

export type Site = Awaited<ReturnType<typeof orderSite>>;

/** Awaits each item before it starts the next, so that submits have a known order. */
export async function inTurn<Item, Value>(items: Item[], each: (item: Item, index: number) => Promise<Value>) {
  const values: Value[] = [];
  for (const [index, item] of items.entries()) values.push(await each(item, index));
  return values;
}

export const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);
