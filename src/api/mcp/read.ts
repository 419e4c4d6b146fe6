/** Splits one MCP message, and keeps each of its parts as the text that was sent. */
import type { Job } from '../../operations/submit/checkers/job.js';
import { messageOf } from '../../protocol/errors.js';
import { checkEnvelope, decodeText } from '../../protocol/json.js';
import { membersOf, partsOf } from '../../protocol/json-parts.js';
import { Fault, INVALID_REQUEST, PARSE_ERROR } from '../rpc/fault.js';

/** The most levels around a caller's value: the message, `params`, `inputResponses`, a response and its `content`. */
const ENVELOPE_LEVELS = 5;
/** More members than any valid message or `params` has, so the rest need not be read. */
const MAX_MEMBERS = 32;

/** Arguments that are for Raincheck, and never a part of a task's input. */
export const RESERVED_ARGUMENTS = ['_input', '_files', '_idempotencyKey'] as const;
type ReservedArgument = (typeof RESERVED_ARGUMENTS)[number];

/** Each is JSON text. `rest` is the arguments without the reserved ones. */
export type ToolArguments = { rest: string } & Partial<Record<ReservedArgument, string>>;

/** A request has an `id` and a `method`, a notification only a `method`, and a response only an `id`. */
export interface Message {
  /** JSON text, so that it is echoed exactly. */
  id?: string;
  method?: string;
  /** Each is JSON text. A tool's `arguments` are not among them. */
  params: Map<string, string>;
  toolArguments?: ToolArguments;
  /** JSON text. Unset in a response that is an error. */
  result?: string;
  /** Why a request is invalid. It is returned, not thrown, so that the error can be sent under the request's id. */
  fault?: { number: number; message: string };
}

export const READ_MESSAGE: Job<{ body: Uint8Array }, Message> = {
  name: 'mcp',
  run({ body }) {
    const json = orParseError(() => decodeText(body));
    try {
      orParseError(() => checkEnvelope(json, ENVELOPE_LEVELS));
      return splitMessage(json.trim());
    } catch (error) {
      const id = requestIdIn(json.trim());
      if (id === undefined || !(error instanceof Fault)) throw error;
      return { id, method: '', params: new Map(), fault: { number: error.number, message: error.message } };
    }
  },
};

function splitMessage(json: string): Message {
  if (json.startsWith('[')) throw new Fault(INVALID_REQUEST, 'MCP has no batches. Send each message alone.');
  const members = membersIn(json, MAX_MEMBERS);
  const [id, method, params = '{}'] = ['id', 'method', 'params'].map((name) => members.get(name));
  const isCall = method?.startsWith('"') && params.startsWith('{') && (id === undefined || /^["\d-]/.test(id));
  if (members.get('jsonrpc') !== '"2.0"' || !(isResponse(members) || isCall)) {
    const fix = 'Send {"jsonrpc": "2.0", "id": 1, "method": "…", "params": {…}}.';
    throw new Fault(INVALID_REQUEST, `This is not an MCP message. ${fix}`);
  }
  if (method === undefined) return { id, params: new Map(), result: members.get('result') };
  const given = membersOf(params, MAX_MEMBERS);
  const toolArguments = splitArguments(given.get('arguments'));
  given.delete('arguments');
  return { id, method: JSON.parse(method), params: given, toolArguments };
}

function isResponse(members: Map<string, string>): boolean {
  return !members.has('method') && (members.has('result') || members.has('error'));
}

/** The id of a request that may not even be JSON, if it can be read. A response's id is not one to answer under. */
function requestIdIn(text: string): string | undefined {
  try {
    const members = membersIn(text, MAX_MEMBERS);
    const id = members.get('id') ?? '';
    if (isResponse(members) || !/^["\d-]/.test(id)) return undefined;
    JSON.parse(id);
    return id;
  } catch {
    return undefined;
  }
}

/** The first members of valid JSON text. Anything but an object has none. */
export function membersIn(json: string | undefined, limit: number): Map<string, string> {
  return json?.startsWith('{') ? membersOf(json, limit) : new Map();
}

/** The value of valid JSON text, if it is a string. */
export function stringIn(json: string | undefined): string | undefined {
  return json?.startsWith('"') ? JSON.parse(json) : undefined;
}

function orParseError<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new Fault(PARSE_ERROR, messageOf(error));
  }
}

function splitArguments(json = 'null'): ToolArguments {
  if (json === 'null') return { rest: '{}' };
  const split: ToolArguments = { rest: json };
  if (!json.startsWith('{') || !RESERVED_ARGUMENTS.some((name) => json.includes(name))) return split;
  const parts = partsOf(json, Number.POSITIVE_INFINITY);
  const kept: string[] = [];
  for (let at = 0; at < parts.length; at += 2) {
    const name = JSON.parse(parts[at] as string) as ReservedArgument;
    if (!RESERVED_ARGUMENTS.includes(name)) kept.push(`${parts[at]}:${parts[at + 1]}`);
    // Models send null for an optional argument that they mean to leave out.
    else if (parts[at + 1] !== 'null') split[name] = parts[at + 1];
  }
  return { ...split, rest: `{${kept.join(',')}}` };
}
