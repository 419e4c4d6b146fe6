import type { Backend } from '../../backend/backend.js';
import { invalid } from '../../protocol/errors.js';
import { MAX_KEY_LENGTH } from '../../protocol/keys.js';
import type { Gap } from '../../protocol/wire.js';
import type { StreamEntry, StreamPage } from '../../store/store.js';
import type { Caller } from '../caller.js';
import { streamName } from '../submit/submission.js';
import { pageSize } from './listing.js';
import { type Deadline, Waiters } from './waiters.js';

const PAGE_BYTES = 4 * 2 ** 20;

export interface StreamRead {
  stream: string;
  key: string;
  after?: number;
  limit?: number;
}

export interface Outcomes {
  entries: StreamEntry[];
  next: number;
  skipped: Gap[];
}

/** What a reader waits for. Its JSON is the reader's key. */
type Place = [tenant: string, stream: string, after: number];

export function streamWaiters({ store, events }: Pick<Backend, 'store' | 'events'>): Waiters {
  const waiters = new Waiters(async (keys) => {
    const places = keys.map((key) => JSON.parse(key) as Place);
    const readable = await store.readableThrough(places.map(([tenant, stream]) => ({ tenant, stream })));
    return keys.filter((_, at) => (readable[at] as number) > (places[at] as Place)[2]);
  });
  events.on('outcome', waiters.hint).on('ended', waiters.hint);
  return waiters;
}

/** The next outcomes of one key, by position. With a deadline, it waits until there is a new outcome or gap. */
export async function readOutcomes(
  { catalog, store }: Backend,
  waiters: Waiters,
  caller: Caller,
  read: StreamRead,
  deadline?: Deadline,
): Promise<Outcomes> {
  const { stream, key, after = 0, limit = 100 } = read;
  catalog.requireStream(caller, stream);
  if (!Number.isSafeInteger(after) || after < 0) {
    throw invalid('"after" must be 0, or the "next" of the page before.');
  }
  if (key.length === 0 || key.length > MAX_KEY_LENGTH) {
    throw invalid(`A stream's key has 1 to ${MAX_KEY_LENGTH} characters.`);
  }
  const { tenant } = caller;
  const query = { tenant, stream: streamName(stream, key), after, limit: pageSize(limit), maxBytes: PAGE_BYTES };
  const page = await waiters.readUntil(
    () => store.readStream(query),
    ({ through }) => through > after,
    deadline,
    JSON.stringify([tenant, query.stream, after] satisfies Place),
  );
  return { entries: page.entries, next: page.through, skipped: gaps(after, page) };
}

function gaps(after: number, { entries, through }: StreamPage): Gap[] {
  const present = [after, ...entries.map(({ position }) => position), through + 1];
  return present
    .slice(1)
    .map((position, index) => ({ from: (present[index] as number) + 1, to: position - 1 }))
    .filter(({ from, to }) => from <= to);
}
