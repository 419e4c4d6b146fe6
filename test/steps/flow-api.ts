/** What the tests of steps ask of a server. These waits use `vi.waitFor`, which concurrent tests can share. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { deployment, type Server } from '../rig/deployment.js';
import { ROOT } from '../rig/process.js';
import { forSuite } from '../rig/suite.js';

export const FLOW_TASKS = join(ROOT, 'test/steps/tasks.ts');

export const eventually = <Value>(check: () => Value) => vi.waitFor(check, { timeout: 30_000, interval: 25 });

export function flowApi(server: Server) {
  const notes = (id: string) =>
    readFileSync(join(server.folder, 'notes'), { encoding: 'utf8', flag: 'a+' })
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((line) => line.id === id)
      .map(({ text }) => text);
  const reaches = (id: string, state: object) =>
    eventually(async () => expect(await server.operation(id)).toMatchObject(state));
  async function childrenOf(id: string, task: string) {
    const { operations, next } = (await server.get(`/v1/operations?task=${task}&limit=1000`)).body;
    expect(next).toBeNull();
    return operations.filter(({ parent }) => parent === id);
  }

  return {
    ...server,
    /** What an operation's handlers have noted, in order. */
    notes,
    noted: (id: string, text: string) => eventually(() => expect(notes(id)).toContain(text)),
    reaches,
    waiting: (id: string, waitsFor: string) => reaches(id, { status: 'running', waitsFor }),
    gone: (id: string) => eventually(async () => expect((await server.get(`/v1/operations/${id}`)).status).toBe(404)),
    /** Resolves to the HTTP status. */
    sendSignal: async (id: string, signal: string, value?: unknown) =>
      (await server.post(`/v1/operations/${id}/signals/${signal}`, value)).status,
    steps: async (id: string) => (await server.get(`/v1/operations/${id}/steps`)).body.steps,
    value: async (id: string) => (await server.result(id)).body,
    remove: async (id: string) => (await server.request('DELETE', `/v1/operations/${id}`)).status,
    childrenOf,
    /** Waits until an operation has this many children of a task, and returns their ids. */
    started: (id: string, task: string, count = 1): Promise<string[]> =>
      eventually(async () => {
        const children = await childrenOf(id, task);
        expect(children).toHaveLength(count);
        return children.map((child) => child.id);
      }),
    download: ({ url }) => server.get(new URL(url, `${server.url}/v1/operations/id/result`).href),
    /** Every path under `--files`, one to a line. */
    onDisk: () => readdirSync(server.files, { recursive: true }).join('\n'),
  };
}

/** One server, with its built-in worker, for the enclosing file or `describe`. */
export const sharedFlowApi = (...flags: string[]) =>
  forSuite(async (defer) => flowApi(await (await deployment({ tasks: FLOW_TASKS, defer })).serve(...flags)));

/** The id of the operation that made a file. */
export const makerOf = ({ url }): string => url.split('/').at(-3);
