/** Reads and moves the JSON Schemas that schema libraries write. */

import { isPlainObject } from '../../protocol/plain.js';
import type { Schema } from '../openapi/shapes.js';

const NOTES = ['$schema', 'title', 'description', 'default', 'examples'];

/** True if it allows any value, as when a task has no schema, or its library writes no JSON Schema. */
export function saysNothing(schema: Schema): boolean {
  return Object.keys(schema).every((keyword) => NOTES.includes(keyword));
}

/** Follows a reference to one of the root's `$defs`. Any other schema is returned as it is. */
export function resolved(schema: Schema, root: Schema = schema): Schema {
  const { $ref, ...beside } = schema;
  const name = typeof $ref === 'string' ? /^#\/\$defs\/([^/]+)$/.exec($ref)?.[1] : undefined;
  const target = name === undefined ? undefined : (root.$defs as Schema | undefined)?.[name];
  return isPlainObject(target) ? { ...target, ...beside } : schema;
}

/** The schema `true` becomes `{}`, since clients take only objects here. */
export function propertiesOf({ properties = {} }: Schema): [name: string, schema: Schema][] {
  return Object.entries(properties as Schema).map(([name, each]) => [name, isPlainObject(each) ? each : {}]);
}

export function requiredOf({ required }: Schema): string[] {
  return Array.isArray(required) ? required : [];
}

/**
 * Readies a schema to stand at `pointer` in another, whose root must take over its `$defs`. It also drops
 * `x-mcp-header`, which would promise a check of headers that this server does not make.
 */
export function movedTo(pointer: string, root: Schema): { schema: Schema; $defs?: unknown } {
  const { $schema, $id, $defs, ...schema } = JSON.parse(JSON.stringify(root), (key, value) => {
    if (typeof value !== 'string') return value;
    if (key === '$ref' && /^#(?!\/\$defs\/)(\/|$)/.test(value)) return pointer + value.slice(1);
    return key === 'x-mcp-header' ? undefined : value;
  });
  return { schema, $defs };
}
