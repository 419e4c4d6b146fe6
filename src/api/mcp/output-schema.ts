/**
 * A client throws away a result that does not fit the tool's `outputSchema`. A task's schema cannot promise a fit: it
 * describes the value before it became JSON, and a deploy may come between the listing, the run and the read. So the
 * tool's schema describes the usual result, and allows any other.
 */

import { isPlainObject } from '../../protocol/plain.js';
import type { AnyTaskOptions } from '../../task/options.js';
import { type Schema, TEXT } from '../openapi/shapes.js';
import { jsonSchemaOf } from '../openapi/task-schemas.js';
import { movedTo, propertiesOf, requiredOf, resolved, saysNothing } from './json-schema.js';
import { WAIT_TOOL } from './tool-names.js';

export interface ToolOutput {
  /** Unset if nothing is known of the result. */
  schema?: Schema;
  /** The result is always under `result`. Otherwise it is there only if it is not an object. */
  isWrapped: boolean;
}

const PENDING = {
  type: 'object',
  description: `There is no result yet. Call ${WAIT_TOOL} with this id.`,
  properties: { pending: { type: 'object', properties: { id: TEXT, status: TEXT }, required: ['id', 'status'] } },
  required: ['pending'],
};

const OTHER = {
  type: 'object',
  description: 'A result with null in place of an optional value, or from another version of this tool.',
};

export function toolOutputOf({ output }: Pick<AnyTaskOptions, 'output'>): ToolOutput {
  const declared = shapeOf(jsonSchemaOf(output, 'output'));
  if (saysNothing(declared)) return { isWrapped: false };
  const isWrapped = !isAlwaysObject(resolved(declared));
  const { schema, $defs } = movedTo(isWrapped ? '#/anyOf/0/properties/result' : '#/anyOf/0', declared);
  const result = isWrapped ? { type: 'object', properties: { result: schema }, required: ['result'] } : schema;
  return { isWrapped, schema: { type: 'object', anyOf: [result, PENDING, OTHER], $defs } };
}

function isAlwaysObject({ type, anyOf }: Schema): boolean {
  return type === 'object' || (Array.isArray(anyOf) && anyOf.every(isAlwaysObject));
}

/**
 * Keeps types and structure, and drops formats, patterns and bounds. The task's own schema has checked those already,
 * and a client that cannot compile a pattern fails to list any tool.
 */
function shapeOf(given: unknown): Schema {
  if (!isPlainObject(given)) return {};
  const { type, title, description, $ref, $defs, items, prefixItems, additionalProperties, allOf } = given;
  const each = (schemas: unknown): Schema[] | undefined => (Array.isArray(schemas) ? schemas.map(shapeOf) : undefined);
  const properties = Object.fromEntries(propertiesOf(given).map(([name, schema]) => [name, shapeOf(schema)]));
  // A field that may hold anything may be undefined, which JSON leaves out.
  const required = requiredOf(given).filter((name) => Object.hasOwn(properties, name) && !isOpen(properties[name]));
  const shape = {
    type,
    title,
    description,
    $ref,
    // A validator refuses to compile an empty list.
    enum: Array.isArray(given.enum) && given.enum.length > 0 ? given.enum : undefined,
    const: given.const,
    properties: given.properties && properties,
    required: required.length > 0 ? required : undefined,
    additionalProperties:
      isPlainObject(additionalProperties) && !given.patternProperties ? shapeOf(additionalProperties) : undefined,
    prefixItems: each(prefixItems),
    // Validators of draft 7, which some clients use, would apply `items` to a tuple's fixed items too.
    items: isPlainObject(items) && !prefixItems ? shapeOf(items) : undefined,
    // Without their bounds, several branches of a `oneOf` may match.
    anyOf: each(given.anyOf ?? given.oneOf),
    allOf: each(allOf),
    $defs: isPlainObject($defs)
      ? Object.fromEntries(Object.entries($defs).map(([name, schema]) => [name, shapeOf(schema)]))
      : undefined,
  };
  return Object.fromEntries(Object.entries(shape).filter(([, value]) => value !== undefined));
}

function isOpen(schema: Schema = {}): boolean {
  return saysNothing(schema) || (Array.isArray(schema.anyOf) && schema.anyOf.some((each) => isOpen(each)));
}
