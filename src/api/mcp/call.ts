import type { IncomingHttpHeaders } from 'node:http';
import type { Result } from '../../operations/operations.js';
import { refuseLargePart } from '../../protocol/json.js';
import { Fault } from '../rpc/fault.js';
import type { Session } from '../session.js';
import { INVALID_PARAMS } from './faults.js';
import { type Message, stringIn } from './read.js';
import { type Era, isObject, type Meta } from './revisions.js';

/** What a transport gives to one request. */
export interface Channel {
  session: Session;
  /** Aborts when the client no longer wants the answer. That ends a wait, and never an operation. */
  abandoned: AbortSignal;
  /** Only over HTTP. */
  headers?: IncomingHttpHeaders;
  /** Set if the client is known to be unable to show a form. */
  lacksForms?: boolean;
  /** Called with the id of the operation that the request is about. */
  onOperation?(id: string): void;
  /** Called once the request's arguments are no longer held in memory. */
  onInputStored?(): void;
  /** Throws `unavailable` unless there is room for an answer of this size. */
  reserve?(bytes: number): void;
}

/** One request, as its method sees it. */
export interface Call extends Channel {
  message: Message;
  era: Era;
  meta: Meta;
  /** A method sets this if its answer holds the whole of a result. */
  fetched?: Result;
}

/** Yields messages for the client, and returns the request's result. Yielding nothing says that a long wait begins. */
export type Streamed = AsyncGenerator<object | undefined, object>;
export type Method = (call: Call) => object | Promise<object> | Streamed;

export function stringParam({ message }: Call, name: string): string {
  const value = stringIn(message.params.get(name));
  if (value !== undefined) return value;
  throw new Fault(INVALID_PARAMS, `${message.method} needs "${name}". Put it in "params", as a string.`);
}

/** For a parameter that holds no input, and so is small enough to parse. It is empty unless it was sent as an object. */
export function objectParam({ params }: Message, name: string): Meta {
  const text = params.get(name) ?? '{}';
  refuseLargePart(text, name);
  const value: unknown = JSON.parse(text);
  return isObject(value) ? value : {};
}
