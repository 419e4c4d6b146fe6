/** The JSON Schemas of `protocol/wire.ts`. */
import { HTTP_STATUS } from '../../protocol/errors.js';
import {
  type Attempt,
  type Operation,
  type OperationError,
  type Problem,
  type Progress,
  STATUSES,
  STEP_KINDS,
  STEP_STATUSES,
  type Step,
} from '../../protocol/wire.js';

export type Schema = Record<string, unknown>;

export const TEXT: Schema = { type: 'string' };
export const INTEGER: Schema = { type: 'integer' };
export const ANY: Schema = {};
const NUMBER: Schema = { type: 'number' };
const TIME: Schema = { type: 'string', format: 'date-time' };

export function ref(name: string): Schema {
  return { $ref: `#/components/schemas/${name}` };
}

function listOf(items: Schema): Schema {
  return { type: 'array', items };
}

/** With a type argument, the compiler checks that every field of that type is described. */
function object<Type = Schema>(properties: Record<keyof NoInfer<Type>, Schema>, required: string[]): Schema {
  return { type: 'object', properties, required };
}

export const SHAPES: Record<string, Schema> = {
  Status: { type: 'string', enum: STATUSES },
  Progress: object<Progress>({ done: NUMBER, total: NUMBER, message: TEXT }, ['done']),
  OperationError: object<OperationError>({ code: TEXT, message: TEXT, detail: TEXT }, ['code', 'message']),
  Operation: object<Operation>(
    {
      id: TEXT,
      task: TEXT,
      tenant: TEXT,
      tags: { type: 'array', items: { type: 'string' } },
      parent: TEXT,
      status: ref('Status'),
      attempt: INTEGER,
      progress: ref('Progress'),
      ahead: INTEGER,
      eta: TIME,
      waitsFor: TEXT,
      wakesAt: TIME,
      position: INTEGER,
      createdAt: TIME,
      startedAt: TIME,
      finishedAt: TIME,
      keptUntil: TIME,
      resourceLocation: TEXT,
      error: ref('OperationError'),
      input: ANY,
    },
    ['id', 'task', 'status', 'attempt', 'createdAt'],
  ),
  OperationList: object({ operations: listOf(ref('Operation')), next: { type: ['string', 'null'] } }, [
    'operations',
    'next',
  ]),
  Attempt: object<Attempt>(
    { attempt: INTEGER, worker: TEXT, startedAt: TIME, finishedAt: TIME, error: ref('OperationError') },
    ['attempt', 'startedAt'],
  ),
  AttemptList: object({ attempts: listOf(ref('Attempt')) }, ['attempts']),
  StepKind: { type: 'string', enum: STEP_KINDS },
  StepStatus: { type: 'string', enum: STEP_STATUSES },
  Step: object<Step>(
    {
      name: TEXT,
      kind: ref('StepKind'),
      status: ref('StepStatus'),
      startedAt: TIME,
      finishedAt: TIME,
      until: TIME,
      failures: INTEGER,
      value: ANY,
      error: ref('OperationError'),
      child: TEXT,
      done: INTEGER,
      total: INTEGER,
    },
    ['name', 'kind', 'status', 'startedAt'],
  ),
  StepList: object({ steps: listOf(ref('Step')), next: { type: ['string', 'null'] } }, ['steps', 'next']),
  RetryOptions: { ...object({ fresh: { type: 'boolean' } }, []), additionalProperties: false },
  Outcome: object({ position: INTEGER, id: TEXT, status: ref('Status'), result: ANY, error: ref('OperationError') }, [
    'position',
    'id',
    'status',
  ]),
  Gap: object({ from: INTEGER, to: INTEGER }, ['from', 'to']),
  OutcomePage: object({ outcomes: listOf(ref('Outcome')), next: INTEGER, skipped: listOf(ref('Gap')) }, [
    'outcomes',
    'next',
  ]),
  DeadLetterFilter: {
    ...object({ task: TEXT, code: TEXT, all: { type: 'boolean' } }, []),
    additionalProperties: false,
  },
  Count: object({ count: INTEGER }, ['count']),
  WebhookSecret: object({ secret: TEXT }, ['secret']),
  Problem: object<Problem>(
    {
      title: TEXT,
      status: INTEGER,
      code: { ...TEXT, examples: Object.keys(HTTP_STATUS) },
      detail: TEXT,
      error: ref('OperationError'),
    },
    ['title', 'status', 'code', 'detail', 'error'],
  ),
};
