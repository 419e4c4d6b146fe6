/** A plain HTTP client. The lab uses this file too, so it must not import vitest. */
import assert from 'node:assert/strict';

type Headers = Record<string, string>;

async function overFetch(url: URL, options: RequestInit) {
  const response = await fetch(url, options);
  return { status: response.status, headers: response.headers, text: await response.text() };
}

export function apiAt(url: string, always: Headers = {}, transport = overFetch) {
  async function request(method: string, path: string, headers: Headers = {}, body?: string | Uint8Array) {
    const answer = await transport(new URL(path, url), { method, headers: { ...always, ...headers }, body });
    const isJson = answer.text !== '' && /[/+]json\b/.test(answer.headers.get('content-type') ?? '');
    return { ...answer, body: isJson ? JSON.parse(answer.text) : undefined };
  }
  const get = (path: string, headers?: Headers) => request('GET', path, headers);
  /** Posts the body without JSON encoding. */
  const send = (path: string, body: string | Uint8Array, headers?: Headers) =>
    request('POST', path, { 'content-type': 'application/json', ...headers }, body);
  const post = (path: string, value: unknown = {}, headers?: Headers) => send(path, JSON.stringify(value), headers);
  const waiting = { prefer: 'wait=40' };

  return {
    url,
    request,
    get,
    send,
    post,
    as: (key: string) => apiAt(url, { authorization: `Bearer ${key}` }, transport),
    /** Returns the id, and throws unless the submit is accepted. */
    async submit(task: string, input?: unknown, headers?: Headers): Promise<string> {
      const { status, body } = await post(`/v1/tasks/${task}`, input, headers);
      assert.equal(status, 202, `The submit got ${status}: ${JSON.stringify(body)}`);
      return body.id;
    },
    /** Submits, and waits for the result. */
    run: (task: string, input?: unknown, headers?: Headers) =>
      post(`/v1/tasks/${task}`, input, { ...waiting, ...headers }),
    operation: async (id: string) => (await get(`/v1/operations/${id}`)).body,
    ended: async (id: string) => (await get(`/v1/operations/${id}`, waiting)).body,
    result: (id: string) => get(`/v1/operations/${id}/result`, waiting),
    attempts: async (id: string) => (await get(`/v1/operations/${id}/attempts`)).body.attempts,
  };
}
