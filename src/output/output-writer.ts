/**
 * Stores one attempt's output, from the worker's process. One append is in flight at a time, and what comes meanwhile
 * goes into the next. So load makes larger chunks, and not more writes.
 */
import type { NewEntry } from '../store/journal.js';
import type { Inherited, OutputSink, Revision } from './clean-run.js';
import { OutputCursor } from './cursor.js';
import {
  CHECKPOINT_EVERY,
  checkpointsFor,
  chunkEntry,
  type Emitted,
  FAILED,
  failedEntry,
  findEntry,
  resetEntry,
  SET_ASIDE,
  type SetAside,
  setAsideEntry,
  standingEntry,
  type WriterPlace,
} from './entries.js';
import type { SideAccess } from './side-access.js';
import { afterReset, NEVER_RESET } from './standing.js';

const CHUNK_LENGTH = 16_384;
/** These keep one attempt from holding up the others in a write. */
const APPEND_LENGTH = 2 ** 18;
const APPEND_ENTRIES = 200;
const PAGE = { limit: 5000, maxBytes: 2 * 2 ** 20 };

export class OutputWriter implements OutputSink {
  #standing = NEVER_RESET;
  /** The last position that has been used. */
  #position = 0;
  /** How many values stand before those in `#queue`. */
  #sent = 0;
  #queue: Emitted[] = [];
  #needsReset = false;
  #aside: SetAside | undefined;
  /** How many values came before this attempt's last step or wait. */
  #secured = 0;
  #isMarkDue = false;
  /** Changes are counted, so that a flush waits only for those before it. */
  #changes = 0;
  #stored = 0;
  #writing: Promise<void> | undefined;
  #failure: { error: unknown } | undefined;

  constructor(private readonly journal: SideAccess) {}

  /** Reads what earlier attempts left. If there were any, call this before anything else. */
  async inherit(): Promise<Inherited> {
    const readNamed = async (names: string[]) => (await this.journal.read({ names })).entries;
    const cursor = new OutputCursor(0, readNamed);
    const [named] = await Promise.all([readNamed([FAILED, SET_ASIDE]), cursor.locate()]);
    const values: Emitted[] = [];
    for (let more = true; more; ) {
      const page = await this.journal.read({ after: cursor.entry, ...PAGE });
      for (const { text, step } of (await cursor.take(page)).values) values.push({ text, step });
      more = page.more;
    }
    this.#standing = cursor.standing;
    this.#position = Math.max(cursor.position, cursor.standing.through);
    this.#sent = this.#secured = values.length;
    const failed = findEntry(named, 'failed')?.head;
    const aside = JSON.parse(findEntry(named, 'aside')?.lines[0] ?? '[]') as SetAside;
    return { values, aside, failedFrom: failed?.through === this.#position ? failed.keep : undefined };
  }

  /** Only after a flush. */
  get place(): WriterPlace {
    return { position: this.#position, sent: this.#sent, secured: this.#secured };
  }

  /** Goes on from another writer's place in the same attempt. To revise what that wrote, call `inherit` first. */
  resume({ position, sent, secured }: WriterPlace): void {
    this.#position = position;
    this.#sent = sent;
    this.#secured = secured;
  }

  add(value: Emitted): void {
    if (this.#failure) return;
    this.#queue.push(value);
    this.#changed();
  }

  revise({ keep, values, aside }: Revision): void {
    if (this.#failure) return;
    this.#needsReset ||= keep < this.#sent;
    this.#sent = Math.min(this.#sent, keep);
    this.#secured = Math.min(this.#secured, keep);
    this.#queue = this.#queue.slice(0, keep - this.#sent).concat(values);
    this.#aside = aside ?? this.#aside;
    this.#changed();
  }

  /** The attempt is storing a step or a wait. If it fails later, the values so far are not the work that failed. */
  secure(): void {
    this.#secured = this.#sent + this.#queue.length;
  }

  /** The attempt has failed. Its values stay until another attempt begins, since it may have been the last. */
  markFailed(): void {
    if (this.#failure || this.#sent + this.#queue.length === this.#secured) return;
    this.#isMarkDue = true;
    this.#changed();
  }

  /** Resolves once everything so far is stored. It rejects as the append did that could not be. */
  async flush(): Promise<void> {
    const wanted = this.#changes;
    while (this.#writing && this.#stored < wanted) await this.#writing;
    if (this.#failure) throw this.#failure.error;
  }

  #changed(): void {
    this.#changes++;
    // The rest of the handler's message joins this append.
    this.#writing ??= Promise.resolve().then(this.#write);
  }

  readonly #write = async (): Promise<void> => {
    const entries = this.#takeEntries();
    const through = this.#queue.length === 0 ? this.#changes : this.#stored;
    try {
      if (entries.length > 0) await this.journal.append(entries);
      this.#stored = through;
    } catch (error) {
      this.#failure = { error };
      this.#queue = [];
    }
    this.#writing = this.#failure || this.#stored === this.#changes ? undefined : Promise.resolve().then(this.#write);
  };

  #takeEntries(): NewEntry[] {
    const entries: NewEntry[] = [];
    // A reset goes in one commit with the values that it puts back, or a crash could lose those of a stored step.
    const takesAll = this.#needsReset;
    if (this.#needsReset) {
      const position = ++this.#position;
      this.#standing = afterReset(this.#standing, position, this.#sent);
      entries.push(...checkpointsFor(position, position), resetEntry(position, this.#sent));
      entries.push(standingEntry(this.#standing));
    }
    if (this.#aside) entries.push(setAsideEntry(this.#aside));
    this.#needsReset = false;
    this.#aside = undefined;

    let taken = 0;
    for (let length = 0; taken < this.#queue.length; ) {
      if (!takesAll && (length >= APPEND_LENGTH || entries.length >= APPEND_ENTRIES)) break;
      const { step, texts } = chunkAt(this.#queue, taken);
      const first = this.#position + 1;
      const chunk = chunkEntry(first, step, texts);
      this.#position += texts.length;
      entries.push(...checkpointsFor(first, this.#position), chunk);
      taken += texts.length;
      length += chunk.text.length;
    }
    this.#queue = this.#queue.slice(taken);
    this.#sent += taken;
    if (this.#isMarkDue && this.#queue.length === 0) {
      entries.push(failedEntry(this.#position, this.#secured));
      this.#isMarkDue = false;
    }
    return entries;
  }
}

/** A chunk's values are from one step or from none, and span at most one checkpoint. */
function chunkAt(queue: Emitted[], start: number): { step: string | undefined; texts: string[] } {
  const { step } = queue[start] as Emitted;
  const texts: string[] = [];
  for (let length = 0; texts.length < CHECKPOINT_EVERY && length < CHUNK_LENGTH; ) {
    const value = queue[start + texts.length];
    if (!value || value.step !== step) break;
    texts.push(value.text);
    length += value.text.length;
  }
  return { step, texts };
}
