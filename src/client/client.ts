import { RaincheckError } from '../protocol/errors.js';
import type { Gap, OperationList, Outcome, Token } from '../protocol/wire.js';
import { BatchHandle } from './batch-handle.js';
import { type ConnectionOptions, UncertainError } from './connection.js';
import { Handle, type ResultOptions } from './handle.js';
import { type Inputs, jsonLines } from './json-lines.js';
import { multipart, type Part, partsOf, type Upload } from './multipart.js';
import { randomKey } from './random-key.js';
import {
  type Abortable,
  type ListFilter,
  RestClient,
  type SubmitOptions,
  type TokenOptions,
  toJson,
} from './rest-client.js';
import { Schedules } from './schedules.js';
import { RECONNECT_PAUSE_MS, sleep } from './sleep.js';
import type { AnyTasks, InputOf, ResultOf, SignalsOf, SubmitArguments, TaskName, UploadsOf } from './task-types.js';

type HandleOf<Tasks, Name> = Handle<ResultOf<Tasks, Name>, SignalsOf<Tasks, Name>>;
type ArgumentsOf<Tasks, Name, Options> = SubmitArguments<InputOf<Tasks, Name>, UploadsOf<Tasks, Name>, Upload, Options>;

/** A submit's own copy of what it was given. */
interface Request<Options> {
  json: string | undefined;
  files: Part[];
  options: Options;
}

export interface RunOptions extends SubmitOptions, ResultOptions {
  /** By default `signal` only ends the wait, since others may share the operation. */
  cancelOnAbort?: boolean;
}

export interface StreamOptions extends Abortable {
  /** The position to resume after. */
  after?: number;
  onSkipped?(gap: Gap): void;
}

export interface Sender<Tasks> {
  readonly name: string;
  /** The number of the next submit. To go on under this name later, keep it. */
  readonly next: number;
  submit<Name extends TaskName<Tasks>>(
    task: Name,
    ...rest: ArgumentsOf<Tasks, Name, Omit<SubmitOptions, 'sender' | 'sequence'>>
  ): Promise<HandleOf<Tasks, Name>>;
}

const OPTIONS = /^(idempotencyKey|sender|sequence|delay|at|tags|priority|callback|signal|onUpload)$/;

export class Client<Tasks = AnyTasks> {
  readonly schedules: Schedules<Tasks>;
  readonly #rest: RestClient;

  constructor(options: ConnectionOptions) {
    this.#rest = new RestClient(options);
    this.schedules = new Schedules(this.#rest);
  }

  /** Resolves once the operation is durably stored. */
  async submit<Name extends TaskName<Tasks>>(
    task: Name,
    ...rest: ArgumentsOf<Tasks, Name, SubmitOptions>
  ): Promise<HandleOf<Tasks, Name>> {
    return this.#submit(task, requestOf<SubmitOptions>(rest));
  }

  /** Submits, and waits for the result. */
  async run<Name extends TaskName<Tasks>>(
    task: Name,
    ...rest: ArgumentsOf<Tasks, Name, RunOptions>
  ): Promise<ResultOf<Tasks, Name>> {
    const request = requestOf<RunOptions>(rest);
    const { onStatus, onProgress, onOutput, cancelOnAbort, signal, ...options } = request.options;
    signal?.throwIfAborted();
    // Canceling needs the id, so with `cancelOnAbort` the submit is aborted only while it cannot have been stored.
    const submitOptions = cancelOnAbort ? abortingOnlyUploads(options, signal) : { ...options, signal };
    const handle = await this.#submit<ResultOf<Tasks, Name>, unknown>(task, { ...request, options: submitOptions });
    try {
      return await handle.result({ onStatus, onProgress, onOutput, signal });
    } catch (error) {
      if (cancelOnAbort && signal?.aborted) await handle.cancel();
      throw error;
    }
  }

  /** Submits one operation, which runs the task for each input. Resolves once all of them are durably stored. */
  async batch<Name extends TaskName<Tasks>>(
    task: Name,
    inputs: Inputs<InputOf<Tasks, Name>>,
    options: SubmitOptions = {},
  ): Promise<BatchHandle<ResultOf<Tasks, Name>>> {
    refuseUnknownOptions(options);
    return new BatchHandle(this.#rest, (await this.#rest.batch(task, jsonLines(inputs), options)).id);
  }

  /** A handle on an operation that was submitted earlier, or elsewhere. */
  operation<Name extends TaskName<Tasks>>(id: string): HandleOf<Tasks, Name> {
    return new Handle(this.#rest, id);
  }

  /** The same, for a batch of the task `Name`. */
  batchOperation<Name extends TaskName<Tasks>>(id: string): BatchHandle<ResultOf<Tasks, Name>> {
    return new BatchHandle(this.#rest, id);
  }

  /** A key for a browser, which reaches one operation, or submits one task and reaches what it submitted. */
  async token(options: TokenOptions<TaskName<Tasks>>): Promise<Token> {
    return this.#rest.token(options);
  }

  list(filter?: ListFilter): Promise<OperationList> {
    return this.#rest.list(filter);
  }

  /** The outcomes of one key, in order and without end. */
  async *stream<Name extends TaskName<Tasks>>(
    stream: Name | (string & {}),
    key: string,
    { after = 0, signal, onSkipped }: StreamOptions = {},
  ): AsyncGenerator<Outcome<ResultOf<Tasks, Name>>> {
    for (let from = after; ; ) {
      const { outcomes, next, skipped = [] } = await this.#rest.outcomes(stream, key, from, { signal });
      for (const gap of skipped) onSkipped?.(gap);
      yield* outcomes as Outcome<ResultOf<Tasks, Name>>[];
      if (next === from) await sleep(RECONNECT_PAUSE_MS, signal);
      from = next;
    }
  }

  /** Numbers its submits in the order that they are made. It sends one at a time, since a refusal uses no number. */
  sender(name: string = randomKey(), { next = 1 }: { next?: number } = {}): Sender<Tasks> {
    let previous: Promise<unknown> = Promise.resolve();
    const sender = {
      name,
      next,
      submit: async (task: string, ...rest: unknown[]): Promise<Handle> => {
        // Copied now, since the caller may change them while they wait their turn.
        const { options, ...content } = requestOf<SubmitOptions>(rest);
        const sent = previous.then(async () => {
          options.signal?.throwIfAborted();
          try {
            const numbered = { ...options, sender: name, sequence: sender.next++ };
            return await this.#submit(task, { ...content, options: numbered });
          } catch (error) {
            if (error instanceof RaincheckError && !(error instanceof UncertainError)) sender.next--;
            throw error;
          }
        });
        previous = sent.catch(() => undefined);
        return sent;
      },
    };
    return sender as Sender<Tasks>;
  }

  async #submit<Result, Signals>(
    task: string,
    { json, files, options }: Request<SubmitOptions>,
  ): Promise<Handle<Result, Signals>> {
    refuseUnknownOptions(options);
    const rest = this.#rest;
    const stored =
      files.length > 0 ? rest.upload(task, multipart(json, files), options) : rest.submit(task, json, options);
    return new Handle(rest, (await stored).id);
  }
}

function requestOf<Options>([input, given]: unknown[]): Request<Options> {
  const { uploads, ...options } = (given ?? {}) as { uploads?: Record<string, Upload> };
  return { json: toJson(input), files: partsOf(uploads), options: options as Options };
}

function refuseUnknownOptions(options: object): void {
  const unknown = Object.keys(options).find((name) => !OPTIONS.test(name));
  if (unknown) throw new RaincheckError('invalid_input', `A submit has no option "${unknown}". Check its spelling.`);
}

/** An upload that has never been sent to its end cannot have been stored, so it leaves nothing to cancel. */
function abortingOnlyUploads(options: SubmitOptions, signal: AbortSignal | undefined): SubmitOptions {
  const uploading = new AbortController();
  let wasSent = false;
  return {
    ...options,
    signal: uploading.signal,
    onUpload(progress) {
      wasSent ||= progress.done >= (progress.total ?? 0);
      if (signal?.aborted && !wasSent) uploading.abort(signal.reason);
      options.onUpload?.(progress);
    },
  };
}
