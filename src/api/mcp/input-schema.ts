/** A tool's arguments must be an object, and a task's input may be any JSON. */
import { formatSize } from '../../protocol/size.js';
import type { AnyTaskOptions } from '../../task/options.js';
import { uploadsOf } from '../../task/uploads.js';
import { type Schema, TEXT } from '../openapi/shapes.js';
import { jsonSchemaOf } from '../openapi/task-schemas.js';
import { movedTo, propertiesOf, requiredOf, resolved, saysNothing } from './json-schema.js';
import { RESERVED_ARGUMENTS } from './read.js';

export interface ToolInput {
  schema: Schema;
  /** The input is the argument `input`. Otherwise it is the arguments themselves. */
  isWrapped: boolean;
}

interface Arguments {
  properties: Record<string, Schema>;
  required: string[];
}

const ANY_INPUT = { description: 'Only for an input that is not an object. Otherwise pass its fields as arguments.' };
const KEY = { ...TEXT, description: 'A new UUID for new work. A call that repeats one is not run again.' };

export function toolInputOf(options: AnyTaskOptions): ToolInput {
  const declared = jsonSchemaOf(options.input, 'input');
  const reserved = reservedArguments(options);
  if (saysNothing(declared)) {
    const open = { description: declared.description, additionalProperties: true };
    return { isWrapped: false, schema: objectOf(open, { properties: { _input: ANY_INPUT }, required: [] }, reserved) };
  }
  const root = resolved(declared);
  if (canBeArguments(root, reserved)) {
    const { schema, $defs } = movedTo('#', root);
    const own = { properties: Object.fromEntries(propertiesOf(schema)), required: requiredOf(schema) };
    return { isWrapped: false, schema: objectOf({ ...schema, $defs }, own, reserved) };
  }
  const { schema, $defs } = movedTo('#/properties/input', declared);
  const own = { properties: { input: schema }, required: ['input'] };
  return { isWrapped: true, schema: objectOf({ additionalProperties: false, $defs }, own, reserved) };
}

/** A union at the root is valid MCP, but several models' APIs refuse it, and with it every other tool. */
function canBeArguments(root: Schema, reserved: Arguments): boolean {
  if (root.type !== 'object' || root.anyOf || root.oneOf || root.allOf) return false;
  if (propertiesOf(root).some(([name]) => (RESERVED_ARGUMENTS as readonly string[]).includes(name))) return false;
  if (Object.keys(reserved.properties).length === 0) return true;
  // The added arguments would break a rule about names, or be asked for again at each level of a recursion.
  return !root.propertyNames && !JSON.stringify(root).includes('"$ref":"#"');
}

function objectOf(base: Schema, own: Arguments, reserved: Arguments): Schema {
  const required = [...own.required, ...reserved.required];
  const properties = { ...own.properties, ...reserved.properties };
  return { ...base, type: 'object', properties, required: required.length > 0 ? required : undefined };
}

/** Any tool takes a key, but a model is asked for one only where it is needed, since it might reuse one by mistake. */
function reservedArguments(options: AnyTaskOptions): Arguments {
  const reserved: Arguments = { properties: {}, required: [] };
  if (options.guarantee === 'exactly-once') {
    reserved.properties._idempotencyKey = KEY;
    reserved.required.push('_idempotencyKey');
  }
  const uploads = [...uploadsOf(options)];
  if (uploads.length === 0) return reserved;
  const required = uploads.filter(([, { optional }]) => !optional).map(([name]) => name);
  const properties = Object.fromEntries(uploads.map(([name, { maxBytes }]) => [name, fileSchema(maxBytes)]));
  reserved.properties._files = { type: 'object', properties, required, additionalProperties: false };
  if (required.length > 0) reserved.required.push('_files');
  return reserved;
}

function fileSchema(maxBytes: number): Schema {
  return {
    type: 'object',
    description: `A file of up to ${formatSize(maxBytes)}. Give its content as either "text" or "base64".`,
    properties: { text: TEXT, base64: TEXT, name: TEXT, type: { ...TEXT, description: 'Its media type.' } },
    additionalProperties: false,
  };
}
