import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { apiAt } from '../../rig/api.js';
import { deployment } from '../../rig/deployment.js';
import { type Defer, launch, ROOT } from '../../rig/process.js';
import { startPython } from '../../rig/python.js';
import { freePorts } from '../../services/program.js';

const HERE = join(ROOT, 'test/remote/same-behaviour');
const KEY = 'a-key-for-the-workers-of-this-suite';

export const LANGUAGES = ['typescript', 'python'] as const;
export const LEASE_SECONDS = 2;

/** `expect.poll` cannot tell concurrent tests apart. */
export const soon = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 25 });

/** One gateway, with no worker of its own, and the means to start workers for it. */
export async function startGateway(defer: Defer) {
  const site = await deployment({ tasks: join(HERE, 'gateway.ts'), env: { RAINCHECK_WORKER_KEY: KEY }, defer });
  const [port] = await freePorts(1);
  const serve = () => site.serve('--port', String(port), '--workers', '0', '--max-body', '100kb');
  const api = apiAt(`http://127.0.0.1:${port}`);
  const server = await serve();

  /** Its tasks are named `{language}.{name}.…`. */
  async function startWorker(language: (typeof LANGUAGES)[number], name: string) {
    const prefix = `${language}.${name}`;
    const env = {
      PREFIX: prefix,
      RAINCHECK_WORKER_KEY: KEY,
      RAINCHECK_LEASE: `${LEASE_SECONDS}s`,
      RAINCHECK_GRACE: '60s',
    };
    const flags = ['--url', api.url, '--workers', '1', '--concurrency', '16'];
    const program =
      language === 'python'
        ? startPython([join(HERE, 'worker.py')], defer, { env: { ...env, RAINCHECK_WORKER_URL: api.url } })
        : launch(['work', join(HERE, 'worker.ts'), ...flags], { env, defer });
    await program.printed(/working/);
    return {
      ...program,
      prefix,
      submit: (task: string, input: object = {}) => api.submit(`${prefix}.${task}`, input),
      run: async (task: string, input: object = {}) => (await api.run(`${prefix}.${task}`, input)).body,
    };
  }

  /** The files through which a test and a handler signal each other. */
  function signals() {
    const [gate, trace] = ['gate', 'trace'].map((name) => join(site.folder, `${name}-${randomUUID()}`));
    return {
      input: { gate, trace },
      open: () => writeFileSync(gate, ''),
      trace: () => (existsSync(trace) ? readFileSync(trace, 'utf8').trimEnd().split('\n') : []),
    };
  }

  const outputPage = async (id: string, after = 0) =>
    (await api.get(`/v1/operations/${id}/output?after=${after}`)).body;
  return {
    ...api,
    kill: () => server.stop('SIGKILL'),
    serveAgain: serve,
    startWorker,
    signals,
    outputPage,
    output: async (id: string) => (await outputPage(id)).output.map(({ value }) => value),
    download: async (id: string, link: { url: string }) =>
      fetch(new URL(link.url, `${api.url}/v1/operations/${id}/result`)),
    /** Resolves once the handler has reported progress. */
    async begun(id: string) {
      await soon(async () => expect((await api.operation(id)).progress).toBeDefined());
    },
  };
}
