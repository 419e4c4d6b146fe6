/** Reads the outcomes of a batch's children from its journal, where they are in the order in which they ended. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { readJournalPage } from '../../operations/journal.js';
import type { BatchOutcome, OperationError } from '../../protocol/wire.js';
import { BATCH_ITEMS, type ChildOutcome, ENDED_ENTRY, type JournalRange, type Store } from '../../store/store.js';

const CHUNK_BYTES = 2 * 2 ** 20;

interface ReadEntry {
  position: number;
  size: number;
  outcome?: ChildOutcome;
  /** The batch ended here, and has since been retried by hand. */
  isEnding: boolean;
}

/** For each input, where its outcome is in the journal (0 for nowhere), and its size. That is 8 MB for a million. */
export interface Survey {
  positions: Uint32Array;
  sizes: Uint32Array;
  succeeded: number;
}

export async function* readOutcomes(store: Store, id: string, after: number): AsyncIterable<ReadEntry> {
  for (let seen = after; ; await nextTurn()) {
    const { entries, more } = await readJournalPage(store, id, seen);
    for (const { position, text } of entries) {
      const record = JSON.parse(text) as Partial<ChildOutcome>;
      const outcome = record.status === undefined ? undefined : (record as ChildOutcome);
      seen = position;
      yield { position, size: text.length, outcome, isEnding: text === ENDED_ENTRY };
    }
    if (!more) return;
  }
}

/** An outcome in `group` always counts. One in any other counts unless it was canceled, as with its batch. */
export async function surveyOutcomes(store: Store, id: string, total: number, group?: string): Promise<Survey> {
  const [positions, sizes, successes] = [new Uint32Array(total), new Uint32Array(total), new Uint8Array(total)];
  for await (const { position, size, outcome } of readOutcomes(store, id, 0)) {
    if (!outcome) continue;
    const { index, status } = outcome;
    if (outcome.group !== group && (status === 'canceled' || positions[index])) continue;
    positions[index] = position;
    sizes[index] = size;
    successes[index] = Number(status === 'succeeded');
  }
  return { positions, sizes, succeeded: successes.reduce((sum, each) => sum + each, 0) };
}

/** The lines of the results, in the order of the inputs. */
export async function* resultLines(store: Store, id: string, { positions, sizes }: Survey): AsyncIterable<string> {
  for (let from = 0, to = 0; from < positions.length; from = to) {
    for (let bytes = 0; to < positions.length && to - from < BATCH_ITEMS && bytes < CHUNK_BYTES; to++)
      bytes += sizes[to] as number;
    const wanted = positions.subarray(from, to);
    const pages = await store.readJournals(rangesOver(id, wanted));
    const texts = new Map(
      pages.flatMap(({ entries }) => entries.map(({ position, text }) => [position, text] as const)),
    );
    yield Array.from(wanted, (position) => lineOf(JSON.parse(texts.get(position) as string))).join('');
  }
}

function rangesOver(id: string, positions: Uint32Array): JournalRange[] {
  const ranges: JournalRange[] = [];
  for (const position of positions.slice().sort()) {
    const last = ranges.at(-1);
    if (last && last.after + last.limit + 1 === position) last.limit++;
    else ranges.push({ id, after: position - 1, limit: 1, maxBytes: 2 ** 30 });
  }
  return ranges;
}

/** Anyone with the link can read this, so it has none of an error's `detail`. */
function lineOf({ index, id, status, result = null, error }: ChildOutcome): string {
  const { code, message } = (error ?? {}) as OperationError;
  const line: BatchOutcome =
    status === 'succeeded' ? { index, id, status, result } : { index, id, status, error: { code, message } };
  return `${JSON.stringify(line)}\n`;
}
