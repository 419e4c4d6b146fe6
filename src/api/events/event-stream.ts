import { once } from 'node:events';
import type { Exchange } from '../http/exchange.js';
import { STALL_MS } from '../http/transport.js';

/** Proxies commonly drop a response that has been silent for a minute. */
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
 * Sends the events of `source` as server-sent events, with back-pressure, so a slow reader costs no memory. Those of an
 * array share one write. An error before the first event becomes an ordinary error response. With no events at all the
 * response is a 204, which tells an `EventSource` not to reconnect.
 */
export async function sendEvents(
  exchange: Exchange,
  source: (hungUp: AbortSignal) => AsyncGenerator<ServerEvent | ServerEvent[]>,
): Promise<void> {
  const { gateway, reply, request } = exchange;
  const { response } = reply;
  const hungUp = new AbortController();
  exchange.onHangUp(() => hungUp.abort());
  let heartbeat: NodeJS.Timeout | undefined;
  const writeHead = (): void => {
    // Without `x-accel-buffering`, nginx holds events back until its buffer is full.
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
      if (!response.headersSent) writeHead();
      if (request.method === 'HEAD' || hungUp.signal.aborted) break;
      const text = Array.isArray(event) ? event.map(format).join('') : format(event);
      if (!response.write(text)) await drained(exchange, hungUp.signal);
    }
  } catch (error) {
    const refusal = gateway.toPublicError(error);
    // An `EventSource` never reconnects after an error status, so a resuming reader gets an empty 200 and retries.
    const isResuming = refusal.code === 'unavailable' && lastEventId(exchange) !== undefined;
    if (!response.headersSent && !isResuming) throw refusal;
    if (!response.headersSent) writeHead();
  } finally {
    clearInterval(heartbeat);
  }
  if (response.headersSent) response.end();
  else reply.sendEmpty(204);
}

/** A line break would end the field. In JSON text it is only white space, so it can be replaced. */
function format({ event, id, data }: ServerEvent): string {
  return `${field('event', event)}${field('id', id)}${field('data', data?.replace(/[\r\n]/g, ' '))}\n`;
}

function field(name: string, value: string | number | undefined): string {
  return value === undefined ? '' : `${name}: ${value}\n`;
}

async function drained({ reply: { response } }: Exchange, signal: AbortSignal): Promise<void> {
  const stalled = setTimeout(() => response.destroy(), STALL_MS);
  await once(response, 'drain', { signal }).catch(() => undefined);
  clearTimeout(stalled);
}
