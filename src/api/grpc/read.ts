/** Decodes a submit, and leaves its input as JSON text. */
import type { ServiceDefinition } from '@grpc/grpc-js';
import type { Job } from '../../operations/submit/checkers/job.js';
import { invalid, messageOf } from '../../protocol/errors.js';
import { decodedToJson } from '../../protocol/json.js';
import { SCHEMA } from './schema.js';
import { fromValue, type Value } from './value.js';

/** The fields of all request types together. Protobuf may omit a field that is empty or 0. */
export interface Request {
  name?: string;
  task?: string;
  idempotency_key?: string;
  sender?: string;
  sequence?: number;
  delay?: string;
  priority?: number;
  callback?: string;
  timeout?: { seconds?: number; nanos?: number };
  filter?: string;
  page_size?: number;
  page_token?: string;
}

type Method = ServiceDefinition[string];

const SUBMIT = (SCHEMA['raincheck.v1.Tasks'] as ServiceDefinition).Submit as Method;

export const READ_SUBMIT: Job<{ body: Buffer; maxBytes: number }, { request: Request; input: string }> = {
  name: 'grpc',
  run({ body, maxBytes }) {
    const { input, ...request } = decodeRequest(SUBMIT, body) as Request & { input?: Value };
    return { request, input: decodedToJson(input && fromValue(input), maxBytes).text };
  },
};

/** Reports a malformed request as the caller's mistake. grpc-js would report it as an internal error. */
export function decodeRequest(method: Method, body: Buffer): Request {
  try {
    return method.requestDeserialize(body);
  } catch (error) {
    const fix = 'Check it against the .proto files, and for deep nesting.';
    throw invalid(`The request cannot be read (${messageOf(error)}). ${fix}`);
  }
}
