import { expect, test } from 'vitest';
import { deadLetterTable, deadLetterView, operationTable, operationView, stepTable } from './views.js';

const queued = { id: 'a1', task: 'report', status: 'queued', attempt: 0, createdAt: 'T0' };
const error = { code: 'handler_error', message: 'It threw.', detail: 'Error: \x1b[31mboom\n    at run' };
const failed = { ...queued, status: 'failed', attempt: 1, finishedAt: 'T2', error };

test('an operation shows only the fields that it has', () => {
  expect(operationView({ ...queued, ahead: 3 }).split('\n')).toEqual([
    'id       a1',
    'task     report',
    'status   queued, about 3 ahead',
    'created  T0',
  ]);
});

test('a held operation says what holds it', () => {
  expect(operationView({ ...queued, waitsFor: 'sender' })).toContain(
    "queued, waiting for its sender's earlier numbers",
  );
});

test('a list has a heading and a row for each operation, or nothing', () => {
  expect(operationTable([queued, failed]).split('\n')).toEqual([
    'ID  TASK    STATUS  ATTEMPTS  CREATED  ERROR',
    'a1  report  queued  0         T0',
    'a1  report  failed  1         T0       handler_error',
  ]);
  expect(operationTable([])).toBe('');
});

test('tenants and waits have columns where there are any, and tags are shown as text', () => {
  const held = { ...queued, tenant: 'acme', waitsFor: 'key_limit', tags: ['a', 'b, c', '\u202e'] };
  expect(operationTable([held]).split('\n')).toEqual([
    'ID  TASK    TENANT  STATUS  WAITS FOR  ATTEMPTS  CREATED  ERROR',
    'a1  report  acme    queued  key_limit  0         T0',
  ]);
  expect(operationView(held)).toContain('tags     a, "b, c", \\u202e\n');
});

test('a step shows what it waits for, or how it ended', () => {
  const steps = [
    { name: 'charge', kind: 'step', status: 'waiting', startedAt: 'T0', until: 'T1', failures: 2, error },
    { name: 'label', kind: 'call', status: 'succeeded', startedAt: 'T0', finishedAt: 'T1', child: 'b2', value: 0 },
    { name: 'rows', kind: 'map', status: 'waiting', startedAt: 'T0', done: 0, total: 3 },
  ];
  expect(stepTable(steps).split('\n')).toEqual([
    'NAME    KIND  STATUS     STARTED  FINISHED  DETAIL',
    'charge  step  waiting    T0                 until T1, threw 2 times, handler_error: Error: \\u001b[31mboom',
    'label   call  succeeded  T0       T1        child b2, 0',
    'rows    map   waiting    T0                 0/3',
  ]);
});

test('a list of dead letters cuts long messages', () => {
  const long = { ...failed, error: { code: 'no', message: 'x'.repeat(500) } };
  expect(deadLetterTable([long])).toMatch(/ no: x{55}…$/);
});

test('a dead letter shows its input, its detail line by line, and its attempts', () => {
  const attempts = [{ attempt: 1, worker: 'w', startedAt: 'T1', finishedAt: 'T2', error }];
  const [, ...sections] = deadLetterView({ ...failed, input: null }, attempts).split('\n\n');
  expect(sections).toEqual([
    'Input\n  null',
    'Detail\n  Error: \\u001b[31mboom\n      at run',
    'Attempts\n  #  WORKER  STARTED  FINISHED  ERROR\n  1  w       T1       T2        handler_error: Error: \\u001b[31mboom',
  ]);
});

test('a dead letter that never started has no empty sections', () => {
  const expired = { ...failed, error: { code: 'expired', message: 'Too late.' } };
  expect(deadLetterView(expired, [])).toBe(operationView(expired));
});
