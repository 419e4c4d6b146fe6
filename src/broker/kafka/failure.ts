/** The client wraps a failure in several layers, and only the innermost says what happened. */
import { NetworkError, protocolErrors, TimeoutError } from '@platformatic/kafka';
import { messageOf, SetupError } from '../../protocol/errors.js';

interface Cause extends Error {
  /** Kafka's name for the error, where it answered with one. */
  apiId?: string;
  /** The part of the response that has the error. */
  path?: string;
  serverErrorMessage?: string | null;
  errors?: Cause[];
}

/** Failures that a retry cannot fix. */
const ADVICE: [cause: RegExp, advice: string][] = [
  [/^SASL_AUTHENTICATION_FAILED/, 'Check the user and password in the URL.'],
  [/^UNSUPPORTED_SASL_MECHANISM/, 'Name one that it has with ?sasl=plain, scram-sha-256 or scram-sha-512.'],
  [/^ILLEGAL_SASL_STATE/, 'This port takes no password, so leave it out of the URL.'],
  [/^\w+_AUTHORIZATION_FAILED/, "Let the user create, read and write the namespace's topics, and read its groups."],
  [/^(INVALID_REPLICATION_FACTOR|INVALID_PARTITIONS|POLICY_VIOLATION)/, "Check the URL's partitions and replicas."],
  [/^INVALID_TOPIC_EXCEPTION/, 'Choose another --namespace.'],
  [
    /certificate|PEM routines|DECODER routines|key values mismatch/i,
    'Give its authority as ?ca=PATH and, if it asks for them, your own cert=PATH&key=PATH.',
  ],
];

function causesOf(error: unknown): Cause[] {
  const inner = (error as Cause).errors ?? [(error as Cause).cause];
  const causes = inner.filter(Boolean).flatMap(causesOf);
  return causes.length > 0 ? causes : [error as Cause];
}

/** Whether every error in Kafka's response has one of these codes. */
export function hasCode(error: unknown, ...ids: string[]): boolean {
  return causesOf(error).every(({ apiId = '' }) => ids.includes(apiId));
}

/** The cluster's metadata has no such topic. The library's clients report this with no code. */
export function isUnknownTopic(error: unknown): boolean {
  const isMissing = ({ apiId, path = '' }: Cause): boolean =>
    apiId === 'UNKNOWN_TOPIC_OR_PARTITION' && /^\/topics\/\d+$/.test(path);
  return messageOf(error).startsWith('Unknown topic') || causesOf(error).some(isMissing);
}

/** Kafka answered, and would give the same answer again. */
export function isPermanent(error: unknown): boolean {
  return causesOf(error).every(({ apiId = '' }) => protocolErrors[apiId]?.canRetry === false);
}

export function isUnreachable(error: unknown): boolean {
  return error instanceof NetworkError || error instanceof TimeoutError;
}

/** Kafka answered that a topic is not ready yet, or that a partition has moved. */
export function isRetriable(error: unknown): boolean {
  return isUnknownTopic(error) || causesOf(error).every(({ apiId = '' }) => protocolErrors[apiId]?.canRetry);
}

/** A one-line error with no request or password attached. It is a `SetupError` if a retry cannot help. */
export function explain(error: unknown): Error {
  const cause = causesOf(error).findLast(({ apiId }) => apiId !== 'TOPIC_ALREADY_EXISTS') ?? (error as Cause);
  if (cause instanceof SetupError) return cause;
  const prefix = cause.apiId ? `${cause.apiId}: ` : '';
  const message = `${prefix}${cause.serverErrorMessage || messageOf(cause)}`.trim().replace(/\.$/, '');
  const advice = ADVICE.find(([pattern]) => pattern.test(message))?.[1];
  return advice ? new SetupError(`Cannot use Kafka (${message}). ${advice}`) : new Error(message);
}
