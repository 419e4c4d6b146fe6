import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { type DeploymentOptions, deployment, fileScope, type Server } from '../rig/deployment.js';
import { ROOT } from '../rig/process.js';

export const REST_TASKS = join(ROOT, 'test/fixtures/rest-tasks.ts');

/** One server for a whole test file. The returned object is empty until the first test starts. */
export function sharedServer(flags: string[] = [], env?: DeploymentOptions['env'], tasks = REST_TASKS): Server {
  const server = {} as Server;
  const { defer, cleanUp } = fileScope();
  beforeAll(async () => {
    Object.assign(server, await (await deployment({ tasks, env, defer })).serve(...flags));
  });
  afterAll(cleanUp);
  return server;
}

/** Submits an operation, waits for it to end, and returns its id. */
export async function endedId(api: Pick<Server, 'submit' | 'ended'>, ...submit: Parameters<Server['submit']>) {
  const id = await api.submit(...submit);
  await api.ended(id);
  return id;
}

/** A `gate` for a task's input, which blocks its handler until `open` is called. */
export function newGate({ folder }: { folder: string }) {
  const gate = join(folder, randomUUID());
  return { gate, open: () => writeFileSync(gate, '') };
}
