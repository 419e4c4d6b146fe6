import { describe, expect, test } from 'vitest';
import { newGate } from '../rest/shared-server.js';
import { eventually, sharedFlowApi } from './flow-api.js';

const api = sharedFlowApi();

/** Sends `go` once the operation is suspended, so that it has to replay, and returns its result. */
async function replayed(id: string, value?: unknown) {
  await api.waiting(id, 'signal');
  expect(await api.sendSignal(id, 'go', value)).toBe(200);
  expect(await api.ended(id)).toMatchObject({ status: 'succeeded' });
  return api.value(id);
}

const hasStep = (id: string, name: string, status: string) =>
  eventually(async () => expect(await api.steps(id)).toContainEqual(expect.objectContaining({ name, status })));

describe.concurrent('signals', () => {
  test('a signal that comes before its wait is kept', async () => {
    const { gate, open } = newGate(api);
    const id = await api.submit('listens', { gate });
    await api.noted(id, 'at gate');
    expect(await api.sendSignal(id, 'go', { ok: true })).toBe(200);
    open();
    expect(await api.value(id)).toEqual({ ok: true });
  });

  test('a signal that comes before the first attempt is kept, and does not cut a delay short', async () => {
    const id = await api.submit('listens', {}, { 'raincheck-delay': '1500ms' });
    expect(await api.sendSignal(id, 'go', 'early')).toBe(200);
    expect(await api.value(id)).toBe('early');
    const { createdAt, startedAt } = await api.operation(id);
    expect(Date.parse(startedAt) - Date.parse(createdAt)).toBeGreaterThanOrEqual(1500);
  });

  test('a signal that comes during an attempt starts no second attempt beside it', async () => {
    const { gate, open } = newGate(api);
    const id = await api.submit('listens-meanwhile', { gate });
    await hasStep(id, 'go', 'waiting');
    expect(await api.sendSignal(id, 'go', 'news')).toBe(200);
    // Had the signal queued it again, it would have been claimed before this.
    await api.run('echo');
    open();
    expect(await api.ended(id)).toMatchObject({ status: 'succeeded', attempt: 1 });
    expect([await api.value(id), api.notes(id)]).toEqual(['news', ['began', 'at gate']]);
  });

  test('a wait that timed out refuses the late signal, and has still timed out on replay', async () => {
    const id = await api.submit('times-out');
    await api.noted(id, 'timed out');
    expect(await api.sendSignal(id, 'approval', 'late')).toBe(409);
    await replayed(id);
    expect(api.notes(id)).toEqual(['timed out', 'timed out']);
    await hasStep(id, 'approval', 'timed_out');
  });
});

describe.concurrent('a replay', () => {
  test('Promise.race has the same winner, though the loser has finished since', async () => {
    const { gate, open } = newGate(api);
    const id = await api.submit('races', { gate });
    await api.noted(id, 'quick and nap');
    expect(await api.sendSignal(id, 'late', 'late')).toBe(200);
    open();
    await hasStep(id, 'go', 'waiting');
    expect(await replayed(id)).toEqual({ winners: ['quick', 'nap'], losers: ['slow', 'late'] });
    expect(api.notes(id)).toEqual(['at gate', 'quick and nap', 'quick and nap']);
  });

  test('in Promise.all, a wait does not abandon a step that is running beside it', async () => {
    const { gate, open } = newGate(api);
    const id = await api.submit('listens-meanwhile', { gate });
    await hasStep(id, 'go', 'waiting');
    await api.run('echo');
    expect((await api.operation(id)).waitsFor).toBeUndefined();
    open();
    expect(await replayed(id, 'news')).toBe('news');
    expect(api.notes(id)).toEqual(['began', 'at gate', 'began']);
  });

  test("a step's Date is the same string live and replayed", async () => {
    const id = await api.submit('dated');
    await replayed(id);
    const seen = { type: 'string', at: '1970-01-01T00:00:00.000Z', keys: ['at'] };
    expect(api.notes(id)).toEqual([seen, seen]);
  });

  test("a step's error keeps its class and code", async () => {
    const id = await api.submit('catches');
    await replayed(id);
    const seen = [
      { classes: ['CardError', 'RangeError'], code: 'card_declined', message: 'Declined.' },
      { classes: ['TaskError'], code: 'sold_out', message: 'None left.' },
    ];
    expect(api.notes(id)).toEqual([...seen, ...seen]);
  });

  test('a try and catch around a wait does not swallow the suspension', async () => {
    const id = await api.submit('guarded');
    expect(await replayed(id, 'news')).toBe('news');
    expect(api.notes(id)).toEqual(['finally']);
  });

  test('a file made in a step is served after waits, and leaves the disk with its operation', async () => {
    const id = await api.submit('keeps-file');
    await api.waiting(id, 'signal');
    await api.sendSignal(id, 'go');
    await api.reaches(id, { attempt: 2, waitsFor: 'signal' });
    const [printed] = await api.steps(id);
    expect((await api.download(printed.value)).text).toBe('attempt 1');
    await api.sendSignal(id, 'finish');
    const { early, late } = await api.value(id);
    expect([(await api.download(early)).text, (await api.download(late)).text]).toEqual(['attempt 1', 'attempt 2']);
    expect(api.onDisk()).toContain(id);

    expect(await api.remove(id)).toBe(204);
    expect((await api.download(early)).status).toBe(404);
    await eventually(() => expect(api.onDisk()).not.toContain(id));
  });
});

describe.concurrent('a retry by hand', () => {
  async function failedThenCured() {
    const { gate: cure, open } = newGate(api);
    const id = await api.submit('curable', { cure });
    await api.sendSignal(id, 'approval', 'first');
    expect((await api.ended(id)).error.code).toBe('no_courier');
    open();
    const [child] = await api.started(id, 'identifies');
    return { id, child };
  }

  test('keeps the steps, signals and children that finished, and runs the failed step again', async () => {
    const { id, child } = await failedThenCured();
    expect((await api.post(`/v1/operations/${id}/retry`)).status).toBe(200);
    expect(await api.value(id)).toEqual({ approval: 'first', child });
    expect(api.notes(id)).toEqual(['charge', 'ship', 'ship']);
  });

  test('with fresh, forgets them all', async () => {
    const { id, child } = await failedThenCured();
    expect((await api.post(`/v1/operations/${id}/retry`, { fresh: true })).status).toBe(200);
    await api.waiting(id, 'signal');
    expect(await api.sendSignal(id, 'approval', 'second')).toBe(200);
    const result = await api.value(id);
    expect(result.approval).toBe('second');
    expect((await api.started(id, 'identifies', 2)).toSorted()).toEqual([child, result.child].toSorted());
    expect(api.notes(id)).toEqual(['charge', 'ship', 'charge', 'ship']);
  });
});
