/** Stores how a remote attempt ended, and tidies its files, as a worker with a store of its own would. */
import type { Backend } from '../backend/backend.js';
import type { StoredFile } from '../files/layout.js';
import { toFailure } from '../store/failures.js';
import type { Lease, Settled, Success } from '../store/store.js';
import { toAttemptFailure } from '../task/thrown.js';
import { filesRemoved } from '../worker/child/result.js';
import type { Ending, LeasedAttempt, WorkerPort } from '../worker/port.js';
import { storePort } from '../worker/store-port.js';
import type { RemoteFiles } from './files.js';

export class Settlements {
  readonly #port: WorkerPort;

  constructor(
    private readonly backend: Backend,
    private readonly files: RemoteFiles,
  ) {
    this.#port = storePort(backend);
  }

  async settle(attempt: LeasedAttempt, given: Ending, hasFiles: boolean): Promise<Settled> {
    const made = given.kind === 'succeed' && given.files ? (JSON.parse(given.files) as StoredFile[]) : undefined;
    const ending = made && !(await this.files.areThere(attempt, made)) ? toAttemptFailure(filesRemoved()) : given;
    const settled = await this.#port.settle(attempt, ending, hasFiles);
    if (hasFiles) await this.#port.finishFiles(attempt, settled === 'applied' && ending.kind === 'succeed');
    return settled;
  }

  /** For a success that needs nothing from the operation's record, and so no read. */
  async succeed({ id, fence }: Lease, task: string, verdict: Success): Promise<Settled> {
    const { commits, events, metrics } = this.backend;
    const settled = await commits.settle({ id, fence, verdict });
    if (settled !== 'applied') return settled;
    events.emit('ended', id);
    metrics.ended(task, 'succeeded');
    return settled;
  }

  /** For a lease that is lost or canceled. The store ignores the verdict, and frees what a canceled handler held. */
  async release({ id, fence }: Lease, hasFiles: boolean): Promise<Settled> {
    const failure = toFailure({ code: 'worker_lost', message: 'The worker had to stop the attempt.' });
    const verdict = { kind: 'retry', failure, delayMs: 0, charged: false } as const;
    const settled = await this.backend.commits.settle({ id, fence, verdict, hasFiles: hasFiles || undefined });
    if (hasFiles) await this.#port.finishFiles({ id, fence }, false);
    return settled;
  }
}
