import * as http from 'node:http';
import * as https from 'node:https';

/** Limits idle time rather than total time, so that a large part can cross a slow network. */
const IDLE_TIMEOUT_MS = 30_000;
/** Ten times the size of a listing's page of the longest keys. */
const LONGEST_ANSWER = 16 * 2 ** 20;

export interface SignedRequest {
  method: string;
  url: URL;
  headers: Headers;
}

export interface Answer {
  status: number;
  headers: http.IncomingHttpHeaders;
  bytes: Buffer;
}

/** One request and its whole answer. `fetch` would copy each body, and cannot time a stalled upload. */
export function exchange(
  { method, url, headers }: SignedRequest,
  body: Buffer | undefined,
  signal: AbortSignal,
): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const options = { method, headers: Object.fromEntries(headers), signal, timeout: IDLE_TIMEOUT_MS };
    const request = (url.protocol === 'https:' ? https : http).request(url, options, (response) => {
      readAll(response).then(
        (bytes) => resolve({ status: response.statusCode as number, headers: response.headers, bytes }),
        (error: Error) => {
          reject(error);
          request.destroy();
        },
      );
    });
    request.on('timeout', () => request.destroy(new Error(`silent for ${IDLE_TIMEOUT_MS / 1000} s`)));
    request.on('error', reject).end(body);
  });
}

async function readAll(response: http.IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > LONGEST_ANSWER) throw new Error('its answer is too long');
  }
  return Buffer.concat(chunks);
}
