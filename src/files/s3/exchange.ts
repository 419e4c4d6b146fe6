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
  text: string;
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
      readText(response).then(
        (text) => resolve({ status: response.statusCode as number, headers: response.headers, text }),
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

async function readText(response: http.IncomingMessage): Promise<string> {
  let text = '';
  for await (const chunk of response.setEncoding('utf8')) {
    text += chunk;
    if (text.length > LONGEST_ANSWER) throw new Error('its answer is too long');
  }
  return text;
}
