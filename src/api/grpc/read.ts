/** Decodes requests. A submit's input and a signal's value are left as JSON text. */
import type { ServiceDefinition } from '@grpc/grpc-js';
import type { Job } from '../../operations/submit/checkers/job.js';
import { invalid, messageOf } from '../../protocol/errors.js';
import { decodedToJson, refuseLargePart } from '../../protocol/json.js';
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
  at?: { seconds?: number; nanos?: number };
  tags?: string[];
  priority?: number;
  callback?: string;
  signal?: string;
  fresh?: boolean;
  timeout?: { seconds?: number; nanos?: number };
  after?: number;
  filter?: string;
  page_size?: number;
  page_token?: string;
}

type Method = ServiceDefinition[string];

/** A request that carries the caller's data, and so may be large. */
interface LargeRequest {
  method: 'Submit' | 'Signal';
  body: Buffer;
  maxBytes: number;
}

const TASKS = SCHEMA['raincheck.v1.Tasks'] as ServiceDefinition;

/** Reads a signal too, whose value meets the rules of a submit's input. */
export const READ_REQUEST: Job<LargeRequest, { request: Request; json: string }> = {
  name: 'grpc',
  run({ method, body, maxBytes }) {
    const decoded: Request & { input?: Value; value?: Value } = decodeRequest(TASKS[method] as Method, body);
    const { input, value = input, ...request } = decoded;
    if (request.tags) refuseLargePart(JSON.stringify(request.tags), 'tags');
    return { request, json: decodedToJson(value && fromValue(value), maxBytes).text };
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
