/** From a task's schema to the fields of a form, and from what is typed there to JSON. The server does the checking. */
import type { ApiDocument, Schema } from '../data/task-schemas.js';

export interface Field {
  name: string;
  required: boolean;
  /** What is typed in a `text` field is quoted. In any other it is JSON already. */
  kind: 'text' | 'number' | 'choice' | 'json';
  /** As JSON. */
  choices: string[];
  description?: string;
  /** Shown while the field is empty. */
  hint: string;
}

export interface InputForm {
  /** None, unless the input is an object with known properties. */
  fields: Field[];
  /** A value of the right shape to start from, as JSON. */
  example: string;
}

/** Schemas can be recursive. */
const DEEPEST_EXAMPLE = 4;

export function inputFormOf({ paths, components }: ApiDocument, task: string): InputForm {
  const follow = (schema: Schema): Schema => ({
    ...components.schemas[schema.$ref?.split('/').pop() ?? ''],
    ...schema,
  });

  const exampleOf = (given: Schema, depth: number): unknown => {
    const schema = follow(given);
    const [stated] = [schema.default, schema.const, schema.examples?.[0], schema.enum?.[0]].filter(
      (it) => it !== undefined,
    );
    if (stated !== undefined || depth > DEEPEST_EXAMPLE) return stated ?? null;
    const [option] = schema.anyOf ?? schema.oneOf ?? [];
    if (option) return exampleOf(option, depth + 1);
    const [type = 'object'] = [schema.type].flat();
    const { minimum = 0, properties = {}, required = [] } = schema;
    // zod gives every integer a minimum, far below zero.
    const least = Math.max(0, minimum);
    if (type !== 'object')
      return { string: '', number: least, integer: least, boolean: false, array: [] }[type] ?? null;
    return Object.fromEntries(required.map((name) => [name, exampleOf(properties[name] ?? {}, depth + 1)]));
  };

  const input = follow(
    follow(paths[`/v1/tasks/${task}`]?.post?.requestBody?.content['application/json']?.schema ?? {}),
  );
  const fields = Object.entries(input.properties ?? {}).map(([name, given]): Field => {
    const schema = follow(given);
    const choices = (schema.enum ?? (schema.type === 'boolean' ? [true, false] : [])).map((it) => JSON.stringify(it));
    const kind = choices.length > 0 ? 'choice' : kindOf(schema);
    const hint =
      kind === 'json' ? JSON.stringify(exampleOf(schema, 0)) : `${schema.default ?? schema.examples?.[0] ?? ''}`;
    const required = input.required?.includes(name) ?? false;
    return { name, required, kind, choices, description: schema.description, hint };
  });
  return { fields, example: JSON.stringify(exampleOf(input, 0), null, 2) };
}

function kindOf({ type }: Schema): Field['kind'] {
  return type === 'string' ? 'text' : type === 'number' || type === 'integer' ? 'number' : 'json';
}

/** Numbers go in as they were typed, so that the server can refuse one that a parse here would have rounded. */
export function toJson(fields: Field[], typed: ReadonlyMap<string, string>): string {
  const lines = fields.flatMap(({ name, kind, required }) => {
    const text = typed.get(name) ?? '';
    if (kind === 'text' ? text === '' && !required : text.trim() === '') return [];
    // What is not JSON goes as text, and the server then says which field is wrong.
    return `  ${JSON.stringify(name)}: ${kind !== 'text' && isJson(text) ? text.trim() : JSON.stringify(text)}`;
  });
  return lines.length === 0 ? '{}' : `{\n${lines.join(',\n')}\n}`;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
