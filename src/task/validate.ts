import type { StandardSchemaV1 } from '@standard-schema/spec';
import { pathText } from '../protocol/plain.js';

const ISSUES_SHOWN = 5;

export type Validated = { value: unknown; fault?: undefined } | { fault: string };

/** Runs a schema, if there is one. A fault names each field by its path from `root`. */
export async function validate(schema: StandardSchemaV1 | undefined, value: unknown, root: string): Promise<Validated> {
  if (!schema) return { value };
  const result = await schema['~standard'].validate(value);
  if (!result.issues) return { value: result.value };
  const shown = result.issues
    .slice(0, ISSUES_SHOWN)
    .map(({ path = [], message }) => `${pathText(root, path.map(keyOf))}: ${message.slice(0, 300)}`);
  const more = result.issues.length - shown.length;
  return { fault: shown.join('; ') + (more > 0 ? `; and ${more} more` : '') };
}

function keyOf(segment: PropertyKey | StandardSchemaV1.PathSegment): PropertyKey {
  return typeof segment === 'object' ? segment.key : segment;
}
