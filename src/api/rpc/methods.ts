/** The methods that JSON-RPC and XML-RPC share. They translate, and hold no rules. */

import type { Result } from '../../operations/operations.js';
import type { ListFilter } from '../../operations/read/listing.js';
import { viewAttempt } from '../../operations/read/view.js';
import type { Deadline } from '../../operations/read/waiters.js';
import { resultOf } from '../../operations/result.js';
import { SUBMIT_OPTIONS } from '../../operations/submit/submission.js';
import { invalid } from '../../protocol/errors.js';
import { type Json, noInput, refuseLarge } from '../../protocol/json.js';
import { refuseUnknownNames } from '../../protocol/suggest.js';
import type { Session } from '../session.js';

export type Params = Record<string, Json | undefined>;
/** A stored result stays the text that it is. */
export type Answer = { value: unknown; id?: string } | Result;

export interface Method {
  /** Each with its XML-RPC type, in order. */
  params: Record<string, string>;
  /** How many of the first are needed. */
  needs: number;
  returns: string;
  help: string;
  run(session: Session, params: Params, holdFor: (seconds: number) => Deadline): Promise<Answer>;
}

export const METHODS: Record<string, Method> = {
  'operations.submit': {
    params: { task: 'string', input: 'undef', options: 'struct' },
    needs: 1,
    returns: 'struct',
    help: `Stores a request, and answers its operation. Options: ${SUBMIT_OPTIONS.join(', ')}.`,
    async run(session, { task, input = noInput(), options }) {
      refuseLarge(input.text, session.gateway.options.maxBodyBytes);
      const { operation } = await session.submit(text(task, 'task'), input, named(options, 'options', SUBMIT_OPTIONS));
      return { id: operation.id, value: session.view(operation) };
    },
  },
  'operations.get': {
    params: { id: 'string', wait: 'int' },
    needs: 1,
    returns: 'struct',
    help: 'Answers the operation. It first waits up to "wait" seconds for it to end.',
    async run(session, params, holdFor) {
      const id = polled(session, params);
      return { id, value: session.view(await session.operations.get(session, id, holdFor(seconds(params.wait)))) };
    },
  },
  'operations.result': {
    params: { id: 'string', wait: 'int' },
    needs: 1,
    returns: 'undef',
    help: 'Answers the result, or fails with not_ready or operation_failed. It first waits up to "wait" seconds.',
    run: async (session, params, holdFor) =>
      resultOf(
        await session.operations.fetch(session, polled(session, params), holdFor(seconds(params.wait))),
        session,
      ),
  },
  'operations.attempts': {
    params: { id: 'string' },
    needs: 1,
    returns: 'struct',
    help: "Answers the operation's attempts, oldest first.",
    async run(session, params) {
      const id = polled(session, params);
      const attempts = await session.operations.attempts(session, id);
      return { id, value: { attempts: attempts.map((record) => viewAttempt(record, session)) } };
    },
  },
  'operations.cancel': acting('cancel', 'Cancels a live operation, and answers it.'),
  'operations.retry': acting('retry', 'Queues a failed or canceled operation again, and answers it.'),
  'operations.delete': {
    params: { id: 'string' },
    needs: 1,
    returns: 'boolean',
    help: 'Deletes an ended operation, with its files, and answers true.',
    async run(session, params) {
      const id = text(params.id, 'id');
      await session.operations.delete(session, id);
      return { id, value: true };
    },
  },
  'operations.list': {
    params: { filter: 'struct' },
    needs: 0,
    returns: 'struct',
    help: 'Answers { operations, next }, newest first. The filter has task, status, code, limit and cursor.',
    async run(session, params) {
      const filter: ListFilter = named(params.filter, 'filter', ['task', 'status', 'code', 'limit', 'cursor']);
      for (const [name, value] of Object.entries(filter)) if (name !== 'limit') text({ value }, name);
      const { operations, next = null } = await session.operations.list(session, filter);
      return { value: { operations: operations.map((record) => session.view(record)), next } };
    },
  },
};

function acting(action: 'cancel' | 'retry', help: string): Method {
  const run: Method['run'] = async (session, params) => {
    const id = text(params.id, 'id');
    return { id, value: session.view(await session.operations[action](session, id)) };
  };
  return { params: { id: 'string' }, needs: 1, returns: 'struct', help, run };
}

function polled(session: Session, params: Params): string {
  const id = text(params.id, 'id');
  session.countPoll(id);
  return id;
}

function text(param: { value: unknown } | undefined, name: string): string {
  if (typeof param?.value === 'string') return param.value;
  throw invalid(`"${name}" must be a string.`);
}

function seconds(param: Json | undefined): number {
  const value = param?.value ?? 0;
  if (typeof value === 'number' && value >= 0) return value;
  throw invalid('"wait" must be a number of seconds.');
}

/** Other languages write null for what is not set, and PHP an empty array for an empty object. */
function named(param: Json | undefined, name: string, names: string[]): object {
  const value = param?.value ?? {};
  if (typeof value !== 'object' || (Array.isArray(value) && value.length > 0))
    throw invalid(`"${name}" must be an object, with any of ${names.join(', ')}.`);
  refuseUnknownNames(value, names, invalid);
  return Object.fromEntries(Object.entries(value).filter(([, member]) => member !== null));
}
