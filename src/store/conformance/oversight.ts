import { expect, vi } from 'vitest';
import { toFailure } from '../failures.js';
import { GROUPED_DEAD_LETTERS, HELD_CAP, type StatusRecord, TROUBLE_LIMIT } from '../store.js';
import {
  again,
  BLOCK,
  BOOM,
  claimOf,
  fail,
  from,
  GAP_MS,
  ids,
  numbered,
  ordered,
  STREAM,
  serial,
  span,
  submission,
  TASK,
  TENANT,
} from './builders.js';
import { type It, type Rig, T0 } from './rig.js';

const IDLE = { task: TASK, paused: false, queued: 0, ready: 0, running: 0, waiting: 0, failed: 0 };

const counts = async ({ store }: Pick<Rig, 'store'>) => (await store.oversight.counts()).tasks;
const trouble = ({ store }: Rig) => store.oversight.trouble();
const waits = async ({ claim }: Rig) => (await claim()).map(({ id, waitedMs }) => `${id} ${waitedMs}`);

async function failAll(rig: Rig, drafts: Parameters<Rig['accept']>, verdict = (_id: string) => fail()) {
  await rig.accept(...drafts);
  const claimed = await rig.claim({ limit: drafts.length });
  await rig.store.write({ settle: claimed.map(({ id, fence }) => ({ id, fence, verdict: verdict(id) })) });
}

function record(name: string, given?: Partial<StatusRecord>): StatusRecord {
  return { kind: 'workers', name, text: '{}', keepForMs: 1000, ...given };
}

export function oversight(it: It, shared: boolean): void {
  it('counts each task that has something live or failed, over all of its tenants', async (rig) => {
    expect(await rig.store.oversight.counts()).toEqual({ now: T0, tasks: [] });
    await rig.run({ id: 'done', task: 'idle' });
    await rig.run({ id: 'dead', task: 'mail' }, fail());
    await rig.begin(serial('head'), 'stopping');
    await rig.cancel('stopping');
    await rig.submit(serial('next'), { id: 'later', delayMs: 100 }, numbered(2), 'a', { id: 'b', tenant: 'globex' });
    expect(await counts(rig)).toEqual([
      { ...IDLE, task: 'mail', failed: 1 },
      { ...IDLE, queued: 5, ready: 2, running: 1, waitingSince: T0 },
    ]);
  });

  it('counts many tasks, by name', async (rig) => {
    const names = ids('task', 25);
    await rig.submit(...names.map((task) => ({ id: task, task })));
    expect((await counts(rig)).map(({ task }) => task)).toEqual(names.toSorted());
  });

  it('stops counting a dead letter that is retried, reopened, removed or past its retention', async (rig) => {
    await failAll(rig, ['a', 'b', 'c', { id: 'd', terms: { keepFailedForMs: 100 } }]);
    await rig.submit({ id: 'late', terms: { startWithinMs: 50 } });
    await rig.pass(50);
    expect(await counts(rig)).toEqual([{ ...IDLE, failed: 5 }]);
    await rig.retry('a');
    await rig.submit({ id: 'b', ifExists: 'reopen' });
    await rig.remove('c');
    await rig.pass(50);
    expect(await counts(rig)).toEqual([{ ...IDLE, queued: 2, ready: 2, failed: 1, waitingSince: T0 + 50 }]);
  });

  it('says since when the front of the queue has been due, for the tenant that has waited longest', async (rig) => {
    await rig.submit({ id: 'delayed', tenant: 'globex', delayMs: 100 }, { id: 'low', priority: -1 });
    expect(await counts(rig)).toMatchObject([{ waitingSince: T0 }]);
    await rig.pass(300);
    await rig.submit('a');
    expect(await counts(rig)).toMatchObject([{ waitingSince: T0 + 100 }]);
    await rig.cancel('delayed');
    expect(await counts(rig)).toMatchObject([{ waitingSince: T0 + 300 }]);
  });

  it('a claim says how long ago each came due', async (rig) => {
    await rig.submit('a', serial('head'), serial('next'), { id: 'delayed', delayMs: 30 });
    await rig.pass(100);
    expect(await waits(rig)).toEqual(['a 100', 'head 100', 'delayed 70']);
    await rig.settle('a', again({ delayMs: 40 }));
    await rig.settle('delayed', again());
    await rig.settle('head', fail());
    await rig.pass(100);
    expect((await waits(rig)).toSorted()).toEqual(['a 60', 'delayed 100', 'next 200']);
    await rig.settle('a', fail());
    await rig.settle('delayed', fail());
    await rig.settle('next');
    rig.advance(1000);
    await rig.retry('head');
    await rig.submit({ id: 'a', ifExists: 'reopen' }, { id: 'delayed', ifExists: 'reopen', delayMs: 2 });
    await rig.pass(5);
    expect(await waits(rig)).toEqual(['head 5', 'a 5', 'delayed 3']);
  });

  it('a paused task is accepted and settled, but neither claimed nor offered', async (rig) => {
    const tasks = [{ name: TASK, rateLimit: { max: 5, perMs: 1000 } }, { name: 'mail' }];
    const offer = () => rig.store.offer({ window: 3, tasks: [{ name: TASK, probe: true }] });
    await rig.begin('running');
    await rig.store.oversight.pause(TASK, true);
    await rig.store.oversight.pause(TASK, true);
    await rig.submit('a', { id: 'm', task: 'mail' });
    expect(await rig.start({ tasks })).toEqual(['m']);
    expect(await offer()).toEqual([{ ids: [], offered: 0, taken: 0, waiting: false }]);
    expect(await rig.settle('running')).toBe('applied');
    expect((await counts(rig))[1]).toEqual({ ...IDLE, paused: true, queued: 1, ready: 1, waitingSince: T0 });
    await rig.store.oversight.pause(TASK, false);
    expect(await offer()).toMatchObject([{ ids: ['a'], waiting: true }]);
    expect(await rig.start({ tasks })).toEqual(['a']);
  });

  it('a write cannot claim what it accepts of a paused task', async (rig) => {
    await rig.store.oversight.pause(TASK, true);
    expect((await rig.store.write({ accept: [submission('a')], claim: claimOf() })).claimed).toEqual([]);
  });

  it('notices from before a pause claim nothing, and are made up for after it', async (rig) => {
    const offer = (taken?: number) => rig.store.offer({ window: 3, tasks: [{ name: TASK, taken }] });
    await rig.submit('a', 'b');
    await offer();
    await rig.store.oversight.pause(TASK, true);
    expect(await rig.start({ tasks: [{ name: TASK, limit: 2 }] })).toEqual([]);
    expect(await offer(2)).toEqual([{ ids: [], offered: 2, taken: 2, waiting: false }]);
    await rig.store.oversight.pause(TASK, false);
    expect(await offer()).toMatchObject([{ ids: ['a', 'b'], offered: 4 }]);
  });

  it('lists a paused task that has no operations, until it is resumed with a hint', async (rig) => {
    const hints: string[] = [];
    await rig.store.oversight.pause(TASK, true);
    expect(await counts(rig)).toEqual([{ ...IDLE, paused: true }]);
    rig.store.watch((hint) => hints.push(hint));
    await rig.store.oversight.pause(TASK, false);
    await vi.waitFor(() => expect(hints).toContain('work'), 10_000);
    expect(await counts(rig)).toEqual([]);
  });

  const odd = (message: string) => toFailure({ code: 'it\'s "odd"\0\ud800 | é', message });

  it('groups dead letters by task and code, largest first, each with its last failure', async (rig) => {
    expect(await trouble(rig)).toEqual({ deadLetters: [], blockedStreams: [], heldSenders: [] });
    await rig.begin('slow', 'canceled');
    await rig.cancel('canceled');
    await failAll(rig, ['a', 'b'], () => fail(odd('Early.')));
    await failAll(rig, ['c']);
    await rig.run({ id: 'm1', task: 'mail' }, fail());
    rig.advance(10);
    await rig.run({ id: 'm2', task: 'mail' }, fail());
    await rig.settle('slow', fail(odd('Late.')));
    expect((await trouble(rig)).deadLetters).toEqual([
      { task: TASK, count: 3, id: 'slow', at: T0 + 10, ...odd('Late.') },
      { task: 'mail', count: 2, id: 'm2', at: T0 + 10, ...BOOM },
      { task: TASK, count: 1, id: 'c', at: T0, ...BOOM },
    ]);
    await rig.retry('slow');
    await rig.store.act({ kind: 'remove' }, ['b', 'c', 'm1', 'm2']);
    expect((await trouble(rig)).deadLetters).toEqual([{ task: TASK, count: 1, id: 'a', at: T0, ...odd('Early.') }]);
  });

  it('lists only the largest groups', async (rig) => {
    await failAll(rig, ['a', 'b']);
    rig.advance(1);
    await failAll(rig, ids('x', TROUBLE_LIMIT + 5), (code) => fail(toFailure({ code, message: '' })));
    const groups = (await trouble(rig)).deadLetters;
    expect(groups).toHaveLength(TROUBLE_LIMIT);
    expect(groups[0]).toMatchObject({ code: BOOM.code, count: 2 });
  });

  it("groups only a task's latest dead letters, and counts them all", async (rig) => {
    await failAll(rig, ['old'], () => fail(odd('Old.')));
    rig.advance(1);
    for (const batch of span(1, GROUPED_DEAD_LETTERS / 250)) await failAll(rig, ids(`x${batch}-`, 250));
    expect((await trouble(rig)).deadLetters).toMatchObject([{ code: BOOM.code, count: GROUPED_DEAD_LETTERS }]);
    expect(await counts(rig)).toEqual([{ ...IDLE, failed: GROUPED_DEAD_LETTERS + 1 }]);
  });

  it('lists a blocked stream once, with its first failure, until that is retried or removed', async (rig) => {
    const blocked = async () => (await trouble(rig)).blockedStreams;
    await rig.run(ordered('passed'), fail());
    await failAll(rig, [ordered('a', BLOCK), ordered('b', BLOCK)]);
    await rig.submit(ordered('c', BLOCK));
    expect(await blocked()).toEqual([{ tenant: TENANT, stream: STREAM, id: 'a', position: 2, behind: 2 }]);
    await rig.retry('a');
    expect(await blocked()).toEqual([{ tenant: TENANT, stream: STREAM, id: 'b', position: 3, behind: 1 }]);
    await rig.remove('b');
    expect(await blocked()).toEqual([]);
  });

  it('a failure with no position blocks nothing, and nor does one past its retention', async (rig) => {
    await rig.run(serial('a', BLOCK, { terms: { keepFailedForMs: 100 } }), fail());
    await rig.submit(serial('held', BLOCK, { sender: from('till', 2), terms: { startWithinMs: 100 } }));
    await rig.pass(100);
    expect(await rig.statuses('a', 'held')).toEqual(['gone', 'failed']);
    expect((await trouble(rig)).blockedStreams).toEqual([]);
  });

  it('lists a sender while it has numbers behind a gap', async (rig) => {
    const held = async () => (await trouble(rig)).heldSenders;
    const till = { tenant: TENANT, name: '"till"' };
    await rig.submit(numbered(1), numbered(6), { id: 'fine', sender: from('other', 1) });
    rig.advance(10);
    await rig.submit(numbered(3), numbered(4));
    expect(await held()).toEqual([{ ...till, missing: 2, held: 3, until: T0 + GAP_MS }]);
    await rig.submit(numbered(2), numbered(8));
    expect(await held()).toEqual([{ ...till, missing: 5, held: 2, until: T0 + GAP_MS }]);
    await rig.pass(GAP_MS - 10);
    expect(await held()).toEqual([{ ...till, missing: 7, held: 1, until: T0 + GAP_MS + 10 }]);
    await rig.submit(numbered(7));
    expect(await held()).toEqual([]);
  });

  it('one crowded sender or stream hides no other', async (rig) => {
    await failAll(rig, [
      ...ids('x', TROUBLE_LIMIT + 5).map((id) => ordered(id, BLOCK)),
      ordered('y', { ...BLOCK, stream: '"a|b é"' }, { tenant: 'globex' }),
    ]);
    await rig.submit(...span(2, HELD_CAP + 10).map((number) => numbered(number)));
    rig.advance(1);
    await rig.submit({ id: 'z', tenant: 'globex', sender: from('a|b é', 2) });
    const { blockedStreams, heldSenders } = await trouble(rig);
    expect(blockedStreams.map(({ tenant, stream, id }) => `${tenant} ${stream} ${id}`).toSorted()).toEqual([
      `${TENANT} ${STREAM} x1`,
      'globex "a|b é" y',
    ]);
    expect(heldSenders.map(({ tenant, name, held }) => `${tenant} ${name} ${held}`).toSorted()).toEqual([
      `${TENANT} "till" ${HELD_CAP}`,
      'globex "a|b é" 1',
    ]);
  });

  it('lists no more streams or senders than the limit', async (rig) => {
    const names = ids('x', TROUBLE_LIMIT + 5);
    await failAll(
      rig,
      names.map((id) => serial(id, { ...BLOCK, stream: `"${id}"` })),
    );
    await rig.submit(...names.map((name) => ({ id: `held-${name}`, sender: from(name, 2) })));
    const { blockedStreams, heldSenders } = await trouble(rig);
    expect(new Set(blockedStreams.map(({ stream }) => stream)).size).toBe(TROUBLE_LIMIT);
    expect(new Set(heldSenders.map(({ name }) => name)).size).toBe(TROUBLE_LIMIT);
  });

  it("reads a kind's records oldest first, and keeps the latest of each name", async ({ store, advance }) => {
    const { putRecords, readRecords } = store.oversight;
    const text = '{"said":"it\'s é\\u0000 |\\n"}';
    await putRecords([]);
    await putRecords([record('z'), record('a'), record('a', { kind: 'charts' })]);
    advance(10);
    await putRecords([record('a', { text: 'first' }), record('a', { text })]);
    expect(await readRecords('workers')).toEqual([
      { name: 'z', text: '{}', at: T0 },
      { name: 'a', text, at: T0 + 10 },
    ]);
    expect(await readRecords('workers', T0 + 10)).toEqual([{ name: 'a', text, at: T0 + 10 }]);
    expect([await readRecords('workers', T0 + 11), await readRecords('unknown')]).toEqual([[], []]);
    expect(await readRecords('charts')).toEqual([{ name: 'a', text: '{}', at: T0 }]);
  });

  it('a record expires by the keepForMs that it was last stored with', async ({ store, advance }) => {
    const { putRecords, readRecords } = store.oversight;
    const names = async () => (await readRecords('workers')).map(({ name }) => name).toSorted();
    await putRecords([record('long'), record('short', { keepForMs: 100 }), record('renewed', { keepForMs: 100 })]);
    advance(99);
    await putRecords([record('renewed', { keepForMs: 100 })]);
    expect(await names()).toEqual(['long', 'renewed', 'short']);
    advance(1);
    expect(await names()).toEqual(['long', 'renewed']);
    await putRecords([record('new')]);
    expect(await names()).toEqual(['long', 'new', 'renewed']);
  });

  it('reads every record of a kind that has many', async ({ store, advance }) => {
    const { putRecords, readRecords } = store.oversight;
    await putRecords(ids('expired', 600).map((name) => record(name, { keepForMs: 2 })));
    advance(1);
    await putRecords(ids('a', 1200).map((name) => record(name)));
    advance(1);
    expect((await readRecords('workers')).map(({ name }) => name).toSorted()).toEqual(ids('a', 1200).toSorted());
  });

  if (!shared) return;

  it('pauses and status records reach every handle of their namespace, and no other', async (rig) => {
    await rig.store.oversight.pause(TASK, true);
    await rig.store.oversight.putRecords([record('w1')]);
    await rig.submit('a');
    const [other, foreign] = [await rig.another(), await rig.elsewhere()];
    expect(await other.start()).toEqual([]);
    expect(await other.store.oversight.readRecords('workers')).toHaveLength(1);
    expect([await counts(foreign), await foreign.store.oversight.readRecords('workers')]).toEqual([[], []]);
    const hints: string[] = [];
    other.store.watch((hint) => hints.push(hint));
    await rig.store.oversight.pause(TASK, false);
    await vi.waitFor(() => expect(hints).toContain('work'), 10_000);
    expect(await other.start()).toEqual(['a']);
  });
}
