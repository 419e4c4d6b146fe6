/**
 * Removes folders of files, but only those that this store has recorded as no longer needed. An unknown folder may
 * belong to a later copy of the store, since a copy has the same id.
 *
 * The store keeps a status record for each such folder, which survives a crash, and is deleted after the folder.
 */
import type { Files } from '../files/files.js';
import { folderKey, folderName, isUploadFence, parseRecordName, recordName } from '../files/layout.js';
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

/**
 * While a process fills a folder of uploads, it keeps renewing a status record of this kind, named after the folder. Its
 * text is the id of the operation that the folder is for. This is a stored format.
 */
export const UPLOADS_RECORDS = 'uploads';
/** After this long with no renewal, the process is taken to have died. */
export const STALE_UPLOAD_MS = 30_000;
/**
 * A write that was aborted or timed out can still land on S3, after its folder has been removed. So the folder's record
 * stays for a few more sweeps.
 */
const LATE_UPLOAD_MS = 4 * STALE_UPLOAD_MS;
const LATE_FILE_MS = 25 * 60_000;

export class FileRetention {
  /** Stale uploads whose folders are not here. Their records stay, since another process may have other `--files`. */
  #uploadsElsewhere = new Set<string>();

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
      await files.mark(this.#markerOf(attempt));
      // If the operation was removed in the meantime, writing the marker has recreated its folder.
      for (const gone of await this.#unused([attempt])) await files.remove(this.#keyOf(gone));
    });
  }

  /**
   * For removed operations. If a folder is not found, as with a different `--files`, its record stays. A late `keep`
   * can make it again, so the record stays for a few more sweeps unless the folder's only marker was already there.
   */
  discardRemoved(attempts: Lease[]): Promise<void> {
    return this.#withFiles(async (files) => {
      const found = { quiet: [] as Lease[], watched: [] as Lease[] };
      for (const attempt of attempts) {
        // Both its gateway and a sweeper may mark a folder of uploads.
        const isQuiet = !isUploadFence(attempt.fence) && (await files.has(this.#markerOf(attempt)));
        if (await files.remove(this.#keyOf(attempt))) found[isQuiet ? 'quiet' : 'watched'].push(attempt);
      }
      await this.#expireRecords(REMOVED_FILES_RECORDS, found.quiet, 0);
      await this.#expireRecords(REMOVED_FILES_RECORDS, found.watched, LATE_FILE_MS);
    });
  }

  /** For an attempt whose handler has stopped, and whose success its worker did not store. A step may have kept its files. */
  discardStopped(attempt: Lease): Promise<void> {
    return this.#withFiles(async (files) => {
      const [record] = await this.store.get([attempt.id]);
      if (record?.fence === attempt.fence) return;
      const isKept = usesFolder(record, attempt);
      await (isKept ? this.keep(attempt) : files.remove(this.#keyOf(attempt)));
      await this.#expireRecords(ABANDONED_FILES_RECORDS, [attempt], isKept ? 0 : LATE_FILE_MS);
    });
  }

  /** For attempts whose leases lapsed. Their records stay, since their handlers may still be writing files. */
  discardLapsed(attempts: Lease[]): Promise<void> {
    return this.#withFiles(async (files) => {
      for (const attempt of await this.#unused(attempts)) {
        if (!(await files.has(this.#markerOf(attempt)))) await files.remove(this.#keyOf(attempt));
      }
    });
  }

  /** Scans every folder, and removes those that a crash or an outage left behind. */
  discardOrphans(signal: AbortSignal): Promise<void> {
    return this.#withFiles(async (files) => {
      const removed = await this.#byFolder(REMOVED_FILES_RECORDS);
      const abandoned = await this.#byFolder(ABANDONED_FILES_RECORDS);
      if (removed.size + abandoned.size === 0) return;
      const found = { removed: [] as Lease[], abandoned: [] as Lease[] };
      for await (const name of files.folders(this.store.id)) {
        if (signal.aborted) return;
        const attempt = removed.get(name) ?? abandoned.get(name);
        if (attempt && removed.delete(name)) found.removed.push(attempt);
        else if (attempt && abandoned.delete(name)) found.abandoned.push(attempt);
      }
      while (found.removed.length + found.abandoned.length > 0 && !signal.aborted) {
        await this.discardRemoved(found.removed.splice(0, BATCH));
        await this.discardLapsed(found.abandoned.splice(0, BATCH));
      }
    });
  }

  /** For a folder of uploads that nothing writes to any more. It stays only if its operation was accepted with it. */
  async settleUpload(upload: Lease): Promise<void> {
    const files = this.files as Files;
    if ((await this.#unused([upload])).length === 0) await this.keep(upload);
    else if (!(await files.has(this.#markerOf(upload))) && !(await files.remove(this.#keyOf(upload)))) {
      this.#uploadsElsewhere.add(upload.fence);
      return;
    }
    await this.forgetUpload(upload);
  }

  forgetUpload({ id, fence }: Lease, wasCutShort = false): Promise<void> {
    const keepForMs = wasCutShort ? LATE_UPLOAD_MS : 0;
    return this.store.oversight.putRecords([{ kind: UPLOADS_RECORDS, name: fence, text: id, keepForMs }]);
  }

  /** Removes what crashed processes were uploading. `now` is the store's time. */
  discardStaleUploads(now: number): Promise<void> {
    return this.#withFiles(async () => {
      const stale = (await this.store.oversight.readRecords(UPLOADS_RECORDS)).filter(
        ({ at }) => now - at > STALE_UPLOAD_MS,
      );
      const known = this.#uploadsElsewhere;
      this.#uploadsElsewhere = new Set(stale.map(({ name }) => name).filter((name) => known.has(name)));
      for (const { name, text } of stale) if (!known.has(name)) await this.settleUpload({ id: text, fence: name });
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

  async #byFolder(kind: string): Promise<Map<string, Lease>> {
    const attempts = (await this.store.oversight.readRecords(kind)).map(({ name }) => parseRecordName(name));
    return new Map(attempts.map((attempt) => [folderName(attempt), attempt]));
  }

  async #expireRecords(kind: string, attempts: Lease[], keepForMs: number): Promise<void> {
    if (attempts.length === 0) return;
    await this.store.oversight.putRecords(
      attempts.map((each) => ({ kind, name: recordName(each), text: '', keepForMs })),
    );
  }

  #keyOf(attempt: Lease): string {
    return folderKey(this.store.id, attempt);
  }

  #markerOf(attempt: Lease): string {
    return `${this.#keyOf(attempt)}/${KEEP_MARKER}`;
  }
}

/**
 * True if the attempt is running, succeeded, or stored a step that keeps its files. An operation uses only its first
 * folder of uploads: a submit that reopens it has sent the same content.
 */
function usesFolder(record: OperationRecord | undefined, { fence }: Lease): boolean {
  if (isUploadFence(fence)) return record?.folders?.find(isUploadFence) === fence;
  return record?.fence === fence || record?.folders?.includes(fence) === true;
}
