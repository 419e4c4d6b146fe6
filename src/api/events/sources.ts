/** The events of an operation, and of a stream. */
import type { StreamRead } from '../../operations/read/streams.js';
import { outcomeJson } from '../../operations/read/view.js';
import { Deadline } from '../../operations/read/waiters.js';
import { hasEnded } from '../../protocol/wire.js';
import { Room, SMALL_BYTES } from '../quotas.js';
import type { Session } from '../session.js';
import type { ServerEvent } from './event-stream.js';

/** Each event has the whole operation, so a reader resumes from the latest. Its id need only show that it has the last. */
export async function* operationEvents(
  session: Session,
  operationId: string,
  resumedFrom: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<ServerEvent> {
  let shownId: string | undefined;
  let shownProgress: string | undefined;
  for await (const record of session.operations.watch(session, operationId, signal)) {
    const { status, attempt, finishedAt = 0, progress } = record;
    const id = `${status}.${attempt}.${finishedAt}`;
    if (hasEnded(status) && id === resumedFrom) return;
    const data = JSON.stringify(session.view(record));
    if (id !== shownId || status === 'queued') yield { event: 'status', id, data };
    if (status === 'running' && progress !== undefined && progress !== shownProgress)
      yield { event: 'progress', id, data };
    [shownId, shownProgress] = [id, progress];
  }
}

/** An event's id is the position to resume after. */
export async function* streamEvents(
  session: Session,
  read: StreamRead,
  signal: AbortSignal,
): AsyncGenerator<ServerEvent> {
  const hold = new Deadline(Number.POSITIVE_INFINITY);
  signal.addEventListener('abort', () => hold.abandon());
  let after = read.after ?? 0;
  // The first read does not wait, so that the reader hears at once that it is connected.
  for (let isFirst = true; ; isFirst = false) {
    const { events, next } = await readPage(session, { ...read, after }, isFirst ? undefined : hold);
    if (isFirst) yield { id: after };
    else if (next <= after) return;
    yield* counted(events, new Room(session.gateway.quotas.answers, session.tenant));
    after = next;
  }
}

async function readPage(
  session: Session,
  read: StreamRead,
  hold?: Deadline,
): Promise<{ events: ServerEvent[]; next: number }> {
  const { skipped, entries, next } = await session.operations.outcomes(session, read, hold);
  const gaps = skipped.map((gap) => ({ event: 'skipped', id: gap.to, data: JSON.stringify(gap) }));
  const outcomes = entries.map((entry) => ({ id: entry.position, data: outcomeJson(entry, session) }));
  return { events: [...gaps, ...outcomes].sort((a, b) => a.id - b.id), next };
}

/** A page is in our memory until its reader has taken it. With no room for it, the answer ends, and the reader resumes. */
async function* counted(events: ServerEvent[], room: Room): AsyncGenerator<ServerEvent> {
  const size = events.reduce((sum, { data = '' }) => sum + data.length, 0);
  if (size > SMALL_BYTES) room.growTo(size);
  else room.resize(size);
  try {
    while (events.length > 0) yield events.shift() as ServerEvent;
  } finally {
    room.release();
  }
}
