/** A client throws away a result that does not fit the tool's `outputSchema`, so that schema must never be too strict. */
import type { AnyTaskOptions } from '../../task/options.js';
import { type Schema, TEXT } from '../openapi/shapes.js';
import { jsonSchemaOf } from '../openapi/task-schemas.js';
import { movedTo, propertiesOf, requiredOf, resolved, saysNothing } from './json-schema.js';
import { isObject } from './revisions.js';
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

export function toolOutputOf({ output }: Pick<AnyTaskOptions, 'output'>): ToolOutput {
  const declared = shapeOf(jsonSchemaOf(output, 'output'));
  if (saysNothing(declared)) return { isWrapped: false };
  const isWrapped = !isAlwaysObject(resolved(declared));
  const { schema, $defs } = movedTo(isWrapped ? '#/anyOf/0/properties/result' : '#/anyOf/0', declared);
  const result = isWrapped ? { type: 'object', properties: { result: schema }, required: ['result'] } : schema;
  return { isWrapped, schema: { type: 'object', anyOf: [result, PENDING], $defs } };
}

function isAlwaysObject({ type, anyOf }: Schema): boolean {
  return type === 'object' || (Array.isArray(anyOf) && anyOf.every(isAlwaysObject));
}

/**
 * Keeps types and structure, and drops formats, patterns and bounds. The task's own schema has checked those already,
 * and a client's validator may read them differently: a pattern has lost its flags, and a file's URL is made absolute.
 */
function shapeOf(given: unknown): Schema {
  if (!isObject(given)) return {};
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
    enum: given.enum,
    const: given.const,
    properties: given.properties && properties,
    required: required.length > 0 ? required : undefined,
    additionalProperties:
      isObject(additionalProperties) && !given.patternProperties ? shapeOf(additionalProperties) : undefined,
    prefixItems: each(prefixItems),
    // Validators of draft 7, which some clients use, would apply `items` to a tuple's fixed items too.
    items: isObject(items) && !prefixItems ? shapeOf(items) : undefined,
    // Without their bounds, several branches of a `oneOf` may match.
    anyOf: each(given.anyOf ?? given.oneOf),
    allOf: each(allOf),
    $defs: isObject($defs)
      ? Object.fromEntries(Object.entries($defs).map(([name, schema]) => [name, shapeOf(schema)]))
      : undefined,
  };
  return Object.fromEntries(Object.entries(shape).filter(([, value]) => value !== undefined));
}

function isOpen(schema: Schema = {}): boolean {
  return saysNothing(schema) || (Array.isArray(schema.anyOf) && schema.anyOf.some((each) => isOpen(each)));
}
