/** The calls that the library and `raincheck/testing` share. Each acts as an admin. */
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import type { TaskShape } from '../client/task-types.js';
import { ADMIN, adminOf } from '../operations/caller.js';
import type { Operations } from '../operations/operations.js';
import { LIST_FILTERS, type ListFilter } from '../operations/read/listing.js';
import type { Deadline } from '../operations/read/waiters.js';
import { MAX_SCHEDULE_BYTES } from '../operations/schedules.js';
import { listedInputs } from '../operations/submit/batches.js';
import { SUBMIT_OPTIONS } from '../operations/submit/submission.js';
import { INPUT_PART, type Part } from '../operations/submit/uploads.js';
import { invalid } from '../protocol/errors.js';
import { type Json, toJson } from '../protocol/json.js';
import { kindOf } from '../protocol/plain.js';
import { quote, refuseUnknownNames } from '../protocol/suggest.js';
import type {
  LogLine,
  LogPage,
  Operation,
  OperationList,
  Schedule,
  ScheduleList,
  ScheduleRequest,
} from '../protocol/wire.js';
import { bytesOf } from '../task/file-data.js';
import type { BatchOptions, LibrarySubmitOptions, TenantOption, Upload } from './library-options.js';

export interface LibrarySchedules {
  /** Makes the schedule, or replaces the one of that name. */
  put<Sent>(
    name: string,
    schedule: Omit<ScheduleRequest<NoInfer<Sent>>, 'task'> & { task: TaskShape<string, Sent> | string } & TenantOption,
    options?: TenantOption,
  ): Promise<Schedule>;
  get(name: string, options?: TenantOption): Promise<Schedule>;
  delete(name: string, options?: TenantOption): Promise<void>;
  list(options?: TenantOption & { limit?: number; cursor?: string }): Promise<ScheduleList>;
}

export class LibraryCalls {
  /** Both are asked for at each call, since a library connects on first use, and may inherit its settings. */
  constructor(
    private readonly operations: () => Promise<Operations>,
    private readonly maxBodyBytes: () => number,
  ) {}

  async submit(task: TaskShape | string, input: unknown, given: LibrarySubmitOptions): Promise<Operation> {
    refuseUnknownNames(given, [...SUBMIT_OPTIONS, 'tenant', 'uploads', 'transaction'], invalid);
    // Otherwise an unset variable would silently submit outside the transaction, and survive its rollback.
    if ('transaction' in given && !given.transaction)
      throw invalid('"transaction" is empty. Pass a connection, or leave it out.');
    const { tenant, transaction, uploads, ...options } = given;
    if (uploads && transaction)
      throw invalid('A submit with uploads cannot join a transaction, since its files could not be rolled back.');
    const json = toJson(input, this.maxBodyBytes());
    const parts = uploads && partsOf(json, uploads);
    const operations = await this.operations();
    const { operation } = await (parts
      ? operations.uploads.submit(adminOf(tenant), nameOf(task), options, () => parts)
      : operations.submitter.submit(adminOf(tenant), nameOf(task), json, options, transaction));
    return operations.view(operation, ADMIN);
  }

  async batch(
    task: TaskShape | string,
    inputs: Iterable<unknown> | AsyncIterable<unknown>,
    given: BatchOptions,
  ): Promise<Operation> {
    refuseUnknownNames(given, [...SUBMIT_OPTIONS, 'tenant'], invalid);
    if (typeof inputs !== 'object' || !inputs || !(Symbol.iterator in inputs || Symbol.asyncIterator in inputs))
      throw invalid('A batch needs its inputs as an array, or as any other iterable.');
    const { tenant, ...options } = given;
    const source = listedInputs(inputs, (input) => toJson(input, this.maxBodyBytes()));
    const operations = await this.operations();
    return operations.view(
      (await operations.batches.submit(adminOf(tenant), nameOf(task), options, () => source)).operation,
      ADMIN,
    );
  }

  async list(filter: ListFilter): Promise<OperationList> {
    refuseUnknownNames(filter, LIST_FILTERS, invalid);
    const operations = await this.operations();
    const page = await operations.list(ADMIN, filter);
    return { operations: page.operations.map((record) => operations.view(record, ADMIN)), next: page.next ?? null };
  }

  async logs(id: string, after?: number, deadline?: Deadline): Promise<LogPage> {
    const { lines, next, done } = await (await this.operations()).logs(ADMIN, id, after, deadline);
    return { logs: lines.map((line) => JSON.parse(line) as LogLine), next, done };
  }

  readonly schedules: LibrarySchedules = {
    put: async (name, given, options) => {
      const { tenant, task, ...schedule } = given ?? {};
      const request = toJson({ task: nameOf(task), ...schedule }, MAX_SCHEDULE_BYTES);
      return (await this.operations()).schedules.put(ownerIn({ tenant, ...options }), name, request);
    },
    get: async (name, options = {}) => (await this.operations()).schedules.get(ownerIn(options), name),
    delete: async (name, options = {}) => (await this.operations()).schedules.delete(ownerIn(options), name),
    list: async ({ limit, cursor, ...options } = {}) =>
      (await this.operations()).schedules.list(ownerIn(options), { limit, cursor }),
  };
}

export function nameOf(task: TaskShape | string): string {
  return typeof task === 'string' ? task : String(task?.name);
}

function ownerIn(options: TenantOption): ReturnType<typeof adminOf> {
  refuseUnknownNames(options, ['tenant'], invalid);
  return adminOf(options.tenant);
}

function partsOf(input: Json, uploads: Record<string, Upload | undefined>): Part[] {
  const files = Object.entries(uploads).flatMap(([name, upload]) => (upload === undefined ? [] : partOf(name, upload)));
  return [partOf(INPUT_PART, input.text), ...files];
}

function partOf(name: string, upload: Upload): Part {
  const described = kindOf(upload) === 'Object' && 'data' in (upload as object) ? upload : { data: upload };
  const { data, ...given } = described as Extract<Upload, { data: unknown }>;
  // A stream can fail before its turn to be read, and with no listener that would end the process.
  if (data instanceof Readable) data.on('error', () => undefined);
  const own = data as { name?: string; type?: string; path?: unknown } | undefined;
  return {
    name,
    fileName: given.name ?? (typeof own?.path === 'string' ? basename(own.path) : own?.name),
    type: given.type ?? own?.type,
    data: bytesOf(data, (fault) => invalid(`The upload ${quote(name)} ${fault}`)),
  };
}
