/**
 * The answers to a signal's question that sent no signal: the person declined, or the value was refused. Any gateway may
 * take an answer and any other may ask again, so each signal's count is in a status record. Its kind and text are a
 * stored format.
 */
import type { Backend } from '../backend/backend.js';
import type { OperationRecord } from '../store/store.js';

const KEEP_FOR_MS = 30 * 86_400_000;
const PAUSE_AFTER_DECLINE_MS = 60_000;
const LONGEST_REASON = 1000;

export interface UnusedAnswer {
  /** How many there have been, with this one. */
  count: number;
  /** Why its value was refused. Unset if the person declined. */
  reason?: string;
  /** The person declined so recently that they should not be asked again yet. */
  isPaused: boolean;
}

type Stored = Omit<UnusedAnswer, 'isPaused'> & { pausedUntil?: number };

/** Each `record` is from `Operations.get` or `list`, which have checked that the caller may see it. */
export class UnusedAnswers {
  constructor(private readonly backend: Backend) {}

  /** The latest for each signal that has had one. It costs one read. */
  async of({ id }: OperationRecord): Promise<Map<string, UnusedAnswer>> {
    const { store, clock } = this.backend;
    const records = await store.oversight.readRecords(recordKind(id));
    return new Map(
      records.map(({ name, text }) => {
        const { count, reason, pausedUntil = 0 }: Stored = JSON.parse(text);
        return [JSON.parse(name), { count, reason, isPaused: clock.now() < pausedUntil }];
      }),
    );
  }

  /** `signal` must be a declared one, which bounds the number of records. Two answers at once may count as one. */
  async add(record: OperationRecord, signal: string, reason?: string): Promise<void> {
    const { store, clock } = this.backend;
    const count = ((await this.of(record)).get(signal)?.count ?? 0) + 1;
    const stored: Stored =
      reason === undefined
        ? { count, pausedUntil: Math.floor(clock.now()) + PAUSE_AFTER_DECLINE_MS }
        : { count, reason: reason.slice(0, LONGEST_REASON) };
    // JSON makes any name safe to store.
    await store.oversight.putRecords([
      {
        kind: recordKind(record.id),
        name: JSON.stringify(signal),
        text: JSON.stringify(stored),
        keepForMs: KEEP_FOR_MS,
        durable: true,
      },
    ]);
  }
}

function recordKind(id: string): string {
  return `unused-answers-${id}`;
}
