import { once } from 'node:events';
import type { Exchange } from '../http/exchange.js';
import { STALL_MS } from '../http/transport.js';

/** Well within the minute after which proxies drop a silent answer. */
const HEARTBEAT_MS = 15_000;

export interface ServerEvent {
  event?: string;
  id?: string | number;
  /** JSON text. */
  data?: string;
}

export function wantsEvents({ request }: Exchange): boolean {
  return /text\/event-stream/i.test(request.headers.accept ?? '');
}

export function lastEventId({ request }: Exchange): string | undefined {
  return (request.headers['last-event-id'] as string | undefined) || undefined;
}

/**
 * Sends what `source` yields. It asks for more only once the last has been taken, so a slow reader costs no memory.
 * What `source` throws before its first event is an ordinary error. If it has no event at all, the answer is a 204,
 * which tells an `EventSource` not to come back.
 */
export async function sendEvents(
  exchange: Exchange,
  source: (hungUp: AbortSignal) => AsyncGenerator<ServerEvent>,
): Promise<void> {
  const { gateway, reply, request } = exchange;
  const { response } = reply;
  const hungUp = new AbortController();
  exchange.onHangUp(() => hungUp.abort());
  let heartbeat: NodeJS.Timeout | undefined;
  const begin = (): void => {
    // The last is for nginx, which would otherwise hold events back until its buffer was full.
    const headers = {
      'content-type': 'text/event-stream',
      'cache-control': 'no-store, no-transform',
      'x-accel-buffering': 'no',
    };
    response.writeHead(200, { ...reply.headers, ...headers }).write('retry: 1000\n\n');
    heartbeat = setInterval(() => response.writableNeedDrain || response.write(':\n\n'), HEARTBEAT_MS);
  };

  try {
    for await (const event of source(hungUp.signal)) {
      if (!response.headersSent) begin();
      if (request.method === 'HEAD' || hungUp.signal.aborted) break;
      if (!response.write(format(event))) await drained(exchange, hungUp.signal);
    }
  } catch (error) {
    const refusal = gateway.explain(error);
    // An `EventSource` gives up for good on any status but 200, so one that is resuming is only sent away for a moment.
    const isResuming = refusal.code === 'unavailable' && lastEventId(exchange) !== undefined;
    if (!response.headersSent && !isResuming) throw refusal;
    if (!response.headersSent) begin();
  } finally {
    clearInterval(heartbeat);
  }
  if (response.headersSent) response.end();
  else reply.sendEmpty(204);
}

/** In JSON text, a line break can only be spacing. */
function format({ event, id, data }: ServerEvent): string {
  const fields = Object.entries({ event, id, data: data?.replace(/[\r\n]/g, ' ') });
  return `${fields.map(([name, value]) => (value === undefined ? '' : `${name}: ${value}\n`)).join('')}\n`;
}

async function drained({ reply: { response } }: Exchange, signal: AbortSignal): Promise<void> {
  const stalled = setTimeout(() => response.destroy(), STALL_MS);
  await once(response, 'drain', { signal }).catch(() => undefined);
  clearTimeout(stalled);
}
