import type { StoredFile } from '../../files/layout.js';
import type { Success } from '../../store/store.js';
import { programsOf } from '../../task/foreign/spawned.js';
import type { AnyTaskOptions } from '../../task/options.js';
import { endSpan, type Span, startAttemptSpan, withSpan } from '../../telemetry/tracing.js';
import type { Ending, Job, Report, StopReason } from '../messages.js';
import { AttemptContext } from './context.js';
import { requireFiles } from './file.js';
import { checkInput, readInput } from './input.js';
import type { Resources } from './resources.js';
import { checkOutput, encodeResult } from './result.js';
import { toMishap } from './thrown.js';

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

/** One attempt, from its input to the single report of how it ended. */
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
    private readonly task: AnyTaskOptions,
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

  async execute(): Promise<void> {
    if (this.job.atMostOnce && !(await this.#mayBegin())) return;
    try {
      const input = this.task.input ? await checkInput(this.task, this.job.input) : readInput(this.job.input);
      const returned = await withSpan(this.span, () => this.task.run(input, new AttemptContext(this)));
      if (this.transaction) await this.transaction;
      // Each promise costs a call of the async hooks, so none is made where there is nothing to wait for.
      if (!this.ended)
        this.end(this.task.output || this.files ? await this.toSuccess(returned) : this.#successWith(returned));
    } catch (thrown) {
      this.end(toMishap(thrown));
    }
  }

  async toSuccess(returned: unknown): Promise<Success> {
    if (this.files) await requireFiles(this);
    return this.#successWith(this.task.output ? await checkOutput(this.task, returned) : returned);
  }

  #successWith(value: unknown): Success {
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

  /** The worker is told first, so that if this process dies without having told it, the handler never ran. */
  async #mayBegin(): Promise<boolean> {
    this.channel.post({ kind: 'beginning', key: this.job.key });
    await this.channel.flush();
    if (this.stopped) this.end({ kind: 'handed-back', detail: 'It was stopped before it began.', notBegun: true });
    return !this.stopped;
  }
}

function errorCodeOf(ending: Ending): string | undefined {
  if (ending.kind === 'succeed' || ending.kind === 'committed') return undefined;
  return ending.kind === 'error' ? ending.error.code : ending.kind;
}
