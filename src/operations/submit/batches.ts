/**
 * A batch's submit. Every input is checked, and written to a file as the child that it will become, so the batch's own
 * handler (`background/batches/`) runs none of the task's code.
 */
import { createHash, type Hash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Backend } from '../../backend/backend.js';
import type { ServedTask } from '../../backend/catalog.js';
import { limitsFor } from '../../backend/limits.js';
import { batchGateOf } from '../../lifecycle/gates.js';
import { digest, randomId } from '../../lifecycle/ids.js';
import { type Policy, packPolicy } from '../../lifecycle/policy.js';
import { HTTP_STATUS, RaincheckError } from '../../protocol/errors.js';
import { type Json, renameBody } from '../../protocol/json.js';
import { requireKey } from '../../protocol/keys.js';
import { BATCH_TASK } from '../../protocol/wire.js';
import { childOf } from '../../steps/child-inputs.js';
import type { Submission } from '../../store/store.js';
import { requireUploads } from '../../task/uploads.js';
import type { Caller } from '../caller.js';
import { refuseToken } from '../tokens.js';
import { publishOutcome } from './follow-ups.js';
import type { SubmitOptions } from './submission.js';
import type { Accepted, Submitter } from './submitter.js';
import { UploadFolder } from './upload-folder.js';

export const MAX_BATCH = 1_000_000;
/** The name of the file of children, one line of JSON each. A stored format, as `BatchInput` is. */
export const CHILDREN_FILE = 'children';

export interface BatchInput {
  task: string;
  total: number;
  /** The size of the file of children. */
  bytes: number;
  priority: number;
}

/** A source of inputs. `where` names the one that it last gave or was reading, as in "Line 3". */
export interface BatchSource {
  inputs: AsyncIterable<Json> | Iterable<Json>;
  where(): string;
}

const POLICY: Policy = { guarantee: 'at-least-once', retries: 35, backoffMs: 1000, timeoutMs: 24 * 24 * 3_600_000 };
const CHUNK_CHARACTERS = 64 * 1024;
/** Other requests share the event loop. */
const TURN_MS = 5;

export class Batches {
  constructor(
    private readonly backend: Backend,
    private readonly submitter: Submitter,
    private readonly maxFileBytes: number,
  ) {}

  /** `open` is called only once everything that needs no body has been checked. */
  async submit(
    caller: Caller,
    taskName: string,
    given: SubmitOptions,
    open: () => BatchSource | Promise<BatchSource>,
  ): Promise<Accepted> {
    refuseToken(caller);
    const { backend, submitter } = this;
    const options = { ...given, idempotencyKey: keyWithin(taskName, given.idempotencyKey) };
    try {
      const task = backend.catalog.findFor(caller, taskName);
      requireUploads(task.options);
      await submitter.checkOptions(task, options);
      const source = await open();
      return await UploadFolder.with(backend, async (folder) => {
        const submission = await this.#store(caller, task, options, source, folder);
        return folder.accept(submission, (ready) => submitter.accept(ready));
      }).finally(() => submitter.announceBuiltIn());
    } catch (refusal) {
      if (refusal instanceof RaincheckError && refusal.code === 'idempotency_mismatch') throw refusal;
      return submitter.refuseUnread(caller, BATCH_TASK, options, refusal);
    }
  }

  async #store(
    caller: Caller,
    task: ServedTask,
    options: SubmitOptions,
    source: BatchSource,
    folder: UploadFolder,
  ): Promise<Submission> {
    const { submitter } = this;
    const { tenant } = caller;
    const isRepeatable = options.idempotencyKey !== undefined || options.sender !== undefined;
    const tally = { total: 0, hash: isRepeatable ? createHash('sha256').update(task.name) : undefined };
    const { maxQueued } = await limitsFor(this.backend, task, tenant);
    const bytes = await folder.put(CHILDREN_FILE, this.#children(tenant, task, source, tally));
    // Checked again, because the time to a start has been running out.
    const { priority, ...start } = await submitter.checkOptions(task, options);
    const { keepForMs, keepFailedForMs } = task.terms;
    const submission: Submission = {
      ...start,
      id: randomId(),
      tenant,
      task: BATCH_TASK,
      input: JSON.stringify({ task: task.name, total: tally.total, bytes, priority } satisfies BatchInput),
      terms: { policy: packPolicy({ ...POLICY, internal: task.policy.internal }), keepForMs, keepFailedForMs },
      priority: 0,
      fingerprint: tally.hash?.digest('hex').slice(0, 32),
    };
    // One batch fills half of `maxQueued`, so the tenant's batches of this task take turns.
    if (maxQueued !== undefined) Object.assign(submission, { maxQueued, gates: [batchGateOf(task.name)] });
    if (task.publishesOutcomes) submission.followUps = [publishOutcome(submission)];
    if (options.callback !== undefined) await submitter.addCallback(caller, submission, options.callback);
    submitter.trace(caller, submission, options);
    return submission;
  }

  async *#children(
    tenant: string,
    task: ServedTask,
    source: BatchSource,
    tally: { total: number; hash?: Hash },
  ): AsyncIterable<Uint8Array> {
    const request = { tenant, repeatable: tally.hash !== undefined };
    let chunk = '';
    let size = 0;
    let turnBegan = performance.now();
    try {
      for await (const input of source.inputs) {
        if (++tally.total > MAX_BATCH) throw tooLarge(`${MAX_BATCH} inputs`);
        const checked = await this.submitter.inputs.check(task.options, input, request);
        tally.hash?.update(checked.fingerprint as string);
        const line = `${JSON.stringify(childOf(input.text, checked))}\n`;
        size += line.length;
        if (size > this.maxFileBytes) throw tooLarge(`${this.maxFileBytes} bytes (--max-file)`);
        chunk += line;
        if (chunk.length >= CHUNK_CHARACTERS) {
          yield Buffer.from(chunk);
          chunk = '';
        }
        if (performance.now() - turnBegan < TURN_MS) continue;
        await nextTurn();
        turnBegan = performance.now();
      }
    } catch (error) {
      if (!(error instanceof RaincheckError) || HTTP_STATUS[error.code] >= 500) throw error;
      throw new RaincheckError(error.code, `${source.where()}: ${renameBody(error, 'It').message}`);
    }
    yield Buffer.from(chunk);
  }
}

/** The source for inputs that are a list already. `toInput` may throw for one of them. */
export function listedInputs<Item>(
  items: AsyncIterable<Item> | Iterable<Item>,
  toInput: (item: Item) => Json,
): BatchSource {
  let index = -1;
  async function* inputs(): AsyncIterable<Json> {
    for await (const item of items) {
      index++;
      yield toInput(item);
    }
  }
  return { inputs: inputs(), where: () => `Input ${index + 1} (at index ${index})` };
}

/** All batches are operations of one task, but a key belongs to the task of the inputs. */
function keyWithin(task: string, key: string | undefined): string | undefined {
  return key === undefined ? undefined : digest([task, requireKey(key, 'The idempotency key')]);
}

function tooLarge(limit: string): RaincheckError {
  return new RaincheckError('too_large', `The batch is past the limit of ${limit}. Split it into several.`);
}
