/** Reads the outcomes of a batch's children from its journal, where they are in the order in which they ended. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { readJournalPage } from '../../operations/journal.js';
import type { BatchOutcome, OperationError } from '../../protocol/wire.js';
import { BATCH_ITEMS, type ChildOutcome, ENDED_ENTRY, type JournalRange, type Store } from '../../store/store.js';

const CHUNK_BYTES = 2 * 2 ** 20;
/** Lines that are written soon are collected while they are young, so the heap does not grow. */
const WRITE_LENGTH = 64 * 1024;
/** The most text that is held in memory for lines that wait for an earlier one. */
const MAX_HELD_BYTES = 4 * 2 ** 20;

interface ReadEntry {
  position: number;
  size: number;
  outcome?: ChildOutcome;
  /** The batch ended here, and has since been retried by hand. */
  isEnding: boolean;
}

/** For each input, where its outcome is in the journal (0 for nowhere), and its size. That is 9 MB for a million. */
export interface Survey {
  positions: Uint32Array;
  sizes: Uint32Array;
  /** 1 for each input that succeeded. */
  successes: Uint8Array;
}

export function emptySurvey(total: number): Survey {
  return { positions: new Uint32Array(total), sizes: new Uint32Array(total), successes: new Uint8Array(total) };
}

function addToSurvey(survey: Survey, { position, size }: ReadEntry, { index, status }: ChildOutcome): void {
  survey.positions[index] = position;
  survey.sizes[index] = size;
  survey.successes[index] = Number(status === 'succeeded');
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
  const survey = emptySurvey(total);
  for await (const entry of readOutcomes(store, id, 0)) {
    const { outcome } = entry;
    if (!outcome) continue;
    if (outcome.group !== group && (outcome.status === 'canceled' || survey.positions[outcome.index])) continue;
    addToSurvey(survey, entry, outcome);
  }
  return survey;
}

/**
 * Fills an empty survey and gives `resultLines`, for a journal with one outcome for each input. Children mostly end in
 * about the order of their inputs, so one reading does for both. If they did not, the rest are read a second time.
 */
export async function* surveyWithLines(store: Store, id: string, survey: Survey): AsyncIterable<string> {
  const held = new Map<number, string>();
  let [next, heldBytes, chunk] = [0, 0, ''];
  for await (const entry of readOutcomes(store, id, 0)) {
    const { outcome } = entry;
    if (!outcome) continue;
    addToSurvey(survey, entry, outcome);
    if (heldBytes > MAX_HELD_BYTES) continue;
    const line = lineOf(outcome);
    held.set(outcome.index, line);
    heldBytes += line.length;
    for (let due = held.get(next); due !== undefined; due = held.get(next)) {
      held.delete(next++);
      heldBytes -= due.length;
      chunk += due;
    }
    if (chunk.length < WRITE_LENGTH) continue;
    yield chunk;
    chunk = '';
  }
  if (chunk) yield chunk;
  yield* resultLines(store, id, survey, next);
}

/** The lines of the results, in the order of the inputs. */
export async function* resultLines(store: Store, id: string, survey: Survey, first = 0): AsyncIterable<string> {
  const { positions, sizes } = survey;
  for (let from = first, to = first; from < positions.length; from = to) {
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
