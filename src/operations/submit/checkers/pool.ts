/** Keeps the reading and checking of large inputs off the gateway's event loop. */
import { availableParallelism } from 'node:os';
import { messageOf, RaincheckError } from '../../../protocol/errors.js';
import { Checker, type JobEnding } from './checker.js';
import { type CheckerSetup, errorOf, type Job, type JobRequest, LARGE_BYTES, TaskNotFound, TooCostly } from './job.js';

const SIZE = Math.max(2, Math.min(4, availableParallelism() - 1));
const BASE_HEAP_MB = 256;
/** Parsed, JSON of tiny objects takes twenty times its size, and a check holds up to four copies. */
const HEAP_PER_BYTE = 80;

interface Waiting {
  request: JobRequest;
  resolve(ending: JobEnding): void;
}

/** Tenants take turns, and no tenant may use every process. The gateway's limit on body memory bounds the queue. */
export class Checkers {
  readonly #all: Checker[];
  readonly #idle: Checker[];
  /** By tenant, in the order of their turns. */
  readonly #waiting = new Map<string, Waiting[]>();
  /** The tenant of each job that is running. */
  readonly #running: string[] = [];

  /** With no `setup` there are no checkers, and `run` must not be called. */
  constructor(
    readonly setup: CheckerSetup | undefined,
    maxBodyBytes: number,
  ) {
    const heapMb = BASE_HEAP_MB + Math.ceil((HEAP_PER_BYTE * maxBodyBytes) / 2 ** 20);
    this.#all = setup ? Array.from({ length: SIZE }, () => new Checker(setup, heapMb)) : [];
    this.#idle = [...this.#all];
  }

  /** Rejects with the job's own refusal, or with `TooCostly` or `TaskNotFound`. */
  async run<Argument, Result>(tenant: string, { name }: Job<Argument, Result>, argument: Argument): Promise<Result> {
    let ending = await this.#enqueue(tenant, { name, argument });
    if (ending.kind === 'died') ending = await this.#enqueue(tenant, { name, argument });
    switch (ending.kind) {
      case 'done':
        return ending.result as Result;
      case 'refused':
        throw errorOf(ending.refusal);
      case 'too-costly':
        throw new TooCostly();
      case 'no-task':
        throw new TaskNotFound(ending.cause);
      default:
        throw new Error(`A checker process failed. ${ending.cause}`);
    }
  }

  /** Parses a protocol's message: in this process if it is small, and otherwise in a checker. */
  async read<Argument extends { body: Uint8Array }, Result>(
    tenant: string,
    job: Job<Argument, Result>,
    argument: Argument,
  ): Promise<Result> {
    if (!this.setup || argument.body.length <= LARGE_BYTES)
      return job.run(argument, () => Promise.reject(new TaskNotFound()));
    return this.run(tenant, job, argument).catch((error: unknown) => {
      throw error instanceof TooCostly ? tooCostlyToRead() : error;
    });
  }

  /** Call this only when no request is in progress. */
  async close(): Promise<void> {
    await Promise.all(this.#all.map((checker) => checker.shutDown()));
  }

  #enqueue(tenant: string, request: JobRequest): Promise<JobEnding> {
    return new Promise((resolve) => {
      const queue = this.#waiting.get(tenant) ?? [];
      queue.push({ request, resolve });
      this.#waiting.set(tenant, queue);
      this.#startNext();
    });
  }

  #startNext(): void {
    const hasShare = (tenant: string): boolean => this.#running.filter((each) => each === tenant).length < SIZE - 1;
    const tenant = [...this.#waiting.keys()].find(hasShare);
    // Reuse the most recently used checker, so that another process starts only when it is needed.
    const checker = tenant === undefined ? undefined : this.#idle.pop();
    if (tenant === undefined || !checker) return;
    const queue = this.#waiting.get(tenant) as Waiting[];
    const { request, resolve } = queue.shift() as Waiting;
    this.#waiting.delete(tenant);
    if (queue.length > 0) this.#waiting.set(tenant, queue);
    this.#running.push(tenant);
    const failedToStart = (error: unknown): JobEnding => ({ kind: 'died', cause: messageOf(error) });
    void checker
      .run(request)
      .catch(failedToStart)
      .then((ending) => {
        this.#running.splice(this.#running.indexOf(tenant), 1);
        this.#idle.push(checker);
        this.#startNext();
        resolve(ending);
      });
  }
}

export function tooCostlyToRead(): RaincheckError {
  return new RaincheckError('too_large', 'Reading the input takes too much memory or time. Send it in smaller parts.');
}
