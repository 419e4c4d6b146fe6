/**
 * A form, as MCP's elicitation has it, is a flat object of strings, numbers, booleans and choices. A signal's value may be
 * any JSON. So an object's properties become fields, any other value becomes the one field `value`, and whatever no
 * field can show is entered as JSON text.
 */
import { invalid, messageOf } from '../../protocol/errors.js';
import { parseJson, renameBody } from '../../protocol/json.js';
import { quote } from '../../protocol/suggest.js';
import type { Schema } from '../openapi/shapes.js';
import { propertiesOf, requiredOf, resolved, saysNothing } from './json-schema.js';
import { membersIn, stringIn } from './read.js';

const FORMATS: unknown[] = ['email', 'uri', 'date', 'date-time'];
const MAX_FIELDS = 1000;
/** A longer pattern says less to a person than the name of its format does. */
const LONGEST_PATTERN = 40;

export interface Form {
  requestedSchema: Schema;
  /** From the JSON text of a filled form to that of the signal's value, which its own schema has yet to check. */
  valueOf(content: string | undefined): string;
}

interface Field {
  name: string;
  schema: Schema;
  isRequired: boolean;
  isJson: boolean;
  /** A form has no null, so a field that may be null, and must be there, is left empty for it. */
  isNullIfEmpty: boolean;
}

export function formOf(declared: Schema): Form {
  const root = resolved(declared);
  const isFlattened = root.type === 'object' && root.properties !== undefined;
  const fields = isFlattened
    ? propertiesOf(root).map(([name, schema]) => fieldOf(name, schema, requiredOf(root).includes(name), declared))
    : [fieldOf('value', root, true, declared)];
  return {
    requestedSchema: {
      type: 'object',
      properties: Object.fromEntries(fields.map(({ name, schema }) => [name, schema])),
      required: fields.filter(({ isRequired }) => isRequired).map(({ name }) => name),
    },
    valueOf(content) {
      const given = membersIn(content, MAX_FIELDS);
      const filled = fields.flatMap((field) => {
        const json = jsonOf(field, given.get(field.name));
        return json === undefined ? [] : [{ name: field.name, json }];
      });
      if (isFlattened) return `{${filled.map(({ name, json }) => `${JSON.stringify(name)}:${json}`).join(',')}}`;
      if (filled[0]) return filled[0].json;
      throw invalid('The answer has no "value". Fill in that field, and send it again.');
    },
  };
}

function fieldOf(name: string, given: Schema, isRequired: boolean, root: Schema): Field {
  const whole = resolved(given, root);
  const notNull = withoutNull(whole);
  const schema = primitiveOf(resolved(notNull ?? whole, root), root);
  if (!schema) return { name, schema: jsonField(whole, root), isRequired, isJson: true, isNullIfEmpty: false };
  return { name, schema, isRequired: isRequired && !notNull, isJson: false, isNullIfEmpty: isRequired && !!notNull };
}

/** The rest of a schema that allows null and one other thing. */
function withoutNull({ anyOf, ...schema }: Schema): Schema | undefined {
  const branches = (Array.isArray(schema.type) ? schema.type.map((type) => ({ type })) : anyOf) as Schema[] | undefined;
  const others = branches?.filter(({ type }) => type !== 'null');
  return branches?.length === 2 && others?.length === 1 ? { ...schema, ...others[0] } : undefined;
}

function primitiveOf(schema: Schema, root: Schema): Schema | undefined {
  const { type, title, minLength, maxLength, minimum, maximum, minItems, maxItems, format } = schema;
  const description = [schema.description, ...rulesInWords(schema)].filter(Boolean).join(' ') || undefined;
  const common = { type, title, description, default: schema.default ?? undefined };
  const choices = choicesOf(schema);
  if (choices) return { ...common, type: 'string', enum: choices };
  if (type === 'boolean') return common;
  if (schema.enum) return undefined;
  if (type === 'number' || type === 'integer') return { ...common, minimum, maximum };
  if (type === 'string')
    return { ...common, minLength, maxLength, format: FORMATS.includes(format) ? format : undefined };
  const items = type === 'array' && !schema.prefixItems && choicesOf(resolved((schema.items ?? {}) as Schema, root));
  return items ? { ...common, minItems, maxItems, items: { type: 'string', enum: items } } : undefined;
}

/** The rules of a schema that a field has no keyword for. */
function rulesInWords(schema: Schema): string[] {
  const { format, exclusiveMinimum, exclusiveMaximum, multipleOf, uniqueItems, allOf } = schema;
  const patterns = [schema, ...(Array.isArray(allOf) ? allOf : [])]
    .map((each) => each?.pattern)
    .filter((pattern) => typeof pattern === 'string' && (!format || pattern.length <= LONGEST_PATTERN));
  return [
    format !== undefined && !FORMATS.includes(format) && `Its format is ${format}.`,
    ...patterns.map((pattern) => `It must match /${pattern}/.`),
    exclusiveMinimum !== undefined && `It must be more than ${exclusiveMinimum}.`,
    exclusiveMaximum !== undefined && `It must be less than ${exclusiveMaximum}.`,
    multipleOf !== undefined && `It must be a multiple of ${multipleOf}.`,
    uniqueItems === true && 'No item may be repeated.',
  ].filter((rule) => rule !== false);
}

function choicesOf(schema: Schema): string[] | undefined {
  const branches = (schema.anyOf ?? schema.oneOf) as Schema[] | undefined;
  const values = (schema.enum as unknown[]) ?? branches?.map((branch) => branch.const) ?? [schema.const];
  return values.length > 0 && values.every((value) => typeof value === 'string') ? values : undefined;
}

function jsonField({ $schema, title, description, ...schema }: Schema, { $defs }: Schema): Schema {
  const shown = JSON.stringify(JSON.stringify(schema).includes('"$ref"') ? { ...schema, $defs } : schema);
  const form = saysNothing(schema) ? 'Write it as JSON.' : `Write it as JSON that fits ${shown}`;
  return { type: 'string', title, description: description ? `${description} ${form}` : form };
}

function jsonOf({ name, isJson, isNullIfEmpty }: Field, sent: string | undefined): string | undefined {
  if (sent === undefined) return isNullIfEmpty ? 'null' : undefined;
  const typed = isJson ? stringIn(sent)?.trim() : undefined;
  if (typed === undefined) return sent;
  try {
    return typed === '' ? undefined : parseJson(typed).text;
  } catch (error) {
    throw invalid(messageOf(renameBody(error, `The field ${quote(name)}`)));
  }
}
