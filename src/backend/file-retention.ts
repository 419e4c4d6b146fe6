/**
 * Removes folders of files, but only those that this store has recorded as no longer needed. An unknown folder may
 * belong to a later copy of the store, since a copy has the same id.
 *
 * The store keeps a status record for each such folder, which survives a crash, and is deleted after the folder.
 */
import type { Files } from '../files/files.js';
import { folderKey, folderName, parseFolder } from '../files/layout.js';
import {
  ABANDONED_FILES_RECORDS,
  type Lease,
  type OperationRecord,
  REMOVED_FILES_RECORDS,
  type Store,
} from '../store/store.js';
import type { Log } from '../telemetry/log.js';

/** The name of the marker file that `keep` writes. This is a stored format. No file's token is this short. */
const KEEP_MARKER = 'kept';
const BATCH = 200;

export class FileRetention {
  /** `files` is unset where no place for files has been named. */
  constructor(
    private readonly store: Store,
    private readonly files: Files | undefined,
    private readonly log: Log,
  ) {}

  /**
   * Marks the folder of an attempt whose success or step is stored. A copy of the store that was made while the attempt ran
   * sees only a lapsed lease, and the marker tells that copy not to remove the folder.
   */
  keep(attempt: Lease): Promise<void> {
    return this.#withFiles(async (files) => {
      await files.mark(`${this.#keyOf(attempt)}/${KEEP_MARKER}`);
      // If the operation was removed in the meantime, writing the marker has recreated its folder.
      for (const gone of await this.#unused([attempt])) await files.remove(this.#keyOf(gone));
    });
  }

  /** For removed operations. If a folder is not found, as with a different `--files`, its record stays. */
  discardRemoved(attempts: Lease[]): Promise<void> {
    return this.#withFiles(async (files) => {
      const found: Lease[] = [];
      for (const attempt of attempts) if (await files.remove(this.#keyOf(attempt))) found.push(attempt);
      await this.#deleteRecords(REMOVED_FILES_RECORDS, found);
    });
  }

  /** For an attempt whose handler has stopped, and whose success its worker did not store. A step may have kept its files. */
  discardStopped(attempt: Lease): Promise<void> {
    return this.#withFiles(async (files) => {
      const [record] = await this.store.get([attempt.id]);
      if (record?.fence === attempt.fence) return;
      if (usesFolder(record, attempt)) await this.keep(attempt);
      else await files.remove(this.#keyOf(attempt));
      await this.#deleteRecords(ABANDONED_FILES_RECORDS, [attempt]);
    });
  }

  /** For attempts whose leases lapsed. Their records stay, since their handlers may still be writing files. */
  discardLapsed(attempts: Lease[]): Promise<void> {
    return this.#withFiles(async (files) => {
      for (const attempt of await this.#unused(attempts)) {
        if (!(await files.has(`${this.#keyOf(attempt)}/${KEEP_MARKER}`))) await files.remove(this.#keyOf(attempt));
      }
    });
  }

  /** Scans every folder, and removes those that a crash or an outage left behind. */
  discardOrphans(signal: AbortSignal): Promise<void> {
    return this.#withFiles(async (files) => {
      const removed = await this.#namesOf(REMOVED_FILES_RECORDS);
      const abandoned = await this.#namesOf(ABANDONED_FILES_RECORDS);
      if (removed.size + abandoned.size === 0) return;
      const found = { removed: [] as Lease[], abandoned: [] as Lease[] };
      for await (const name of files.folders(this.store.id)) {
        if (signal.aborted) return;
        const attempt = parseFolder(name);
        if (attempt && removed.delete(name)) found.removed.push(attempt);
        else if (attempt && abandoned.delete(name)) found.abandoned.push(attempt);
      }
      while (found.removed.length + found.abandoned.length > 0 && !signal.aborted) {
        await this.discardRemoved(found.removed.splice(0, BATCH));
        await this.discardLapsed(found.abandoned.splice(0, BATCH));
      }
    });
  }

  /** Never rejects, since `discardOrphans` later removes whatever is missed. */
  async #withFiles(work: (files: Files) => Promise<void>): Promise<void> {
    if (!this.files) return;
    await work(this.files).catch((err: unknown) => this.log.warn({ err }, 'Could not tidy files. A later sweep will.'));
  }

  /** A worker can miss a success if a commit's reply is lost, so this asks the store. */
  async #unused(attempts: Lease[]): Promise<Lease[]> {
    const records = attempts.length > 0 ? await this.store.get(attempts.map(({ id }) => id)) : [];
    return attempts.filter((attempt, index) => !usesFolder(records[index], attempt));
  }

  async #namesOf(kind: string): Promise<Set<string>> {
    return new Set((await this.store.oversight.readRecords(kind)).map(({ name }) => name));
  }

  async #deleteRecords(kind: string, attempts: Lease[]): Promise<void> {
    if (attempts.length === 0) return;
    await this.store.oversight.putRecords(
      attempts.map((each) => ({ kind, name: folderName(each), text: '', keepForMs: 0 })),
    );
  }

  #keyOf(attempt: Lease): string {
    return folderKey(this.store.id, attempt);
  }
}

/** True if the attempt is running, succeeded, or stored a step that keeps its files. */
function usesFolder(record: OperationRecord | undefined, { fence }: Lease): boolean {
  return record?.fence === fence || record?.folders?.includes(fence) === true;
}
