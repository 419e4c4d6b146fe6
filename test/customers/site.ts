import { join } from 'node:path';
import { sharedServer } from '../rest/shared-server.js';
import { ROOT } from '../rig/process.js';

export const TASKS = join(ROOT, 'test/customers/tasks.ts');
export const KEYS = { RAINCHECK_KEYS: 'acme:ACME,globex:GLOBEX', RAINCHECK_ADMIN_KEY: 'ROOT' };
export const LINES = { 'content-type': 'application/x-ndjson' };

export const customersServer = (...flags: string[]) => sharedServer(flags, KEYS, TASKS);

export function form(parts: [string, string | Blob][]) {
  const body = new FormData();
  for (const [name, value] of parts) body.append(name, value);
  return body;
}

export async function outcomesOf(api, id: string) {
  const { results, ...counts } = (await api.result(id)).body;
  const { text } = await api.get(new URL(results.url, `${api.url}/v1/operations/${id}/result`).href);
  return {
    ...counts,
    lines: text
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line)),
  };
}
