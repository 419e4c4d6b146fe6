/** Runs tasks' schemas for workers that have none: here if that is sure to be quick, and otherwise in a checker. */
import type { Catalog, ServedTask } from '../backend/catalog.js';
import { type FindTask, type Job, TaskNotFound } from '../operations/submit/checkers/job.js';
import type { Checkers } from '../operations/submit/checkers/pool.js';
import { isCostly, QUICK_TO_PARSE, QUICK_TO_VALIDATE } from '../operations/submit/inputs.js';
import { quote } from '../protocol/suggest.js';
import { MAX_STORED_BYTES } from '../steps/limits.js';
import { tooMuchStored } from '../steps/misuse.js';
import type { Claimed } from '../store/store.js';
import { sentText } from '../task/stored-input.js';
import { toAttemptFailure } from '../task/thrown.js';
import { type Checked, type Failure, HANDLER_INPUT, HANDLER_VALUE, type ValueRequest } from './value-jobs.js';

export class Values {
  constructor(
    private readonly catalog: Catalog,
    private readonly checkers: Checkers,
    readonly maxResultBytes: number,
  ) {}

  hasSchema(task: string, side: 'input' | 'output'): boolean {
    return this.catalog.get(task)?.options[side] !== undefined;
  }

  async input({ tenant, task, input }: Claimed): Promise<Checked> {
    if (!this.hasSchema(task, 'input')) return sentText(input);
    return this.#run(tenant, HANDLER_INPUT, { task, text: input, subject: 'The input', maxBytes: 0 });
  }

  result(tenant: string, task: string, text: string): Promise<Checked> {
    const request = { text, subject: "The handler's result", maxBytes: this.maxResultBytes, keepsText: true };
    return this.#run(tenant, HANDLER_VALUE, this.hasSchema(task, 'output') ? { ...request, task } : request);
  }

  async step(tenant: string, name: string, text: string): Promise<Checked> {
    if (Buffer.byteLength(text) > MAX_STORED_BYTES) return tooMuchStored(name).failure as Failure;
    const subject = `The value of step ${quote(name)}`;
    return this.#run(tenant, HANDLER_VALUE, { text, subject, maxBytes: Number.POSITIVE_INFINITY });
  }

  async #run(tenant: string, job: Job<ValueRequest, Checked>, request: ValueRequest): Promise<Checked> {
    const { setup } = this.checkers;
    const hasSchema = request.task !== undefined;
    const mayLeave = hasSchema ? setup?.tasksFile : setup;
    if (!mayLeave || !isCostly(request.text, hasSchema ? QUICK_TO_VALIDATE : QUICK_TO_PARSE))
      return job.run(request, this.#findTask);
    return this.checkers.run(tenant, job, request).catch((error: unknown) => {
      if (error instanceof TaskNotFound) return job.run(request, this.#findTask);
      return toAttemptFailure(error, "The gateway's check of a large value");
    });
  }

  readonly #findTask: FindTask = async (name) => (this.catalog.get(name) as ServedTask).options;
}
