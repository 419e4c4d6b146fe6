import type { ServedTask } from '../../backend/catalog.js';
import { PATHS, submitPath } from './paths.js';
import { type Schema, SHAPES } from './shapes.js';
import { asComponents, jsonSchemaOf, pascalCase } from './task-schemas.js';

/** The OpenAPI 3.1 document, with a route for each task. */
export function describeApi(tasks: ServedTask[], baseUrl: string, needsKey: boolean): object {
  const paths: Record<string, object> = {};
  const schemas: Record<string, Schema> = { ...SHAPES };
  const taken = new Set<string>();
  for (const { name, options } of tasks) {
    // Client generators ignore case and punctuation, so "send-mail" and "sendMail" need different type names.
    let typeName = pascalCase(name);
    for (let count = 2; taken.has(typeName.toLowerCase()); count++) typeName = `${pascalCase(name)}${count}`;
    taken.add(typeName.toLowerCase());
    paths[`/v1/tasks/${name}`] = submitPath(name, typeName);
    Object.assign(schemas, asComponents(`${typeName}Input`, jsonSchemaOf(options.input, 'input')));
    Object.assign(schemas, asComponents(`${typeName}Result`, jsonSchemaOf(options.output, 'output')));
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Raincheck', version: '1', description: 'Submit a task, poll its operation, and fetch the result.' },
    servers: [{ url: baseUrl }],
    security: needsKey ? [{ key: [] }] : [],
    paths: { ...paths, ...PATHS },
    components: { schemas, securitySchemes: { key: { type: 'http', scheme: 'bearer' } } },
  };
}
