/** The tools with which a client that has no tasks follows an operation. */
import { invalid } from '../../protocol/errors.js';
import { noInput } from '../../protocol/json.js';
import { quote, suggest } from '../../protocol/suggest.js';
import { type Schema, TEXT } from '../openapi/shapes.js';
import type { Call, Streamed } from './call.js';
import { fileContent } from './files.js';
import { findOperation, pollOperation } from './find-operation.js';
import { membersIn, stringIn } from './read.js';
import { textResult } from './results.js';
import { sendSignal } from './signals.js';
import { CANCEL_TOOL, FILE_TOOL, SIGNAL_TOOL, WAIT_TOOL } from './tool-names.js';
import { waitForResult } from './waiting.js';

/** Each argument is JSON text. */
type Given = Map<string, string>;

interface Definition {
  name: string;
  description: string;
  properties: Record<string, Schema>;
  required: string[];
  annotations: object;
  /** Resolves to the tool's result, or to a wait that will give it. */
  run(call: Call, given: Given): Promise<object | Streamed>;
}

export interface OwnTool {
  tool: { name: string };
  run(call: Call, json: string): Streamed;
}

const ID = { ...TEXT, description: 'The id of the operation, from the answer that said it was pending.' };

const DEFINITIONS: Definition[] = [
  {
    name: WAIT_TOOL,
    description:
      'Waits for an operation that another tool started, and gives its result. If it is still pending, call this again.',
    properties: {
      id: ID,
      seconds: {
        type: 'number',
        minimum: 0,
        description:
          'The most seconds to wait. Leave it out to wait as long as the server allows. With 0, it answers at once with the current state.',
      },
    },
    required: ['id'],
    annotations: { title: 'Wait for an operation', readOnlyHint: true },
    async run(call, given) {
      const mostMs = secondsIn(given) * 1000;
      const record = await pollOperation(call, text(given, 'id'));
      return waitForResult(call, record, { mostMs, despite: await call.session.operations.openSignals(record) });
    },
  },
  {
    name: SIGNAL_TOOL,
    description:
      'Sends the signal that a pending operation waits for, and then waits for its result. The first value stands. If it is a decision for the user, ask them.',
    properties: { id: ID, name: TEXT, value: { description: "Any JSON value that fits the signal's schema." } },
    required: ['id', 'name', 'value'],
    annotations: { title: 'Answer an operation', idempotentHint: true },
    async run(call, given) {
      const { id } = await findOperation(call, text(given, 'id'));
      await sendSignal(call.session, id, text(given, 'name'), given.get('value') ?? noInput().text);
      return waitForResult(call, await findOperation(call, id));
    },
  },
  {
    name: CANCEL_TOOL,
    description: 'Cancels a pending operation. What it has already done is not undone.',
    properties: { id: ID },
    required: ['id'],
    annotations: { title: 'Cancel an operation', idempotentHint: true },
    async run(call, given) {
      const { id } = await findOperation(call, text(given, 'id'));
      const { status } = await call.session.operations.cancel(call.session, id);
      const outcome = status === 'canceled' ? 'is canceled' : `had already ${status}. ${WAIT_TOOL} gives its outcome`;
      return { ...textResult(`Operation ${id} ${outcome}.`), structuredContent: { id, status } };
    },
  },
  {
    name: FILE_TOOL,
    description: 'Reads a file that a result links to.',
    properties: { url: { ...TEXT, description: 'The "url" of the file, as the result gave it.' } },
    required: ['url'],
    annotations: { title: 'Read a file of a result', readOnlyHint: true },
    run: async (call, given) => ({ content: [await fileContent(call, text(given, 'url'))] }),
  },
];

export const OWN_TOOLS: OwnTool[] = DEFINITIONS.map(({ properties, required, run, ...described }) => ({
  tool: { ...described, inputSchema: { type: 'object', properties, required, additionalProperties: false } },
  async *run(call, json) {
    const outcome = await run(call, argumentsIn(json, Object.keys(properties)));
    return Symbol.asyncIterator in outcome ? yield* outcome as Streamed : outcome;
  },
}));

function argumentsIn(json: string, names: string[]): Given {
  const given = membersIn(json, names.length + 1);
  const unknown = [...given.keys()].find((name) => !names.includes(name));
  if (unknown !== undefined) throw invalid(`There is no argument ${quote(unknown)}. ${suggest(unknown, names)}`);
  return given;
}

function text(given: Given, name: string): string {
  const value = stringIn(given.get(name));
  if (value !== undefined) return value;
  throw invalid(`The argument "${name}" is needed. Pass it as a string.`);
}

function secondsIn(given: Given): number {
  const json = given.get('seconds') ?? 'null';
  if (json === 'null') return Number.POSITIVE_INFINITY;
  if (Number(json) >= 0) return Number(json);
  throw invalid('"seconds" must be a number from 0. Correct it, or leave it out.');
}
