/** A deployment of `guarantee-tasks.ts`, and what a test can see of its handlers. */

import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { type DeploymentOptions, deployment } from '../rig/deployment.js';
import { ROOT } from '../rig/process.js';
import { newLatch } from '../worker/probes.js';

export const KEYS = {
  RAINCHECK_KEYS: 'acme:acme-key-0123456789,globex:globex-key-0123456789',
  RAINCHECK_ADMIN_KEY: 'admin-key-0123456789',
};
export const keyOf = (name: string) => `${name}-key-0123456789`;

export async function guaranteeSite(options?: DeploymentOptions) {
  const site = await deployment({ tasks: join(ROOT, 'test/guarantees/guarantee-tasks.ts'), ...options });
  /** Every start of these operations, in the order in which they came. */
  const starts = (...ids: string[]) =>
    readFileSync(join(site.folder, 'journal'), { encoding: 'utf8', flag: 'a+' })
      .split('\n')
      .filter((id) => ids.includes(id));
  return {
    ...site,
    starts,
    started: (...ids: string[]) => expect.poll(() => new Set(starts(...ids)).size).toBe(ids.length),
    newLatch: () => newLatch(site.folder),
  };
}

export type Site = Awaited<ReturnType<typeof guaranteeSite>>;

/** The headers for each number of a sender that has sent nothing yet. */
export function newSender() {
  const name = randomUUID();
  return (number: number | string) => ({ 'raincheck-sender': name, 'raincheck-sequence': String(number) });
}
