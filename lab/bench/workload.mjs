// The work that every contender does. Each input has a different result, so a mixed-up response is detected.
import { appendFileSync } from 'node:fs';
import { httpRequest } from '../load.mjs';

export const TASK = 'double';
export const SUBMIT_PATH = `/v1/tasks/${TASK}`;
export const WAIT = 'Prefer: wait=60\r\n';

/** A file in the trial's folder. When a handler starts on a `stamped` input, it appends the line `[n, clockMs]`. */
export const STARTS_FILE = 'starts';

/** Every process on a machine shares this clock. */
export const clockMs = () => Number(process.hrtime.bigint()) / 1e6;

export function handle({ n, stamped }) {
  if (stamped) appendFileSync(STARTS_FILE, `[${n},${clockMs()}]\n`);
  return { doubled: n * 2 };
}

export const STEPS = 10;

/** Gives the same result as `handle`, but only if every step gave its value. `step(name, work)` is the contender's. */
export async function handleInSteps({ n }, step) {
  let doubled = n * 2 - STEPS;
  for (let at = 0; at < STEPS; at++) doubled = await step(`add ${at}`, async () => doubled + 1);
  return { doubled };
}

export const stampedRequest = (n) => httpRequest('POST', SUBMIT_PATH, { body: `{"n":${n},"stamped":true}` });

export const submitRequest = (n, headers) => httpRequest('POST', SUBMIT_PATH, { headers, body: `{"n":${n}}` });

export const resultRequest = (id) => httpRequest('GET', `/v1/operations/${id}/result`, { headers: WAIT });

export const isResultOf = (n, status, json) => status === 200 && json?.doubled === n * 2;
