/**
 * The folder that one submit's files stream into, before there is an operation to own it. A status record names the folder
 * from before its first byte, so a sweeper removes it if this process dies. See `UPLOADS_RECORDS`.
 */
import type { Backend } from '../../backend/backend.js';
import { STALE_UPLOAD_MS, UPLOADS_RECORDS } from '../../backend/file-retention.js';
import type { Files } from '../../files/files.js';
import { folderKey, newUploadFence, uploadKey } from '../../files/layout.js';
import { refuseOutage } from '../../files/outage.js';
import { randomId } from '../../lifecycle/ids.js';
import { HTTP_STATUS, RaincheckError } from '../../protocol/errors.js';
import { FILES_RECORD_MS, PATIENCE_MS, type Submission } from '../../store/store.js';
import type { Accepted } from './submitter.js';

const RENEW_EVERY_MS = 3000;
/** Past this a sweeper might remove the folder before the operation is stored, so the submit is given up. */
const LONGEST_SILENCE_MS = STALE_UPLOAD_MS - 2 * PATIENCE_MS;

export class UploadFolder {
  readonly #fence = newUploadFence();
  /** Known once the store has answered. */
  #storeId: string | undefined;
  readonly #failing = new AbortController();
  /** Until there is a submission, the id of no operation. */
  #id = randomId();
  #renewedAt = performance.now();
  #renewing: Promise<unknown> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #mayBeAccepted = false;
  #wasCutShort = false;

  /** `fill` puts the files, and then calls `accept`. The folder is kept only if that gives it to an operation. */
  static async with(backend: Backend, fill: (folder: UploadFolder) => Promise<Accepted>): Promise<Accepted> {
    const folder = new UploadFolder(backend, requireFiles(backend));
    await folder.#renew();
    folder.#storeId = backend.store.id;
    folder.#timer = setInterval(() => folder.#renew().catch(() => undefined), RENEW_EVERY_MS);
    let accepted: Accepted | undefined;
    try {
      accepted = await fill(folder);
      return accepted;
    } finally {
      await folder.#close(accepted).catch((err: unknown) => {
        backend.log.warn({ err }, 'Could not tidy an upload. A later sweep will.');
      });
    }
  }

  private constructor(
    private readonly backend: Backend,
    private readonly files: Files,
  ) {}

  /** Resolves to the size, once the file is durable. */
  async put(name: string, data: AsyncIterable<Uint8Array>): Promise<number> {
    const { signal } = this.#failing;
    return this.files
      .put(uploadKey(this.#storeId as string, this.#fence, name), data, signal)
      .catch((error: unknown) => {
        this.#wasCutShort = true;
        throw signal.aborted ? signal.reason : error;
      })
      .catch(refuseOutage(this.backend.log));
  }

  async accept(submission: Submission, accept: (submission: Submission) => Promise<Accepted>): Promise<Accepted> {
    this.#id = submission.id;
    submission.folder = this.#fence;
    await this.#renew();
    this.#requireRenewed();
    this.#mayBeAccepted = true;
    return accept(submission).catch((error: unknown) => {
      if (error instanceof RaincheckError && HTTP_STATUS[error.code] < 500) this.#mayBeAccepted = false;
      throw error;
    });
  }

  /** One at a time, so that an earlier renewal cannot overwrite the operation's id. */
  #renew(): Promise<void> {
    const renewing = this.#renewing.then(async () => {
      const sentAt = performance.now();
      const record = { kind: UPLOADS_RECORDS, name: this.#fence, text: this.#id, keepForMs: FILES_RECORD_MS };
      // If the first were lost, nothing would name the folder. The last is durable with the operation that follows it.
      const durable = this.#storeId === undefined;
      await this.backend.store.oversight.putRecords([{ ...record, durable }]).finally(() => this.#requireRenewed());
      this.#renewedAt = sentAt;
    });
    this.#renewing = renewing.catch(() => undefined);
    return renewing;
  }

  #requireRenewed(): void {
    const hasLostData = this.#storeId !== undefined && this.#storeId !== this.backend.store.id;
    if (hasLostData || performance.now() - this.#renewedAt > LONGEST_SILENCE_MS) {
      const message = 'The store was out of reach during the upload, so nothing was stored. Submit again.';
      this.#failing.abort(new RaincheckError('unavailable', message));
    }
    this.#failing.signal.throwIfAborted();
  }

  async #close(accepted: Accepted | undefined): Promise<void> {
    const { fileRetention } = this.backend;
    const upload = { id: this.#id, fence: this.#fence };
    clearInterval(this.#timer);
    await this.#renewing;
    // A write whose answer was lost may yet be applied. Once the record is stale, a sweeper can tell.
    if (!accepted && this.#mayBeAccepted) return;
    if (this.#mayBeAccepted && accepted?.kind !== 'existing') await fileRetention.keep(upload);
    else await this.files.remove(folderKey(this.#storeId as string, upload));
    await fileRetention.forgetUpload(upload, this.#wasCutShort);
  }
}

export function requireFiles({ files }: Backend): Files {
  if (files) return files;
  const cause = 'With a network store, uploads and batches need a place for files that every machine shares.';
  throw new RaincheckError('internal', `${cause} Start this server with --files.`);
}
