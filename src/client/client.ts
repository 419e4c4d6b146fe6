import { RaincheckError } from '../protocol/errors.js';
import type { Gap, OperationList, Outcome } from '../protocol/wire.js';
import { type ConnectionOptions, UncertainError } from './connection.js';
import { Handle, RECONNECT_PAUSE_MS, type ResultOptions } from './handle.js';
import { type Abortable, type ListFilter, RestClient, randomKey, type SubmitOptions, toJson } from './rest-client.js';
import { sleep } from './sleep.js';
import type { AnyTasks, Arguments, InputOf, ResultOf, SignalsOf, TaskName } from './task-types.js';

type HandleOf<Tasks, Name> = Handle<ResultOf<Tasks, Name>, SignalsOf<Tasks, Name>>;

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
    ...rest: Arguments<InputOf<Tasks, Name>, Omit<SubmitOptions, 'sender' | 'sequence'>>
  ): Promise<HandleOf<Tasks, Name>>;
}

const OPTIONS = /^(idempotencyKey|sender|sequence|delay|priority|callback|signal)$/;

export class Client<Tasks = AnyTasks> {
  readonly #rest: RestClient;

  constructor(options: ConnectionOptions) {
    this.#rest = new RestClient(options);
  }

  /** Resolves once the operation is durably stored. */
  async submit<Name extends TaskName<Tasks>>(
    task: Name,
    ...[input, options]: Arguments<InputOf<Tasks, Name>, SubmitOptions>
  ): Promise<HandleOf<Tasks, Name>> {
    return this.#submit(task, toJson(input), options);
  }

  /** Submits, and waits for the result. */
  async run<Name extends TaskName<Tasks>>(
    task: Name,
    ...[input, given]: Arguments<InputOf<Tasks, Name>, RunOptions>
  ): Promise<ResultOf<Tasks, Name>> {
    const { onProgress, cancelOnAbort, signal, ...options } = given ?? {};
    signal?.throwIfAborted();
    // Canceling needs the id, so with `cancelOnAbort` the submit itself is not aborted.
    const handle = await this.#submit<ResultOf<Tasks, Name>, unknown>(task, toJson(input), {
      ...options,
      signal: cancelOnAbort ? undefined : signal,
    });
    try {
      return await handle.result({ onProgress, signal });
    } catch (error) {
      if (cancelOnAbort && signal?.aborted) await handle.cancel();
      throw error;
    }
  }

  /** A handle on an operation that was submitted earlier, or elsewhere. */
  operation<Name extends TaskName<Tasks>>(id: string): HandleOf<Tasks, Name> {
    return new Handle(this.#rest, id);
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
      submit: async (task: string, input?: unknown, given?: SubmitOptions): Promise<Handle> => {
        // Copied now, since the caller may change them while they wait their turn.
        const [json, options] = [toJson(input), { ...given }];
        const sent = previous.then(async () => {
          options.signal?.throwIfAborted();
          try {
            return await this.#submit(task, json, { ...options, sender: name, sequence: sender.next++ });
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
    json: string | undefined,
    options: SubmitOptions = {},
  ): Promise<Handle<Result, Signals>> {
    const unknown = Object.keys(options).find((name) => !OPTIONS.test(name));
    if (unknown) throw new RaincheckError('invalid_input', `A submit has no option "${unknown}". Check its spelling.`);
    return new Handle(this.#rest, (await this.#rest.submit(task, json, options)).id);
  }
}
