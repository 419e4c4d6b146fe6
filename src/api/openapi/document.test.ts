import * as v from 'valibot';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { Catalog } from '../../backend/catalog.js';
import { task } from '../../task/task.js';
import { describeApi } from './document.js';

const tree = z.object({
  get children() {
    return z.array(tree);
  },
});
const tasks = [
  task({
    name: 'send-mail',
    input: z.object({ to: z.string().default('a'), at: z.coerce.date() }),
    output: tree,
    run: () => ({ children: [] }),
  }),
  task({ name: 'sendMail', input: z.object({ first: tree, second: tree }), signals: { go: z.string() }, run() {} }),
  task({ name: 'mute', input: v.string(), signals: { go: z.boolean(), 'a:b': tree }, run() {} }),
];
const document = describeApi(new Catalog(tasks).tasks, 'https://jobs.example', true);
const { schemas } = document.components;

test('each task has its own route and schemas, and an input is described as it is sent', () => {
  expect(schemas.SendMailInput).toMatchObject({ properties: { to: { type: 'string' }, at: {} }, required: ['at'] });
  expect(document.paths['/v1/tasks/sendMail'].post.operationId).toBe('submitSendMail2');
  expect([schemas.MuteInput, schemas.MuteResult]).toEqual([{}, {}]);
});

test('a declared signal has its own route, which takes the value of any task that declares it', () => {
  const bodyOf = (name) =>
    document.paths[`/v1/operations/{id}/signals/${name}`].post.requestBody.content['application/json'].schema;
  const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
  expect(bodyOf('go')).toEqual({ anyOf: [ref('SendMailGoSignal'), ref('MuteGoSignal')] });
  expect([schemas.SendMailGoSignal, schemas.MuteGoSignal]).toEqual([{ type: 'string' }, { type: 'boolean' }]);
  expect([bodyOf('a:b'), bodyOf('{name}')]).toEqual([ref('MuteABSignal'), {}]);
});

test('a task with uploads takes a form, and has no JSON body or batch if it needs a file', () => {
  const withFiles = [
    task({ name: 'import', uploads: { csv: '2mb', map: { max: 10, optional: true } }, run() {} }),
    task({ name: 'note', uploads: { photo: { max: '1mb', optional: true } }, run() {} }),
  ];
  const { paths, components } = describeApi(new Catalog(withFiles).tasks, '', true);
  const typesOf = (path) => Object.keys(paths[`/v1/tasks/${path}`]?.post.requestBody.content ?? {});
  expect(['import', 'import/batch', 'note', 'note/batch'].map(typesOf)).toEqual([
    ['multipart/form-data'],
    [],
    ['application/json', 'multipart/form-data'],
    ['application/json'],
  ]);
  expect(components.schemas.ImportForm).toMatchObject({ required: ['csv'], properties: { map: { format: 'binary' } } });
});

test('only the routes that take a token say so, and none does on a server with no keys', () => {
  const { post: submit } = document.paths['/v1/tasks/mute'];
  expect([submit.security, document.paths['/v1/tasks/mute/batch'].post.security]).toEqual([
    [{ key: [] }, { token: [] }],
    undefined,
  ]);
  expect(JSON.stringify(describeApi(new Catalog(tasks).tasks, '', false).paths)).not.toContain('"security"');
});

test('every reference, in a recursive schema too, leads to a component', () => {
  const references = [...JSON.stringify(document).matchAll(/"\$ref":"(.*?)"/g)].map(([, path]) => path);
  expect(references.filter((path) => !schemas[path.replace('#/components/schemas/', '')])).toEqual([]);
  expect(schemas.SendMailResult.properties.children.items.$ref).toBe('#/components/schemas/SendMailResult');
});
