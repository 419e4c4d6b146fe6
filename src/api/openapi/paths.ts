/** The OpenAPI description of the REST routes. */
import { MAX_KEY_LENGTH } from '../../protocol/keys.js';
import { ANY, INTEGER, ref, type Schema, TEXT } from './shapes.js';

const KEY: Schema = { type: 'string', minLength: 1, maxLength: MAX_KEY_LENGTH };

const inPath = (name: string): object => ({ name, in: 'path', required: true, schema: TEXT });
const inQuery = (name: string, schema: Schema): object => ({ name, in: 'query', schema });
const inHeader = (name: string, schema: Schema, description: string): object => ({
  name,
  in: 'header',
  schema,
  description,
});
const json = (schema: Schema): object => ({ 'application/json': { schema } });
const answer = (description: string, schema: Schema): object => ({ description, content: json(schema) });
const problem = (description: string): object => ({
  description,
  content: { 'application/problem+json': { schema: ref('Problem') } },
});

const ID = inPath('id');
const LIMIT = inQuery('limit', { ...INTEGER, minimum: 1 });
const DELETE_CONDITIONS = [inQuery('status', TEXT), inQuery('finishedAt', TEXT)];
const PREFER = inHeader(
  'Prefer',
  TEXT,
  '"wait=N" holds the request for up to N seconds, 60 at most, until there is an outcome.',
);
const OPERATION = answer('The operation.', ref('Operation'));
const FAILED = problem('The operation failed or was canceled. "error" is its own.');
const ACCEPTED = {
  ...answer('The operation is stored, and has no result yet.', ref('Operation')),
  headers: {
    'Operation-Location': { description: 'Its status.', schema: TEXT },
    Location: { description: 'Its result.', schema: TEXT },
    'Retry-After': { description: 'Seconds until it is worth asking.', schema: INTEGER },
  },
};

function route(operationId: string, summary: string, parameters: object[], responses: object, body?: Schema): object {
  return {
    operationId,
    summary,
    tags: [operationId.startsWith('submit') ? 'tasks' : 'operations'],
    parameters,
    requestBody: body && { required: true, content: json(body) },
    responses: { ...responses, default: problem('A refusal or a failure, with its cause and its fix.') },
  };
}

export function submitPath(task: string, typeName: string): object {
  const headers = [
    inHeader('Idempotency-Key', KEY, 'A repeat with the same key answers with the first operation.'),
    inHeader('Raincheck-Sender', KEY, 'A name that numbers its submits.'),
    inHeader('Raincheck-Sequence', { ...INTEGER, minimum: 1 }, "This submit's number, from 1."),
    inHeader('Raincheck-Delay', TEXT, 'A duration with a unit, such as 30s.'),
    inHeader('Raincheck-Priority', { ...INTEGER, minimum: -100, maximum: 100 }, 'Higher goes first.'),
    inHeader('Raincheck-Callback', TEXT, 'A URL to call when the operation ends.'),
    PREFER,
  ];
  const responses = {
    200: answer('The result, if it came within the wait.', ref(`${typeName}Result`)),
    202: ACCEPTED,
    424: FAILED,
  };
  return { post: route(`submit${typeName}`, `Submit ${task}`, headers, responses, ref(`${typeName}Input`)) };
}

const SIGNAL_RESPONSES = {
  200: answer('The signal is stored, or was already with this value.', ref('Operation')),
  403: problem("Only an admin may send a signal that the operation's task does not declare."),
  409: problem('Another value came first, the wait has timed out, or the operation has ended.'),
};

/** `values` has the schema of each task that declares the signal, by the task's name. */
export function signalPath(signal: string, typeName: string, values: Map<string, Schema>): object {
  const summary = `Send ${signal} to an operation of ${[...values.keys()].join(' or ')}`;
  const schemas = [...values.values()];
  const body = schemas.length === 1 ? schemas[0] : { anyOf: schemas };
  return { post: route(`signal${typeName}`, summary, [ID], SIGNAL_RESPONSES, body) };
}

const deadLetters = (name: string, summary: string): object => ({
  post: route(name, summary, [], { 200: answer('How many there were.', ref('Count')) }, ref('DeadLetterFilter')),
});

export const PATHS: Record<string, object> = {
  '/v1/operations': {
    get: route(
      'listOperations',
      'List operations, newest first',
      [inQuery('task', TEXT), inQuery('status', ref('Status')), inQuery('code', TEXT), LIMIT, inQuery('cursor', TEXT)],
      { 200: answer('A page.', ref('OperationList')) },
    ),
  },
  '/v1/operations/{id}': {
    get: route('getOperation', 'Read an operation', [ID, inQuery('include', { ...TEXT, enum: ['input'] }), PREFER], {
      200: OPERATION,
    }),
    delete: route('deleteOperation', 'Delete an ended operation, if it is as given', [ID, ...DELETE_CONDITIONS], {
      204: { description: 'It is gone, with its files.' },
    }),
  },
  '/v1/operations/{id}/result': {
    get: route('getResult', 'Fetch a result', [ID, PREFER], {
      200: answer("The result, in its task's shape.", ANY),
      202: ACCEPTED,
      424: FAILED,
    }),
  },
  '/v1/operations/{id}/events': {
    get: route('watchOperation', 'Follow an operation', [ID], {
      200: { description: 'Events "status" and "progress".', content: { 'text/event-stream': { schema: TEXT } } },
    }),
  },
  '/v1/operations/{id}/attempts': {
    get: route('listAttempts', "List an operation's attempts", [ID], {
      200: answer('Oldest first.', ref('AttemptList')),
    }),
  },
  '/v1/operations/{id}/steps': {
    get: route('listSteps', "List an operation's steps, as an admin", [ID, LIMIT, inQuery('cursor', TEXT)], {
      200: answer('A page, oldest first.', ref('StepList')),
    }),
  },
  '/v1/operations/{id}/signals/{name}': {
    post: route('sendSignal', 'Send a signal of any name', [ID, inPath('name')], SIGNAL_RESPONSES, ANY),
  },
  '/v1/operations/{id}/cancel': { post: route('cancelOperation', 'Cancel an operation', [ID], { 200: OPERATION }) },
  '/v1/operations/{id}/retry': {
    post: {
      ...route('retryOperation', 'Run a failed or canceled operation again', [ID], { 200: OPERATION }),
      requestBody: {
        description: 'With "fresh", the operation forgets its steps and signals.',
        content: json(ref('RetryOptions')),
      },
    },
  },
  '/v1/dead-letters/retry': deadLetters('retryDeadLetters', 'Retry failed operations'),
  '/v1/dead-letters/purge': deadLetters('purgeDeadLetters', 'Delete failed operations'),
  '/v1/streams/{stream}/{key}': {
    get: route(
      'readStream',
      "Read a key's outcomes in order",
      [inPath('stream'), inPath('key'), inQuery('after', { ...INTEGER, minimum: 0 }), LIMIT, PREFER],
      { 200: answer('A page. With "Accept: text/event-stream", endless events.', ref('OutcomePage')) },
    ),
  },
  '/v1/webhook-secret': {
    get: route('getWebhookSecret', "Read the secret that signs this tenant's webhooks", [], {
      200: answer('The secret.', ref('WebhookSecret')),
    }),
  },
};
