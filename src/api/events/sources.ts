/** The events of an operation, and of a stream. */
import type { StreamRead } from '../../operations/read/streams.js';
import { outcomeJson } from '../../operations/read/view.js';
import { Deadline } from '../../operations/read/waiters.js';
import { hasEnded } from '../../protocol/wire.js';
import { Reservation, SMALL_BYTES } from '../quotas.js';
import type { Session } from '../session.js';
import type { ServerEvent } from './event-stream.js';

/** Each event carries the whole operation, so none is replayed. Its id only shows whether a reader saw the end. */
export async function* operationEvents(
  session: Session,
  operationId: string,
  resumedFrom: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<ServerEvent> {
  let sentId: string | undefined;
  let sentWait: string | undefined;
  let sentProgress: string | undefined;
  for await (const record of session.operations.watch(session, operationId, signal)) {
    const { status, attempt, finishedAt = 0, progress, suspended } = record;
    const id = `${status}.${attempt}.${finishedAt}`;
    if (hasEnded(status) && id === resumedFrom) return;
    const data = JSON.stringify(session.view(record));
    const wait = `${suspended?.waitsFor} ${suspended?.wakeAt}`;
    if (id !== sentId || wait !== sentWait || status === 'queued') yield { event: 'status', id, data };
    if (status === 'running' && progress !== undefined && progress !== sentProgress)
      yield { event: 'progress', id, data };
    [sentId, sentWait, sentProgress] = [id, wait, progress];
  }
}

/** An event's id is the position to resume after. */
export async function* streamEvents(
  session: Session,
  read: StreamRead,
  signal: AbortSignal,
): AsyncGenerator<ServerEvent> {
  const deadline = new Deadline(Number.POSITIVE_INFINITY);
  signal.addEventListener('abort', () => deadline.abandon());
  let after = read.after ?? 0;
  // The first read does not wait, so the reader learns at once that it is connected.
  for (let isFirst = true; ; isFirst = false) {
    const { events, next } = await readPage(session, { ...read, after }, isFirst ? undefined : deadline);
    if (isFirst) yield { id: after };
    else if (next <= after) return;
    yield* withReservation(events, new Reservation(session.gateway.quotas.answers, session.tenant));
    after = next;
  }
}

async function readPage(
  session: Session,
  read: StreamRead,
  deadline?: Deadline,
): Promise<{ events: ServerEvent[]; next: number }> {
  const { skipped, entries, next } = await session.operations.outcomes(session, read, deadline);
  const gaps = skipped.map((gap) => ({ event: 'skipped', id: gap.to, data: JSON.stringify(gap) }));
  const outcomes = entries.map((entry) => ({ id: entry.position, data: outcomeJson(entry, session) }));
  return { events: [...gaps, ...outcomes].sort((a, b) => a.id - b.id), next };
}

/** Reserves the page's memory until it is sent. If the quota is full, the response ends and the reader reconnects. */
async function* withReservation(events: ServerEvent[], reservation: Reservation): AsyncGenerator<ServerEvent> {
  const size = events.reduce((sum, { data = '' }) => sum + data.length, 0);
  if (size > SMALL_BYTES) reservation.growTo(size);
  else reservation.resize(size);
  try {
    while (events.length > 0) yield events.shift() as ServerEvent;
  } finally {
    reservation.release();
  }
}
