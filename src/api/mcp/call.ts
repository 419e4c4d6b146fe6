import type { IncomingHttpHeaders } from 'node:http';
import { refuseLargePart } from '../../protocol/json.js';
import { isPlainObject } from '../../protocol/plain.js';
import { Fault, INVALID_PARAMS } from '../rpc/fault.js';
import type { Session } from '../session.js';
import { type Message, stringIn } from './read.js';
import type { Era, Meta } from './revisions.js';

/** What a transport gives to one request. */
export interface Channel {
  session: Session;
  /** Aborts when the client no longer wants the answer. That ends a wait, and never an operation. */
  abandoned: AbortSignal;
  /** Only over HTTP. */
  headers?: IncomingHttpHeaders;
  /** Set if the client is known to be unable to show a form. */
  lacksForms?: boolean;
  /** The largest stored result that one message can carry. Unset if there is no such limit. */
  maxResultBytes?: number;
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
}

/** A method yields this before a long wait, so that HTTP sends its headers and keeps the connection alive. */
export const OPEN_STREAM = Symbol('open the stream');

/** Yields messages for the client, and returns the request's result. */
export type Streamed = AsyncGenerator<object | typeof OPEN_STREAM, object>;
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
  return isPlainObject(value) ? value : {};
}
