import { untilTestEnds } from '../rig/process.js';

export interface Received {
  event: string;
  id: string;
  data: { status?: string; progress?: { done: number } };
}

/** Opens an operation's events. Nothing is read from the socket until `until` is called. */
export async function openEvents(api, id: string, { headers = {}, query = '', defer = untilTestEnds } = {}) {
  const leaving = new AbortController();
  defer(() => leaving.abort());
  const response = await fetch(`${api.url}/v1/operations/${id}/events${query}`, { headers, signal: leaving.signal });
  const chunks = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  const events: Received[] = [];
  let rest = '';
  /** Reads until the events satisfy `isEnough`, or the answer ends. */
  async function until(isEnough = (_: Received[]) => false) {
    while (chunks && !isEnough(events)) {
      const { value, done } = await chunks.read();
      if (done) break;
      const blocks = (rest + value).split('\n\n');
      rest = blocks.pop();
      for (const block of blocks) {
        const fields = Object.fromEntries(block.split('\n').map((line) => line.split(/: (.*)/s)));
        if (fields.event) events.push({ ...fields, data: JSON.parse(fields.data) });
      }
    }
    return events;
  }
  return { status: response.status, until };
}

/** The `output` and `reset` events, as `[event, data]`. */
export function outputIn(events: Received[]) {
  return events.filter(({ event }) => event === 'output' || event === 'reset').map(({ event, data }) => [event, data]);
}
