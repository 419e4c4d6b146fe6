import { expect, onTestFinished, test, vi } from 'vitest';
import { ids, submission } from '../../store/conformance/builders.js';
import { openMemoryStore } from '../../store/sqlite/index.js';
import { Reader } from './reader.js';

async function readerOf(stored: string[], maxBodyBytes = 1000) {
  const store = await openMemoryStore({ namespace: 'test' });
  onTestFinished(() => store.close());
  await store.write({ accept: stored.map((id) => submission({ id, input: `"${id}"` })) });
  return { store, reader: new Reader(store, maxBodyBytes), calls: vi.spyOn(store, 'get').mock.calls };
}

test('gives each of many readers its own operation, from a few calls of the store', async () => {
  const stored = ids('op', 70);
  const { reader, calls } = await readerOf(stored);
  const records = await Promise.all([...stored, 'missing'].map((id) => reader.get(id, { input: true })));
  expect(records.map((record) => record?.input)).toEqual([...stored.map((id) => `"${id}"`), undefined]);
  expect(calls.map(([asked]) => asked.length)).toEqual([32, 32, 7]);
});

test('shows an input only to the reader who asked for it', async () => {
  const { reader } = await readerOf(['a']);
  const records = await Promise.all([reader.get('a', undefined), reader.get('a', { input: true })]);
  expect(records.map((record) => record?.input)).toEqual([undefined, '"a"']);
});

test('never answers from an earlier read, and fails all who shared a failed one', async () => {
  const { store, reader } = await readerOf(['a']);
  expect(await reader.get('a', undefined)).toMatchObject({ status: 'queued' });
  await store.act({ kind: 'cancel' }, ['a']);
  expect(await reader.get('a', undefined)).toMatchObject({ status: 'canceled' });
  await store.close();
  const reads = await Promise.allSettled([reader.get('a', undefined), reader.get('b', undefined)]);
  expect(reads.map(({ reason }) => reason.code)).toEqual(['unavailable', 'unavailable']);
});

test('asks for fewer results at once, the larger they may be', async () => {
  const stored = ids('op', 5);
  const { reader, calls } = await readerOf(stored, 50 * 2 ** 20);
  await Promise.all([{ result: true }, undefined].flatMap((include) => stored.map((id) => reader.get(id, include))));
  expect(calls.map(([asked]) => asked.length)).toEqual([2, 2, 1, 5]);
});

test('answers the reads on either side of its close, though the store closes in the same turn', async () => {
  const { store, reader } = await readerOf(['a']);
  const before = reader.get('a', undefined);
  reader.close();
  const after = reader.get('a', undefined);
  await store.close();
  expect(await Promise.all([before, after])).toMatchObject([{ id: 'a' }, { id: 'a' }]);
});
