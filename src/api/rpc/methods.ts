/** The methods that JSON-RPC and XML-RPC share. They only translate. */
import type { Caller } from '../../operations/caller.js';
import type { Result } from '../../operations/operations.js';
import { LIST_FILTERS, type ListFilter } from '../../operations/read/listing.js';
import { logsJson } from '../../operations/read/logs.js';
import { outputJson } from '../../operations/read/output.js';
import type { StepQuery } from '../../operations/read/steps.js';
import type { Deadline } from '../../operations/read/waiters.js';
import { resultOf } from '../../operations/result.js';
import { listedInputs } from '../../operations/submit/batches.js';
import { SUBMIT_OPTIONS } from '../../operations/submit/submission.js';
import { invalid } from '../../protocol/errors.js';
import { type Json, LazyJson, noInput, refuseLarge } from '../../protocol/json.js';
import { itemsOf } from '../../protocol/json-parts.js';
import { refuseUnknownNames } from '../../protocol/suggest.js';
import type { Session } from '../session.js';

export type Params = Record<string, Json | undefined>;
/** A `Result` holds stored JSON text, which is passed on without being parsed. */
export type Answer = { value: unknown; id?: string } | Result;

export interface Method {
  /** The parameters' names in order, each with its XML-RPC type. */
  params: Record<string, string>;
  /** How many of the leading parameters are required. */
  required: number;
  /** The parameter that holds the caller's data, which alone may be large. */
  payload?: string;
  /** A token may call it. */
  takesToken?: true;
  returns: string;
  help: string;
  run(session: Session, params: Params, deadlineIn: (seconds: number) => Deadline): Promise<Answer>;
}

export const METHODS: Record<string, Method> = {
  'operations.submit': {
    params: { task: 'string', input: 'undef', options: 'struct' },
    required: 1,
    payload: 'input',
    takesToken: true,
    returns: 'struct',
    help: `Stores a request, and answers its operation. Options: ${SUBMIT_OPTIONS.join(', ')}.`,
    async run(session, { task, input = noInput(), options }) {
      refuseLarge(input.text, session.gateway.options.maxBodyBytes);
      const name = stringParam(task, 'task');
      const { operation } = await session.submit(name, input, objectParam(options, 'options', SUBMIT_OPTIONS));
      return { id: operation.id, value: session.view(operation) };
    },
  },
  'operations.batch': {
    params: { task: 'string', inputs: 'array', options: 'struct' },
    required: 2,
    payload: 'inputs',
    returns: 'struct',
    help: 'Stores one operation, which runs the task for each input, and answers it. The options are those of a submit.',
    async run(session, params) {
      const inputs = params.inputs as LazyJson;
      refuseLarge(inputs.text, session.gateway.options.maxBodyBytes);
      const task = stringParam(params.task, 'task');
      const options = objectParam(params.options, 'options', SUBMIT_OPTIONS);
      const items = itemsOf(inputs.text, () => invalid('"inputs" must be an array.'));
      const source = listedInputs(items, (text) => new LazyJson(text, inputs.numbersChecked));
      session.countSubmit();
      const { operation } = await session.operations.batches.submit(session, task, options, () => source);
      return { id: operation.id, value: session.view(operation) };
    },
  },
  'operations.get': {
    params: { id: 'string', wait: 'int' },
    required: 1,
    takesToken: true,
    returns: 'struct',
    help: 'Answers the operation. It first waits up to "wait" seconds for it to end.',
    async run(session, params, deadlineIn) {
      const id = polledId(session, params);
      return { id, value: session.view(await session.operations.get(session, id, deadlineIn(waitParam(params.wait)))) };
    },
  },
  'operations.result': {
    params: { id: 'string', wait: 'int' },
    required: 1,
    takesToken: true,
    returns: 'undef',
    help: 'Answers the result, or fails with not_ready or operation_failed. It first waits up to "wait" seconds.',
    async run(session, params, deadlineIn) {
      const id = polledId(session, params);
      return resultOf(await session.operations.fetch(session, id, deadlineIn(waitParam(params.wait))), session);
    },
  },
  'operations.output': {
    params: { id: 'string', after: 'int', wait: 'int' },
    required: 1,
    takesToken: true,
    returns: 'struct',
    help: 'Answers { reset, output, next, done }: what the handler emitted after a position. It first waits up to "wait" seconds for more.',
    async run(session, params, deadlineIn) {
      const [id, after, wait] = [stringParam(params.id, 'id'), afterParam(params.after), waitParam(params.wait)];
      // With no deadline, the read counts as a poll.
      const read = await session.output(id, after, wait > 0 ? deadlineIn(wait) : undefined);
      return { id, value: JSON.parse(outputJson(read)) };
    },
  },
  'operations.logs': {
    params: { id: 'string', after: 'int', wait: 'int' },
    required: 1,
    returns: 'struct',
    help: 'Answers an admin { logs, next, done }, oldest first. It first waits up to "wait" seconds for a line.',
    async run(session, params, deadlineIn) {
      const [id, after, wait] = [stringParam(params.id, 'id'), afterParam(params.after), waitParam(params.wait)];
      const read = await session.operations.logs(session, id, after, wait > 0 ? deadlineIn(wait) : undefined);
      return { id, value: JSON.parse(logsJson(read)) };
    },
  },
  'operations.attempts': {
    params: { id: 'string' },
    required: 1,
    takesToken: true,
    returns: 'struct',
    help: "Answers the operation's attempts, oldest first.",
    async run(session, params) {
      const id = polledId(session, params);
      return { id, value: { attempts: await session.attempts(id) } };
    },
  },
  'operations.steps': {
    params: { id: 'string', page: 'struct' },
    required: 1,
    returns: 'struct',
    help: 'Answers an admin { steps, next }, oldest first. The page has limit and cursor.',
    async run(session, params) {
      const id = stringParam(params.id, 'id');
      const page: StepQuery = objectParam(params.page, 'page', ['limit', 'cursor']);
      if (page.cursor !== undefined) stringParam({ value: page.cursor }, 'cursor');
      return { id, value: await session.operations.steps(session, id, page) };
    },
  },
  'operations.signal': {
    params: { id: 'string', name: 'string', value: 'undef' },
    required: 2,
    payload: 'value',
    returns: 'struct',
    help: 'Stores a signal, and answers the operation. The first value wins, and may be sent again.',
    async run(session, { value = noInput(), ...params }) {
      refuseLarge(value.text, session.gateway.options.maxBodyBytes);
      const id = stringParam(params.id, 'id');
      return { id, value: await session.signal(id, stringParam(params.name, 'name'), value) };
    },
  },
  'operations.cancel': {
    params: { id: 'string' },
    required: 1,
    takesToken: true,
    returns: 'struct',
    help: 'Cancels a live operation, and answers it.',
    async run(session, params) {
      const id = stringParam(params.id, 'id');
      return { id, value: session.view(await session.operations.cancel(session, id)) };
    },
  },
  'operations.retry': {
    params: { id: 'string', options: 'struct' },
    required: 1,
    returns: 'struct',
    help: 'Queues a failed or canceled operation again, and answers it. With the option fresh, it forgets its steps and signals.',
    async run(session, params) {
      const id = stringParam(params.id, 'id');
      const options = objectParam(params.options, 'options', ['fresh']);
      return { id, value: session.view(await session.operations.retry(session, id, options)) };
    },
  },
  'operations.delete': {
    params: { id: 'string' },
    required: 1,
    returns: 'boolean',
    help: 'Deletes an ended operation, with its files, and answers true.',
    async run(session, params) {
      const id = stringParam(params.id, 'id');
      await session.operations.delete(session, id);
      return { id, value: true };
    },
  },
  'operations.list': {
    params: { filter: 'struct' },
    required: 0,
    returns: 'struct',
    help: `Answers { operations, next }, newest first. The filter has any of ${LIST_FILTERS.join(', ')}.`,
    async run(session, params) {
      const filter: ListFilter = objectParam(params.filter, 'filter', LIST_FILTERS);
      for (const [name, value] of Object.entries(filter)) if (name !== 'limit') stringParam({ value }, name);
      return { value: await session.list(filter) };
    },
  },
  'schedules.put': {
    params: { name: 'string', schedule: 'struct', options: 'struct' },
    required: 2,
    payload: 'schedule',
    returns: 'struct',
    help: 'Makes or replaces a schedule, and answers it. It has task and cron, and may have timezone, input and missed. An admin may give the option tenant.',
    async run(session, params) {
      const [owner, name] = [ownerParam(session, params), stringParam(params.name, 'name')];
      session.countSubmit();
      return { value: await session.operations.schedules.put(owner, name, params.schedule as Json) };
    },
  },
  'schedules.get': {
    params: { name: 'string', options: 'struct' },
    required: 1,
    returns: 'struct',
    help: 'Answers a schedule, with its next tick. An admin may give the option tenant.',
    async run(session, params) {
      const name = stringParam(params.name, 'name');
      return { value: await session.operations.schedules.get(ownerParam(session, params), name) };
    },
  },
  'schedules.delete': {
    params: { name: 'string', options: 'struct' },
    required: 1,
    returns: 'boolean',
    help: 'Deletes a schedule, and answers true. An admin may give the option tenant.',
    async run(session, params) {
      await session.operations.schedules.delete(ownerParam(session, params), stringParam(params.name, 'name'));
      return { value: true };
    },
  },
  'schedules.list': {
    params: { filter: 'struct' },
    required: 0,
    returns: 'struct',
    help: 'Answers { schedules, next }, oldest first. The filter has any of tenant, limit, cursor.',
    async run(session, params) {
      const { tenant, ...page }: ListFilter = objectParam(params.filter, 'filter', ['tenant', 'limit', 'cursor']);
      if (page.cursor !== undefined) stringParam({ value: page.cursor }, 'cursor');
      return { value: await session.operations.schedules.list(session.actingAs(tenant), page) };
    },
  },
  'tokens.create': {
    params: { request: 'struct' },
    required: 1,
    returns: 'struct',
    help: 'Answers { token, expiresAt } for a browser. The request has operation or task, and may have ttl and tenant.',
    async run(session, params) {
      const request = objectParam(params.request, 'request', ['operation', 'task', 'ttl', 'tenant']);
      return { value: await session.createToken(request) };
    },
  },
};

function ownerParam(session: Session, params: Params): Caller {
  const { tenant }: { tenant?: unknown } = objectParam(params.options, 'options', ['tenant']);
  return session.actingAs(tenant);
}

function polledId(session: Session, params: Params): string {
  const id = stringParam(params.id, 'id');
  session.countPoll(id);
  return id;
}

function stringParam(param: { value: unknown } | undefined, name: string): string {
  if (typeof param?.value === 'string') return param.value;
  throw invalid(`"${name}" must be a string.`);
}

function afterParam(param: Json | undefined): number {
  const value = param?.value ?? 0;
  if (typeof value === 'number') return value;
  throw invalid('"after" must be a number: 0, or the "next" of an earlier answer.');
}

function waitParam(param: Json | undefined): number {
  const value = param?.value ?? 0;
  if (typeof value === 'number' && value >= 0) return value;
  throw invalid('"wait" must be a number of seconds.');
}

/** Accepts null for an unset member, as other languages write it, and PHP's empty array for an empty object. */
function objectParam(param: Json | undefined, name: string, names: readonly string[]): object {
  const value = param?.value ?? {};
  if (typeof value !== 'object' || (Array.isArray(value) && value.length > 0))
    throw invalid(`"${name}" must be an object, with any of ${names.join(', ')}.`);
  refuseUnknownNames(value, names, invalid);
  return Object.fromEntries(Object.entries(value).filter(([, member]) => member !== null));
}
