import { folderKey, type StoredFile } from '../../files/layout.js';
import { programsOf } from '../../task/foreign/spawned.js';
import type { AnyTaskOptions } from '../../task/options.js';
import { TaskError } from '../../task/task-error.js';
import { endSpan, type Span, startAttemptSpan } from '../../telemetry/tracing.js';
import type { Job, Report, StopReason } from '../messages.js';
import type { Ending, Success } from '../port.js';
import type { Resources } from './resources.js';
import { checkOutput, encodeResult } from './result.js';

export interface Channel {
  /** Sends it at the end of this turn of the event loop. */
  post(report: Report): void;
  /** Sends what has been posted now, before a handler can block. */
  flush(): Promise<void>;
}

const STOP_MESSAGES: Record<StopReason, string> = {
  canceled: 'The operation was canceled.',
  timeout: 'The attempt ran past its timeout.',
  lease_lost: 'The attempt lost its lease.',
  shutdown: 'The worker is shutting down.',
};

/** The state of one attempt in its handler's process, up to the single report of how it ended. */
export class Run {
  /** Set, even if empty, once a file has been begun, so that what a failed one left goes with the operation. */
  files: StoredFile[] | undefined;
  ended = false;
  /** It has been told to stop. */
  stopped = false;
  /** A transaction that has begun decides the ending, even if the handler forgot to await it. */
  transaction: Promise<unknown> | undefined;
  /** Unset where nothing is traced. */
  readonly span: Span | undefined;
  #controller: AbortController | undefined;

  constructor(
    readonly job: Job,
    readonly task: AnyTaskOptions,
    readonly resources: Resources,
    readonly channel: Channel,
    private readonly onEnd: (run: Run) => void,
  ) {
    this.span = startAttemptSpan(job);
  }

  /** Made on first use: most handlers never look, and it costs more than a short attempt. */
  get controller(): AbortController {
    this.#controller ??= new AbortController();
    return this.#controller;
  }

  abort(reason: StopReason): void {
    this.stopped = true;
    // First, while their descendants can still be found: the handler may answer the signal by killing a parent.
    for (const program of programsOf(this)) void program.stop();
    this.controller.abort(
      new DOMException(STOP_MESSAGES[reason], reason === 'timeout' ? 'TimeoutError' : 'AbortError'),
    );
  }

  async toSuccess(returned: unknown): Promise<Success> {
    if (this.files) await requireFiles(this);
    return this.successWith(this.task.output ? await checkOutput(this.task, returned) : returned);
  }

  successWith(value: unknown): Success {
    const result = encodeResult(value, this.resources.setup.maxResultBytes);
    return { kind: 'succeed', result, files: this.files && JSON.stringify(this.files) };
  }

  end(ending: Ending): void {
    if (this.ended) return;
    this.ended = true;
    const report: Report = { kind: 'ended', key: this.job.key, ending };
    // The programs of a stopped attempt are gone before its retry, or the next of its key, can start.
    const stopping = this.stopped ? programsOf(this).map((program) => program.stop()) : [];
    if (stopping.length > 0) void Promise.all(stopping).then(() => this.channel.post(report));
    else this.channel.post(report);
    if (this.span) endSpan(this.span, errorCodeOf(ending));
    this.onEnd(this);
  }
}

/**
 * A copy of the store that shares `--files` takes a running attempt for lost, and removes its folder. That attempt must
 * not succeed with links to nothing. A folder goes whole, so its first file tells.
 */
async function requireFiles({ job, resources, files: [first] = [] }: Run): Promise<void> {
  if (!first) return;
  const files = await resources.files.get();
  if (await files.has(`${folderKey(job.storeId, job)}/${first.token}`).catch(() => true)) return;
  const cause = new Error('If a copy of the store uses the same --files, give it its own.');
  throw new TaskError('worker_lost', "The attempt's files were removed while it ran.", { retry: true, cause });
}

function errorCodeOf(ending: Ending): string | undefined {
  if (ending.kind === 'succeed' || ending.kind === 'committed') return undefined;
  return ending.kind === 'error' ? ending.error.code : ending.kind;
}
