import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { listen } from '../languages/service.js';
import { untilTestEnds } from '../rig/process.js';

/** `forward` passes the request to the real server, and resolves to its answer. */
export type Fault = (response: ServerResponse, forward: () => Promise<IncomingMessage>) => unknown;

export const answer =
  (status: number, body: string): Fault =>
  (response) =>
    response.writeHead(status).end(body);
export const s3Error = (code: string) => `<Error><Code>${code}</Code><Message>Made up.</Message></Error>`;
export const cut: Fault = (response) => response.destroy();
export const hang: Fault = () => {};
export const loseAnswer: Fault = (response, forward) => forward().then(() => response.destroy());

/** A proxy in front of the real server, which injects the faults that the server cannot be made to have. */
export async function faultyProxy(target: string, defer = untilTestEnds) {
  const seen: { line: string; signer?: string }[] = [];
  const planned: { pattern: RegExp; fault: Fault }[] = [];
  const server = createServer((incoming, response) => {
    const { method, url, headers } = incoming;
    const forward = () =>
      new Promise<IncomingMessage>((resolve) => {
        incoming.pipe(request(`${target}${url}`, { method, headers }, resolve).on('error', () => response.destroy()));
      });
    const line = `${method} ${url}`;
    seen.push({ line, signer: /Credential=([^/]+)/.exec(headers.authorization ?? '')?.[1] });
    const index = planned.findIndex(({ pattern }) => pattern.test(line));
    if (index >= 0) planned.splice(index, 1)[0].fault(response, forward);
    else forward().then((real) => real.pipe(response.writeHead(real.statusCode as number, real.headers)));
  });

  return {
    endpoint: `http://127.0.0.1:${await listen(server, defer)}`,
    count: (pattern: RegExp) => seen.filter(({ line }) => pattern.test(line)).length,
    /** The id of the keys that signed the latest such request. */
    signerOf: (pattern: RegExp) => seen.findLast(({ line }) => pattern.test(line))?.signer,
    /** Each fault strikes one request, in turn, whose method and URL match. */
    plan: (pattern: RegExp, ...faults: Fault[]) => planned.push(...faults.map((fault) => ({ pattern, fault }))),
  };
}
