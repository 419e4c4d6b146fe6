import { expect, test } from 'vitest';
import { progressLine } from './progress-line.js';

test.each([
  [{ status: 'queued', ahead: 2, progress: { done: 1, total: 2 } }, 'queued, about 2 ahead'],
  [{}, 'running'],
  [{ attempt: 2 }, 'running (attempt 2)'],
  [{ attempt: 2, waitsFor: 'sleep', wakesAt: 'T1' }, 'running, sleeping until T1'],
  [{ waitsFor: 'children', progress: { done: 0, total: 2 } }, `${'░'.repeat(24)}   0% 0/2, waiting for its children`],
  [{ progress: { done: 7, message: 'a\nb' } }, 'running 7 a\\nb'],
  [{ progress: { done: 0, total: 0 } }, 'running 0/0'],
  [{ progress: { done: 1, total: 2, message: 'counting' } }, `${'█'.repeat(12)}${'░'.repeat(12)}  50% 1/2 counting`],
  [{ progress: { done: 999, total: 1000 } }, `${'█'.repeat(23)}░  99% 999/1000`],
  [{ progress: { done: 5, total: 2 } }, `${'█'.repeat(24)} 100% 5/2`],
  [{ progress: { done: -1, total: 2 } }, `${'░'.repeat(24)}   0% -1/2`],
])('%j', (fields, line) => {
  expect(progressLine({ status: 'running', attempt: 1, ...fields })).toBe(line);
});
