import type { StoredFile } from '../files/layout.js';
import type { AttemptFailure } from '../lifecycle/retries.js';
import type { Entry, JournalPage } from '../store/journal.js';
import { History, type StepState } from './history.js';
import type { JournalAnswer, JournalRequest, JournalWrite, ReplayHost } from './host.js';
import { MAX_STORED_BYTES } from './limits.js';
import { tooMuchStored } from './misuse.js';
import { fileEntry } from './records.js';

const FILE_TOKENS = /(?<=\/)[\w-]{32}(?=\/)/g;

interface JournalListener {
  changed(step: StepState): void;
  /** The attempt cannot go on. The request that found this out is never answered. */
  broken(failure: AttemptFailure): void;
}

export interface AppendOptions {
  /** It takes the operation forward, so that earlier failed attempts no longer count against its retries. */
  advances?: boolean;
  /** Files to keep with the operation, besides those that the entries or the children's inputs link to. */
  files?: StoredFile[];
}

/**
 * An attempt's view of its operation's journal. `history` is always of a whole prefix, with no entry missing: an
 * attempt's own entry is added only once every entry before it has been.
 */
export class Journal {
  readonly history: History = new History();
  /** The time that the store last gave, and when it gave it, by `performance.now()`. */
  now = 0;
  heardAt = 0;
  readonly #keptTokens = new Set<string>();
  #reading: Promise<void> = Promise.resolve();
  #nextRead: Promise<void> | undefined;
  #hasAdvanced = false;

  constructor(
    private readonly host: ReplayHost,
    private readonly listener: JournalListener,
  ) {}

  /** Resolves once a read that began after this call has reached the end. Callers share reads. */
  catchUp(): Promise<void> {
    this.#nextRead ??= this.#reading.then(() => {
      this.#nextRead = undefined;
      return this.#readRest();
    });
    this.#reading = this.#nextRead;
    return this.#nextRead;
  }

  /** The store's time. */
  async readClock(): Promise<number> {
    await this.#ask({ verb: 'read', after: Number.MAX_SAFE_INTEGER });
    return this.now;
  }

  /** Resolves once `history` has these entries, or those that the store preferred to them. */
  async append(given: JournalWrite, options?: AppendOptions): Promise<void> {
    const write = this.prepare(given, options);
    return this.follow(write, await this.send(write));
  }

  /** Brings `history` up to the answer that `send` gave. */
  follow(write: JournalWrite, answer: JournalAnswer): Promise<void> | undefined {
    const before = answer.kind === 'written' ? answer.position - write.entries.length : undefined;
    if (answer.kind !== 'written' || before !== this.history.seen) return this.catchUp();
    for (const [index, { text }] of write.entries.entries())
      this.#add({ position: before + index + 1, at: answer.at, text });
    return undefined;
  }

  /** Adds the entries for the files that must outlast this attempt. */
  prepare(write: JournalWrite, { advances, files = [] }: AppendOptions = {}): JournalWrite {
    const resetsFailures = (advances && !this.#hasAdvanced) || undefined;
    if (this.host.files.length === this.#keptTokens.size) return { ...write, resetsFailures };
    const texts = [
      ...write.entries.map(({ text }) => text),
      ...(write.children?.children ?? []).map(({ input }) => input),
    ];
    const wanted = new Map([...files, ...this.linkedFiles(texts)].map((file) => [file.token, file]));
    const kept = [...wanted.values()].filter(({ token }) => !this.#keptTokens.has(token));
    // Two appends that are in flight together may both link to a file.
    const entries = kept.map((file) => ({ ...fileEntry(file, this.host.fence), replaces: true }));
    return {
      ...write,
      entries: [...entries, ...write.entries],
      resetsFailures,
      keepsFiles: kept.length > 0 || undefined,
    };
  }

  /** The attempt's files that these texts link to. */
  linkedFiles(texts: string[]): StoredFile[] {
    const tokens = new Set(texts.flatMap((text) => text.match(FILE_TOKENS) ?? []));
    return this.host.files.filter(({ token }) => tokens.has(token));
  }

  /** Appends what `prepare` gave, and leaves `history` behind. */
  async send(write: JournalWrite): Promise<JournalAnswer> {
    const answer = await this.#ask({ verb: 'append', ...write });
    if (answer.kind === 'written') this.committed(write);
    return answer;
  }

  /** What `prepare` gave is in the store. */
  committed({ entries, keepsFiles, resetsFailures }: JournalWrite): void {
    for (const { name, text } of keepsFiles ? entries : [])
      if (name?.startsWith('file:')) this.#keptTokens.add((JSON.parse(text) as StoredFile).token);
    if (!resetsFailures || this.#hasAdvanced) return;
    this.#hasAdvanced = true;
    this.host.stepped();
  }

  async #readRest(): Promise<void> {
    let reading: Promise<JournalAnswer> | undefined = this.#ask({ verb: 'read', after: this.history.seen });
    while (reading) {
      const { entries, more } = (await reading) as JournalPage;
      // The store reads the next page while this one is added.
      reading = more ? this.#ask({ verb: 'read', after: (entries.at(-1) as Entry).position }) : undefined;
      for (const entry of entries) if (entry.position > this.history.seen) this.#add(entry);
    }
  }

  #add(entry: Entry): void {
    const { history } = this;
    const step = history.add(entry);
    if (history.storedBytes > MAX_STORED_BYTES) this.listener.broken(tooMuchStored(history.lastStored).failure);
    else if (step) this.listener.changed(step);
  }

  async #ask(request: JournalRequest): Promise<JournalAnswer> {
    const answer = await this.host.ask(request);
    if (answer.kind === 'page' || answer.kind === 'written') {
      // It follows a clock that goes back. Otherwise a deadline fixed after the jump would seem to have passed.
      this.now = answer.kind === 'page' ? answer.now : answer.at;
      this.heardAt = performance.now();
    }
    if (answer.kind === 'lost') {
      this.listener.broken({ kind: 'handed-back', detail: 'It was canceled, or lost its lease.' });
    } else if (answer.kind === 'refused') {
      const error = { code: 'handler_error', message: 'A step could not be stored.', detail: answer.cause };
      this.listener.broken({ kind: 'error', permanent: false, error });
    } else {
      return answer;
    }
    return new Promise(() => undefined);
  }
}
