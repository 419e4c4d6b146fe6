/**
 * Keeps a remote attempt's output to one clean run, with no session. The append for each report also stores the place that
 * the attempt has come to, so any gateway can go on from there, and a repeat of the report adds nothing.
 */
import type { Backend } from '../backend/backend.js';
import { serveJournal } from '../operations/journal.js';
import { CleanRun, isAtEnd } from '../output/clean-run.js';
import { findEntry, PLACE, type Place, placeEntries } from '../output/entries.js';
import { MAX_VALUE_BYTES } from '../output/limits.js';
import { OutputWriter } from '../output/output-writer.js';
import type { SideQuery } from '../output/side-access.js';
import type { OutputItem } from '../protocol/work.js';
import type { JournalPage, NewEntry } from '../store/store.js';
import type { HeldAttempt } from './lease.js';
import { canKeep, readValue } from './value-jobs.js';

/** An attempt that is still repeating earlier output needs all of it, which is kept in memory for this long. */
const KEEP_MS = 5000;

export interface OutputChange {
  number: number;
  items: OutputItem[];
  /** The report has a step. With `retries`, that step will be tried again. */
  step?: { name: string; retries: boolean };
  /** The handler has gone as far as it will. */
  ending?: { failed: boolean };
  /** Resolves to a test of whether a step is stored. */
  storedSteps(): Promise<(step: string) => boolean>;
}

interface Resumed {
  run: CleanRun;
  writer: OutputWriter;
  /** What the writer has made, and is not yet stored. */
  entries: NewEntry[];
}

export class ReportedOutput {
  readonly #kept = new Map<string, Resumed>();

  constructor(private readonly backend: Backend) {}

  /** Resolves to false if the lease is lost. Throws `invalid_output`, with nothing stored, for a value that cannot be. */
  async store(attempt: HeldAttempt, change: OutputChange): Promise<boolean> {
    const { number, items, step, ending } = change;
    const stored = findEntry((await this.#read(attempt, { names: [PLACE] })).entries, 'place')?.head;
    const before = stored?.fence === attempt.fence ? stored : undefined;
    if (before ? before.number >= number : !attempt.hasOutput && items.length === 0) return true;

    const resumed = await this.#resume(attempt, before, change);
    const { run, writer, entries } = resumed;
    for (const item of items) {
      if (item.replayed !== undefined) run.stepGiven(item.replayed);
      else run.emit(storedText(item.value), item.step);
    }
    if (step?.retries) run.tryFailed(step.name);
    if (step) writer.secure();
    if (ending) run.conclude();
    if (ending?.failed) writer.markFailed();
    await writer.flush();

    const place: Place = { fence: attempt.fence, number, run: run.place, writer: writer.place };
    const hasMoved = JSON.stringify([place.run, place.writer]) !== JSON.stringify([before?.run, before?.writer]);
    if (entries.length === 0 && !hasMoved) return true;
    const all = [...entries.splice(0), ...placeEntries(place)];
    const { kind } = await serveJournal(this.backend, attempt, {
      verb: 'append-side',
      journal: 'output',
      entries: all,
    });
    if (kind === 'written' && !ending && !isAtEnd(place.run)) this.#keep(place, resumed);
    return kind !== 'lost';
  }

  async #resume(
    attempt: HeldAttempt,
    before: Place | undefined,
    { step, storedSteps }: OutputChange,
  ): Promise<Resumed> {
    const retried = step?.retries ? step.name : undefined;
    const kept = before && this.#kept.get(keyOf(before));
    if (kept) this.#kept.delete(keyOf(before));
    if (kept && retried === undefined) return kept;

    const entries: NewEntry[] = [];
    const writer = new OutputWriter({
      read: (query) => this.#read(attempt, query),
      append: async (added) => {
        for (const entry of added) entries.push(entry);
      },
    });
    // Such a worker does not say which steps it has called, so steps that run side by side may cause a needless reset.
    const run = new CleanRun(writer, () => false);
    if (before) {
      const needsValues = retried !== undefined || !isAtEnd(before.run);
      run.resume(before.run, needsValues ? await writer.inherit() : undefined, retried);
      writer.resume(before.writer);
    } else if (attempt.hasOutput) {
      run.inherit(...(await Promise.all([writer.inherit(), storedSteps()])));
    }
    return { run, writer, entries };
  }

  #keep(place: Place, resumed: Resumed): void {
    const key = keyOf(place);
    this.#kept.set(key, resumed);
    setTimeout(() => this.#kept.delete(key), KEEP_MS).unref();
  }

  #read({ id }: HeldAttempt, query: SideQuery): Promise<JournalPage> {
    return this.backend.store.readJournal({ ...query, id, journal: 'output' });
  }
}

function storedText(sent: string): string {
  const value = readValue(sent, 'A value of the output');
  return canKeep(sent, MAX_VALUE_BYTES) ? sent : JSON.stringify(value);
}

function keyOf({ fence, number }: Place): string {
  return `${fence} ${number}`;
}
